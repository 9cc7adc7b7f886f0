"""Objectives against one another: each policy's value on each task, and the trade-off between two."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from scoutrl.api.answers.comparing import compare
from scoutrl.api.answers.trading import tradeoff
from scoutrl.core.errors import ScoutError
from scoutrl.core.solution import Solution
from scoutrl.core.tasks.reach import ReachTasks
from scoutrl.report.rendering import chart_uri, label, new_chart
from scoutrl.report.task_rows import decimals_for, spread


def objectives(solution: Solution, large: bool, policies: Any) -> dict[str, Any] | None:
    """Intervals cost a certificate per policy, so a mere sample of the tasks is shown without them."""
    chosen = spread(len(solution), 2 if large else 6)
    if len(chosen) < len(solution):
        solution = replace(solution, certifier=None)
    table = compare(solution, policies, tasks=chosen)
    names = table["policy"].unique(maintain_order=True).to_list()
    if len(names) < 2:
        return None
    values = table["value"].to_numpy().reshape(len(names), len(chosen))
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    shades = np.nan_to_num((values - least) / np.maximum(most - least, 1e-9)).round(2).ravel()
    cells = [row | {"shade": shade} for row, shade in zip(table.rows(named=True), shades.tolist(), strict=True)]
    logged = dict(zip(chosen, values[names.index("logged")], strict=True)) if "logged" in names else None
    pairs = [] if large or isinstance(solution.tasks, ReachTasks) else combinations(chosen[:3], 2)
    return {
        "tasks": [solution.names[i] for i in chosen],
        "decimals": decimals_for(solution)[chosen].tolist(),
        "intervals": solution.certifier is not None and table["value_low"].count() > 0,
        "rows": [(name, cells[i * len(chosen) : (i + 1) * len(chosen)]) for i, name in enumerate(names)],
        "curves": [curve for pair in pairs if (curve := _curve(solution, pair, logged))],
    }


def _curve(solution: Solution, pair: tuple[int, int], logged: dict[int, float] | None) -> dict[str, str] | None:
    try:
        corners = tradeoff(replace(solution, certifier=None), *pair, points=10)
    except ScoutError:  # names that clash as columns
        return None
    first, second = (solution.names[i] for i in pair)
    x, y, ax = corners[first].to_numpy(), corners[second].to_numpy(), new_chart()
    ax.plot(x, y, "o-", color="#0072B2", ms=5, label="best blends")
    if logged is not None:
        ax.plot(*(logged[i] for i in pair), "D", color="#D55E00", ms=6, label="logged policy")
        ax.legend(frameon=False, fontsize="small")
    ax.margins(0.1)
    ax.set_xlabel(label(first, 40), parse_math=False)
    ax.set_ylabel(label(second, 30), parse_math=False)
    return {"first": first, "second": second, "chart": chart_uri(ax)}
