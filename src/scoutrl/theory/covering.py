"""Whether data covers what any policy can reach (Jin, Krishnamurthy, Simchowitz and Yu 2020).

Arrays follow the order of the model's `states`.
"""

import numpy as np

from scoutrl.core.arrays import Flags
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, fraction, whole_number
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.planning.known import known_states
from scoutrl.planning.planners.rfrlplan import second_phase as second_phase
from scoutrl.theory.navigation import coverage, reachability


def significant_states(source: Model | Dataset, significance: float) -> Flags:
    """[H, S]: where some policy is in the state at the step with at least this chance."""
    return reachability(source) >= fraction("significance", significance, one_allowed=True)


def coverage_ratio(data: Dataset, model: Model, significance: float) -> float:
    """The greatest P_h(s,a) / mu_h(s,a) over policies, actions and significant (s,h); Theorem 3.3 bounds it by 2SAH.

    mu is the share of the episodes in `data`: pass RF-RL-Explore's `second_phase`. An untried action makes it infinite.
    """
    table = coverage(data, model)
    table = table.filter(table["reachability"] >= fraction("significance", significance, one_allowed=True))
    return float((table["reachability"] * data.episodes / table["least_visits"]).to_numpy().max(initial=0))


def escape_probability(data: Dataset, model: Model, m: int, policy: Policy | None = None) -> float:
    """The chance that `policy`, or else the most that any policy, meets an (s,h) that the data leaves unknown.

    (s,h) is known once each of its actions has m visits at that step (Appendix A.1).
    """
    if not isinstance(data, Dataset) or not isinstance(model, Model) or data.horizon != model.horizon:
        raise ScoutError("the escape probability needs a Dataset, then an MDP of the same horizon")
    position = model.states.positions_in(data.states)
    known = known_states(Counts(data, per_step=True), whole_number("m", m))[:, position] & (position >= 0)
    table = None if policy is None else policy.table_in(model.space)
    onward = model.rows.to_matrix(model.n_outcomes)[:, : model.n_states]
    escape = np.zeros(model.n_states)
    for h in reversed(range(model.horizon)):
        size, layer = model.space.available.size, h % model.layers
        rows = onward if model.layers == 1 else onward[layer * size : (layer + 1) * size]
        q = (rows @ escape).reshape(model.n_states, -1)
        if table is None:
            escape = q.max(axis=1, where=model.space.available, initial=0)
        else:
            escape = (q * table[h]).sum(axis=1) if table.ndim == 3 else q[np.arange(model.n_states), table[h]]
        escape[~known[h]] = 1
    return float(model.start @ escape)
