"""One cell of a sweep: a method explores an environment with one seed, and is measured at each budget.

true_gap     = max over tasks of (best value - the policy's value)
relative_gap = max over tasks of (best value - the policy's value) / (best value - worst value)

Tasks on which all policies are equally good have no relative gap.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from scoutrl.api.exploring import explore
from scoutrl.api.solving import solve, tasks_for
from scoutrl.core.arrays import Floats
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.mdp import MDP
from scoutrl.core.tally import Tally
from scoutrl.experiments.entries import Environment, Method
from scoutrl.experiments.task_sets import TaskSet
from scoutrl.planning.evaluation import policy_values

_FLAT = 1e-9  # a range of values below this is rounding


def measure(
    env: Environment, method: Method, seed: int, episodes: Sequence[int], certify: bool, delta: float
) -> Iterator[dict[str, Any]]:
    """`episodes` ascend. One run serves all budgets, task sets and planners, unless the method depends on them."""
    is_model = isinstance(env.source.value, MDP)
    runs = [[budget] for budget in episodes] if method.explorer.needs_budget else [episodes]
    for sets in [[one] for one in env.task_sets] if method.sees_tasks else [env.task_sets]:
        for budgets in runs:
            source = env.source.value if is_model else deepcopy(env.source.value)
            explorer, tasks = method.explorer, sets[0].tasks if method.sees_tasks else None
            run = _Run(explore(source, episodes=budgets[-1], method=explorer, seed=seed, tasks=tasks, **env.exploring))
            for budget in budgets:
                run.advance(budget, masks_known=is_model)
                size = {"episodes": budget, "collected": run.data.episodes, "steps": run.data.transitions}
                for task_set in sets:
                    for name, planner in method.planners.items():
                        scores = _scores(run, env, task_set, planner, certify, delta)
                        yield {"tasks": task_set.name, "planner": name, **size, **scores}


class _Run:
    """A finished run, as it stood at a growing budget. Each episode is counted once."""

    def __init__(self, whole: Dataset) -> None:
        self._whole = self.data = whole
        self.settled: dict[tuple[str, int], bool] = {}  # per task set and planner: whether `solve` counts per step
        self._counts: dict[bool, Counts] = {}
        self._tallies: dict[bool, tuple[Tally, int]] = {}

    def advance(self, budget: int, masks_known: bool) -> None:
        self.data, self._counts = self._whole.head(budget), {}
        if not masks_known and budget < self._whole.episodes:
            self.data = self.data.without_hindsight()

    def counts(self, per_step: bool) -> Counts:
        if per_step not in self._counts:
            fresh = Tally(self.data.n_actions, self.data.horizon if per_step else 1, per_step)
            tally, counted = self._tallies.get(per_step, (fresh, 0))
            tally.add(self.data.record.part(counted, self.data.episodes))
            self._tallies[per_step] = tally, self.data.episodes
            self._counts[per_step] = Counts(self.data, per_step, tally)
        return self._counts[per_step]


def _scores(run: _Run, env: Environment, entry: TaskSet, planner: Any, certify: bool, delta: float) -> dict[str, Any]:
    tasks, scores = tasks_for(run.data, entry.tasks), dict[str, Any]()
    if (per_step := run.settled.get((entry.name, id(planner)))) is not None:
        policies = planner.plan(run.counts(per_step), tasks, 1.0).policies
    else:
        solution = solve(run.data, tasks, planner=planner, certify=certify, delta=delta, **env.solving)
        policies, bounds = solution.policies, solution.bounds
        scores = {"gap_bound": _worst(bounds.gap_bound), "gap_estimate": _worst(bounds.gap_estimate)}
        scores["withheld"] = " ".join(solution.withheld) or None
        if not (certify or env.solving or run.data.per_step is None):  # later budgets can share their counts
            run.settled[entry.name, id(planner)] = solution.per_step
    if env.model is not None and entry.best is not None and entry.worst is not None:
        gaps = (entry.best - policy_values(env.model, tasks, policies)).clip(0)
        spread = entry.best - entry.worst
        relative = (gaps[spread > _FLAT] / spread[spread > _FLAT]).max(initial=0.0)
        scores |= {"true_gap": gaps.max(), "relative_gap": relative, "mean_gap": gaps.mean()}
    return scores | {"n_tasks": len(tasks)}


def _worst(values: Floats) -> float | None:
    return None if np.isnan(values).any() else float(values.max())
