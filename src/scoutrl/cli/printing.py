"""Results as text or JSON on standard output."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from scoutrl.core.solution import Solution
from scoutrl.report.text import cell, paragraph, solution_text, table_text

Rows = Sequence[Mapping[str, Any]]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def rows_text(heading: str, rows: Rows) -> str:
    """A table without its empty columns, or nothing if there are no rows."""
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    columns = {name: values for name, values in columns.items() if any(value is not None for value in values)}
    return f"{heading}\n{table_text(columns, 80)}" if columns else ""


def print_solution(solution: Solution, answers: Mapping[str, Rows], as_json: bool) -> None:
    """`answers` may hold the rows of a comparison, a tradeoff and advice."""
    if as_json:
        numbers = {"value": solution.value, **solution.bounds._asdict()}
        tasks = [
            {"task": name}
            | {key: None if math.isnan(values[i]) else float(values[i]) for key, values in numbers.items()}
            for i, name in enumerate(solution.names)
        ]
        settings = ("delta", "discount", "planner", "per_step", "assumptions", "withheld", "notes")
        return print_json({"tasks": tasks, **answers, **{name: getattr(solution, name) for name in settings}})
    table, *rest = solution_text(solution).split("\n\n")
    parts = [
        table,
        rows_text("Every policy on every task:", answers.get("comparison", ())),
        rows_text("The trade-off:", answers.get("tradeoff", ())),
        *_advice(answers.get("advice", ())),
        *rest,
    ]
    return print("\n\n".join(filter(None, parts)))


def _advice(rows: Rows) -> list[str]:
    forecasts = [
        f"{task}: from {cell(row['gap_bound'], 'gap_bound')} to {cell(row['epsilon'])} "
        + (
            "takes more than episodes like these: try other actions, or log the missing outcomes"
            if row["more_episodes"] is None
            else f"with about {cell(row['more_episodes'])} more episodes"
        )
        for task, row in {row["task"]: row for row in rows}.items()
    ]
    pairs = [{k: v for k, v in row.items() if k not in ("gap_bound", "epsilon", "more_episodes")} for row in rows]
    return [paragraph("To narrow the widest bounds:", forecasts), rows_text("The pairs that widen them most:", pairs)]
