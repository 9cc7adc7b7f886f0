"""`scoutrl inspect`."""

from pathlib import Path
from typing import Any

from scoutrl.cli.options import Reading, Switch, for_shell, shell_advice


def inspect(path: Path, /, *, reading: Reading | None = None, json: Switch = False) -> None:
    """Say how a file was read, what it covers, and whether the assumptions hold.

    Args:
        path: A stored run or solution, logs, or a model file.
        json: Print JSON.
    """
    from scoutrl.api.inspecting import survey
    from scoutrl.cli.printing import print_json, print_solution
    from scoutrl.core.solution import Solution

    with shell_advice():
        source, notes = (reading or Reading()).open(path)
    if isinstance(source, Solution):
        return print_solution(source, {}, json)
    found = survey(source)
    found |= {key: list(map(for_shell, found.get(key, notes * (key == "notes")))) for key in ("notes", "refuted")}
    return print_json(found) if json else print(_text(found))


def _text(found: dict[str, Any]) -> str:
    from scoutrl.cli.printing import rows_text
    from scoutrl.report.text import paragraph

    def examples(noun: str) -> str:
        shown, count = found[f"{noun}_examples"], found[f"{noun}s"]
        return f"{count:,} {noun}s: {', '.join(map(repr, shown))}{', ...' if count > len(shown) else ''}"

    sizes = [examples("state"), examples("action"), f"Horizon {found['horizon']:,}"]
    if found["kind"] == "model":
        sizes.append(f"{found['transitions']:,} transitions{', which depend on the step' if found['per_step'] else ''}")
        sizes.append(f"Rewards: {', '.join(row['reward'] for row in found['rewards']) or 'none'}")
        return "\n\n".join([paragraph("How it was read:", found["notes"]), paragraph("A known model:", sizes)])
    is_run = found["kind"] == "run"
    origin = [
        f"{key}: {value}" for key, value in found["origin"].items() if is_run and isinstance(value, str | int | float)
    ]
    sizes.append(f"{found['steps']:,} steps" + (f" in {found['episodes']:,} episodes" if found["episodes"] else ""))
    sizes.append(
        f"Actions were taken in {found['states_acted_in']:,} states. Of their {found['available_pairs']:,} available "
        f"state-action pairs, {found['pairs_tried']:,} were tried, with a median of {found['median_visits']:,} visits"
    )
    if found["missing_outcomes"]:
        sizes.append(f"{found['missing_outcomes']:,} steps have no known outcome")
    unranged = [row["reward"] for row in found["rewards"] if row["declared_low"] is None]
    needs = [f"A range for {', '.join(unranged)}, with --reward-range LOW:HIGH."] if unranged else []
    if unranged and not is_run:
        needs = [f"The range of each reward, as in --rewards {unranged[0]}=LOW:HIGH."]
    parts = [
        paragraph("How it was collected:" if is_run else "How it was read:", origin + found["notes"]),
        paragraph("What it covers:", sizes),
        rows_text("Rewards per step:", found["rewards"]),
        rows_text("The least visited pairs:", found["least_visited"]),
        paragraph("Checks:", found["checks"]),
        paragraph("There can be no bounds:", found["refuted"]),
        paragraph("Assumed, and not checkable:", found["assumptions"]),
        paragraph("Bounds also need:", needs),
    ]
    return "\n\n".join(filter(None, parts))
