"""Tables for a notebook. They take their look from its theme."""

from typing import TYPE_CHECKING

from scoutrl.core.dataset import Dataset
from scoutrl.core.solution import Solution
from scoutrl.report.rendering import render
from scoutrl.report.standings import remarks, standings
from scoutrl.report.task_rows import task_rows

if TYPE_CHECKING:
    from scoutrl.experiments.comparison import Sweep

_TASKS, _STEPS = 30, 10


def solution_html(solution: Solution) -> str:
    return render("notebook/solution.html", solution=solution, tasks=task_rows(solution, _TASKS))


def dataset_html(data: Dataset) -> str:
    return render("notebook/dataset.html", data=data, steps=data.head(_STEPS).to_frame().head(_STEPS))


def sweep_html(sweep: "Sweep") -> str:
    return render("notebook/sweep.html", standings=standings(sweep), remarks=remarks(sweep), failures=sweep.failures)
