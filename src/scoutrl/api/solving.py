"""`solve`: a policy for each task, with its bounds."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scoutrl.api.naming import method_from
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, fraction
from scoutrl.core.model import Model
from scoutrl.core.policy import FALLBACK, Policy
from scoutrl.core.solution import Bounds, Solution
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning import planners
from scoutrl.planning.planner import Planner

if TYPE_CHECKING:
    from scoutrl.certification.certifier import Certifier

DEFAULT_PLANNER = "cautious"


def solve(
    source: Dataset | Model,
    tasks: Tasks | None = None,
    *,
    planner: str | Planner = DEFAULT_PLANNER,
    delta: float = 0.05,
    discount: float = 1.0,
    certify: bool = True,
    per_step: bool | None = None,
    markov: bool = False,
    reward_range: Any = None,
    to_go: Any = None,
) -> Solution:
    """Plan every task from one data set, or exactly on a known model.

    With probability at least 1 - delta, for all tasks at once and however often the growing data is solved,

        value_low <= the policy's value <= the optimal value <= value_high,  and their gap <= gap_bound.

    `Solution.assumptions` lists what that rests on. Where an assumption is missing or refuted the bounds are null,
    and `Solution.withheld` says what to pass. On a known model they are exact.

    Args:
        source: a `Dataset` from `explore` or `read_logs`, or an `MDP`.
        tasks: the rewards to solve for; by default the recorded ones, or the model's own.
        planner: a name such as "cautious", "plugin", "ucbzero" or "npg", or an instance from `scoutrl.planners`.
        delta: the chance that any bound is false.
        discount: the weight of a reward one step later.
        certify: False skips the bounds and the estimate, and returns the same policies.
        per_step: whether the dynamics depend on the step; by default the source or the data says.
        markov: True asserts that the state is Markov, so the data is not checked for it.
        reward_range: (low, high) of one step's reward, or one pair per task. Bounds need it unless the rewards are
            known for every state or the source declares it.
        to_go: (low, high) of the undiscounted reward still to come from any step and state, under any policy, or one
            pair per task. Optional: it tightens the bounds, and a false one voids them.
    """
    delta, discount = fraction("delta", delta), fraction("discount", discount, one_allowed=True)
    for name, flag in (("certify", certify), ("markov", markov), ("per_step", False if per_step is None else per_step)):
        if not isinstance(flag, bool | np.bool_):
            raise ScoutError(f"{name} must be True or False, not {flag!r}")
    method: Planner = method_from(planner, planners, Planner)
    tasks = tasks_for(source, tasks)
    if reward_range is not None or to_go is not None:
        tasks = tasks.declare(reward_range=reward_range, to_go=to_go)
    solution = Solution(tasks.names, (), np.empty(0), Bounds.none(len(tasks)), delta, discount, repr(method))
    solution.tasks, solution.source = tasks, source
    if isinstance(source, Model):
        solution.value, solution.policies = method.plan_known(source, tasks, discount)
        solution.per_step = source.layers > 1
        if certify:
            solution.bounds = _exact_bounds(source, tasks, method, solution)
        return solution

    from scoutrl.certification.premises import assumptions, premises

    data = replace(source, markov=True) if markov else source
    per_step = method.per_step if per_step is None else bool(per_step)
    certifier, solution.notes = premises(data, tasks, delta, per_step, check=certify)
    counts = certifier.counts
    solution.value, solution.policies = method.plan(counts, tasks, discount)
    solution.per_step = counts.per_step
    solution.notes += tuple(remark for remark in tasks.remarks(data) if remark not in solution.notes)
    if isinstance(solution.policies[0], Policy) and _may_lack_data(counts):
        solution.notes += (FALLBACK,)
    if certify:
        solution.certifier, solution.assumptions = certifier, assumptions(counts, tasks)
        solution.bounds, solution.withheld = _proved_bounds(certifier, tasks, solution)
        solution.value = np.fmin(np.fmax(solution.value, solution.bounds.value_low), solution.bounds.value_high)
    return solution


def _may_lack_data(counts: Counts) -> bool:
    """Whether an episode can be in a state that is not listed, or in one that was entered and never acted in."""
    entered = np.bincount(counts.rows.outcome, minlength=counts.n_states)[: counts.n_states] + counts.empirical.start
    return not (counts.space.complete and entered.any() and counts.seen[:, entered > 0].all())


def _exact_bounds(model: Model, tasks: Tasks, method: Planner, solution: Solution) -> Bounds:
    value = best = solution.value
    if type(method).plan_known is not Planner.plan_known:
        from scoutrl.planning.evaluation import optimal_values, policy_values

        value = solution.value = policy_values(model, tasks, solution.policies, solution.discount)
        best = np.maximum(optimal_values(model, tasks, solution.discount), value)
    return Bounds(value, best, best - value, best - value)


def _proved_bounds(certifier: "Certifier", tasks: Tasks, solution: Solution) -> tuple[Bounds, tuple[str, ...]]:
    """The estimate needs no range, but rests on the other assumptions."""
    from scoutrl.certification.estimate import estimate_gaps

    low, high, gap, withheld = certifier.certify(tasks, solution.policies, solution.discount)
    estimate = np.full(len(tasks), np.nan)
    if not certifier.objections:
        estimate = estimate_gaps(certifier.counts, tasks, solution.policies, solution.discount)
    return Bounds(low, high, gap, np.where(estimate > gap, gap, estimate)), withheld


def tasks_for(source: Any, tasks: Any) -> Tasks:
    """The given tasks, the recorded reward of that name, or else the source's own rewards."""
    if not isinstance(source, Dataset | Model):
        raise ScoutError(f"expected a Dataset or an MDP, not {type(source).__name__}: explore or read it first")
    if tasks is None and isinstance(source, Dataset) and source.reward_ranges:
        return Tasks.recorded(source.reward_ranges)
    if tasks is None and (tasks := getattr(source, "rewards", None)) is None:
        raise ScoutError("there are no rewards to solve for: pass tasks")
    if isinstance(tasks, str):
        return Tasks.recorded(tasks)
    if not isinstance(tasks, Tasks):
        raise ScoutError(f"tasks must be Tasks, such as Tasks.from_array(rewards), not {type(tasks).__name__}")
    return tasks
