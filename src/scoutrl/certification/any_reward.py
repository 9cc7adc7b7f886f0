"""One bound on a planner's gap for every reward in [0, 1] at once.

Returns lie in [0, H], so a policy's value on the truth and on the balls' centres differs by at most H times the total
variation between the two laws of an episode. By the chain rule and Pinsker's inequality that is at most
sqrt(D / 2) <= eta / 2 + D / (4 eta) for any eta, where D is the expected sum of the radii along an episode. A row
may pay its own total variation instead. The planner's backups differ from the centres' by a known share of the
values' range, which adds up along an episode in the same way. Both errors count twice: for the optimum and the policy.
"""

from dataclasses import replace

import numpy as np

from scoutrl.certification.certifier import Certifier
from scoutrl.core.arrays import Floats
from scoutrl.core.model import Rows
from scoutrl.core.tasks.base import Payoff
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import WIDE

_ETAS = 0.5 * 0.55 ** np.arange(WIDE)


def any_reward_gap(certifier: Certifier, departure: Floats) -> float:
    """`departure` [layers, S, A]: how far the planner's backup is from the observed mean, as a share of the range."""
    counts, (centre, radius, leak, lost, _, origin) = certifier.counts, certifier.balls()
    observed, n_outcomes = counts.empirical, counts.empirical.n_outcomes
    if not counts.n_states or np.isinf(radius[-1]):
        return float(counts.horizon)
    moved = np.where(np.diff(centre.indptr) == 1, leak, np.sqrt(np.minimum(radius / 2, leak)))
    cost = np.minimum(moved[:, None], radius[:, None] / (4 * _ETAS))

    frequency = np.append(observed.rows.weight[origin], centre.weight[len(origin) :])
    apart = 1 - centre.sums(np.minimum(centre.weight, frequency))[:-1]  # the centre's distance from the frequencies
    cost[:-1] += (apart + departure.ravel() + lost[:-1])[:, None]

    matrix = centre.to_matrix(n_outcomes)
    model = replace(observed, rows=Rows.from_matrix(matrix[:-1]), start=matrix[[-1]].toarray()[0, : counts.n_states])
    errors = induct(model, Payoff(cost[:-1].reshape(counts.layers, -1, WIDE))).value + cost[-1]
    return float(counts.horizon * min(1, 2 * (errors + _ETAS / 2).min() + 1e-12))
