"""`compare`: every policy's value on every objective."""

from typing import Any

import numpy as np
import polars as pl

from scoutrl.api.answers.basis import Basis
from scoutrl.api.answers.supplied import logged_policy, supplied_policies
from scoutrl.core.errors import ScoutError
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Solution
from scoutrl.planning.occupancy import occupancy

MOST_TASKS = 200  # the work grows with the square


def compare(solution: Solution, policies: Any = None, *, tasks: Any = None) -> pl.DataFrame:
    """One row per policy and task: the solution's policies, the logged policy, then any that you supply.

    The logged policy takes each action as often as the data did in that state at that step. Like the others it is
    followed for the whole horizon, so episodes that were cut off do not drag its value down.

    Args:
        solution: from `solve`.
        policies: a policy, a list, or a dict of them by name. Each is a `Policy`, a dict from states to actions, a
            function of the state or of the state and step, or a table or file such as `Solution.export` writes.
            A dict or function may give a dict of probabilities in place of an action.
        tasks: the names or positions of the tasks to keep; by default all.

    Returns:
        `policy`, `task`, the estimated `value`, and `value_low` and `value_high`, which hold together with the
        solution's own bounds however the policies were chosen, and are null where those are. `no_data` is the chance
        that an episode takes an action with no data in its state. Past one half, a supplied policy's `value` is null.
    """
    basis = Basis(solution)
    chosen = list(range(len(solution))) if tasks is None else basis.positions(tasks)
    if len(chosen) > MOST_TASKS:
        raise ScoutError(f"compare takes at most {MOST_TASKS} tasks, not {len(chosen):,}: choose some with tasks=")
    objectives, counts = basis.only(chosen), basis.model.counts
    own = {f"best for {solution.names[i]}": solution.policies[i] for i in chosen}
    if counts is not None:
        own["logged"] = logged_policy(counts.data)
    supplied = {} if policies is None else supplied_policies(policies, basis.model)
    if taken := own.keys() & supplied.keys():
        raise ScoutError(f"the name {taken.pop()!r} is taken: give your policy another")

    frames = []
    for name, policy in (own | supplied).items():
        (value, low, high), no_data = basis.appraise(objectives, policy), _no_data(basis.model, policy)
        if name in supplied and no_data > 0.5:
            value[:] = np.nan
        columns = {"task": [solution.names[i] for i in chosen], "value": value, "value_low": low, "value_high": high}
        frames.append(pl.DataFrame({"policy": name, **columns, "no_data": no_data}))
    return pl.concat(frames).fill_nan(None)


def _no_data(model: Model, policy: Policy | Mixture) -> float:
    """An action whose outcome was never seen ends the episode here, so none is counted twice."""
    if model.counts is None:
        return 0.0
    if isinstance(policy, Mixture):
        return np.nan
    observed, visits = model.counts.empirical, occupancy(model.counts.empirical, policy.table)
    lacking = np.broadcast_to((np.diff(observed.rows.indptr) == 0).reshape(observed.allowed.shape), visits.shape)
    return float(visits[:-1].sum(where=lacking[:-1]) + visits[-1].sum(where=model.counts.visits[-1] == 0))
