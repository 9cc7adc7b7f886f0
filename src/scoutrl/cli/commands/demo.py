import json as json_format
from pathlib import Path

ENVIRONMENT, HORIZON, CELLS = "FrozenLake-v1", 20, 16


def demo(
    *, episodes: int = 20_000, seed: int = 0, report: Path = Path("scoutrl-demo.html"), json: bool = False
) -> None:
    """Explore FrozenLake once, solve a task per cell, and show each proved bound beside the true gap.

    Args:
        episodes: How many episodes to play through step().
        seed: The same seed gives the same result.
        report: Where to write the HTML report.
        json: Print the table as JSON.
    """
    import scoutrl as sr
    from scoutrl.report.text import solution_text

    data = sr.explore(ENVIRONMENT, horizon=HORIZON, episodes=episodes, seed=seed)
    solution = sr.solve(data, sr.Tasks.reach(range(CELLS)))
    true_gap = sr.evaluate(sr.MDP.from_gymnasium(ENVIRONMENT, HORIZON), solution)["gap"].alias("true_gap")
    solution.report(report)
    if json:
        print(json_format.dumps(solution.table.with_columns(true_gap).to_dicts(), indent=2))
        return
    print(f"Explored {ENVIRONMENT} for {data.episodes:,} episodes of up to {HORIZON} steps, with no task in mind.")
    print(f"Then solved {CELLS} tasks from that data. true_gap comes from the lake's own table, which neither saw.\n")
    print(solution_text(solution, extra={"true_gap": true_gap.to_numpy()}))
    print(f"\nThe report is in {report}")
