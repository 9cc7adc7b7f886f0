"""A solution as one HTML page."""

from typing import Any

import numpy as np

from scoutrl.api.answers.advising import advise
from scoutrl.core.arrays import Floats
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.model import Model
from scoutrl.core.solution import Solution
from scoutrl.io.atomic import AnyPath
from scoutrl.report.coverage import coverage
from scoutrl.report.maps import maps
from scoutrl.report.objectives import objectives
from scoutrl.report.rendering import write_page
from scoutrl.report.task_rows import by_gap, decimals_for, task_rows

_MOST_ROWS = 2_000
_LARGE = 2e6  # transitions times steps, past which fewer tasks are compared and advised on


def write_report(solution: Solution, path: AnyPath, policies: Any = None) -> None:
    """`policies` are compared with the solution's, as in `compare`. A saved solution has no data to show."""
    source = solution.source
    data = source if isinstance(source, Dataset) else None
    model = Counts(source, solution.per_step).empirical if isinstance(source, Dataset) else source
    large = model is not None and _size(model) > _LARGE
    write_page(
        path,
        "solution.html",
        solution=solution,
        space=solution.policy(0).space,
        data=data,
        exact=isinstance(source, Model),
        proved=_widest(solution, solution.bounds.gap_bound),
        estimated=_widest(solution, solution.bounds.gap_estimate),
        tasks=task_rows(solution, _MOST_ROWS),
        maps=maps(solution, model),
        objectives=model and objectives(solution, large, policies),
        coverage=model and model.counts and coverage(model.counts),
        advice=data and _advice(solution, 1 if large else 3),
    )


def _size(model: Model) -> float:
    return (len(model.rows.weight) / model.layers + model.space.available.size) * model.horizon


def _widest(solution: Solution, gaps: Floats) -> dict[str, Any] | None:
    if not (count := int((~np.isnan(gaps)).sum())):
        return None
    task = int(np.nanargmax(gaps))
    found = {"gap": float(gaps[task]), "median": float(np.nanmedian(gaps)), "count": count}
    return found | {"task": solution.names[task], "decimals": int(decimals_for(solution)[task])}


def _advice(solution: Solution, most: int) -> list[list[dict[str, Any]]]:
    """One task at a time, which needs one compiled kernel fewer."""
    found = (advise(solution, int(task), pairs=4).rows(named=True) for task in by_gap(solution)[:most])
    return [pairs for pairs in found if pairs]
