"""`solve`: a policy for each task, with its bounds."""

from typing import Any

import numpy as np

from scoutrl.api.naming import method_from
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, fraction
from scoutrl.core.model import Model
from scoutrl.core.solution import Bounds, Solution
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning import planners
from scoutrl.planning.planner import Planner


def solve(
    source: Dataset | Model,
    tasks: Tasks | None = None,
    *,
    planner: str | Planner = "cautious",
    delta: float = 0.05,
    discount: float = 1.0,
    certify: bool = True,
    per_step: bool | None = None,
    reward_range: Any = None,
    to_go: Any = None,
) -> Solution:
    """Plan every task from one data set, or exactly on a known model."""
    delta, discount = fraction("delta", delta), fraction("discount", discount, one_allowed=True)
    method: Planner = method_from(planner, planners, Planner)
    tasks = tasks_for(source, tasks).declare(reward_range=reward_range, to_go=to_go)
    bounds = Bounds.none(len(tasks))
    if isinstance(source, Model):
        value, policies = method.plan_known(source, tasks, discount)
        per_step = source.layers > 1
        if certify:
            bounds = Bounds(value, value, np.zeros(len(tasks)), np.zeros(len(tasks)))
    else:
        per_step = next((known for known in (per_step, method.per_step, source.per_step) if known is not None), False)
        value, policies = method.plan(Counts(source, per_step), tasks, discount)
    return Solution(
        tasks.names,
        policies,
        value,
        bounds,
        delta,
        discount,
        repr(method),
        per_step=per_step,
        tasks=tasks,
        source=source,
    )


def tasks_for(source: Any, tasks: Any) -> Tasks:
    """The given tasks, or else the source's own rewards."""
    if not isinstance(source, Dataset | Model):
        raise ScoutError(f"expected a Dataset or an MDP, not {type(source).__name__}: explore or read it first")
    if tasks is None and isinstance(source, Dataset) and source.reward_ranges:
        return Tasks.recorded(source.reward_ranges)
    if tasks is None and (tasks := getattr(source, "rewards", None)) is None:
        raise ScoutError("there are no rewards to solve for: pass tasks")
    if not isinstance(tasks, Tasks):
        raise ScoutError(f"tasks must be Tasks, such as Tasks.from_array(rewards), not {type(tasks).__name__}")
    return tasks
