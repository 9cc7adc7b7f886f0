"""`gap_estimate`: how far from optimal a policy may be, at data sizes where no proof is useful.

Draw models M_1, ..., M_m that could have produced the data (see `posterior`), and take

    max over i of  V*(M_i) - V^pi(M_i).

Were the true model one more such draw, this would cover its gap with probability m / (m + 1). That is a
calibration and no proof. States never seen pay the optimum the most that is plausible, and the policy the least.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy import sparse

from scoutrl.certification.posterior import Draw, Posterior
from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.mixture import Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Payoff, Tasks
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import over_blocks
from scoutrl.planning.evaluation import stack_tables

DRAWS = 24
_MOST_KEPT = 2**18  # edges and rows, past which each block makes the draws again to save memory
_CHUNK = 2**19  # samples held at a time


def estimate_gaps(counts: Counts, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float) -> Floats:
    """[N]: a 95% upper estimate of each policy's gap. NaN for mixtures, and where the rewards' scale is unknown."""
    plain = [policy for policy in policies if isinstance(policy, Policy)]
    if len(plain) < len(policies) or not len(counts.rows.weight):
        return np.full(len(tasks), np.nan)
    posterior, ranges = Posterior(counts), tasks.ranges(counts.data)
    is_small = len(posterior.edge_row) + posterior.allowed.size <= _MOST_KEPT
    draw = [posterior.draw(i) for i in range(DRAWS)].__getitem__ if is_small else posterior.draw
    edges = cache(posterior.transition_edges)

    def estimate_block(lanes: Ints) -> Floats:
        tables = stack_tables([plain[lane] for lane in lanes], counts.empirical)
        tables = tables.take(np.r_[posterior.kept, 0], axis=1)
        tables[:, -1] = 0 if tables.ndim == 3 else np.eye(counts.n_actions)[0, :, None]
        payoffs = _Payoffs(posterior, tasks, lanes, ranges[lanes], edges)
        gaps = np.zeros(len(lanes))
        for drawn in map(draw, range(DRAWS)):
            least, most = payoffs.on(drawn)
            value = induct(drawn.model, least, discount, follow=tables).value
            gaps = np.maximum(gaps, induct(drawn.model, most, discount).value - value)
        return np.where(payoffs.blind, np.nan, gaps)

    gaps = np.concatenate(over_blocks(estimate_block, counts.empirical, len(tasks)))[: len(tasks)]
    return gaps if tasks.to_go is None else np.minimum(gaps, np.ptp(tasks.to_go, axis=1))


class _Payoffs:
    """A block of tasks on drawn models. A reward that is sampled, or depends on the outcome, goes with its edge."""

    def __init__(self, posterior: Posterior, tasks: Tasks, lanes: Ints, ranges: Floats, edges: Callable[[], Ints]):
        counts, self.posterior = posterior.counts, posterior
        self.blind, self.error = np.zeros(len(lanes), bool), None
        if tasks.sampled:
            means, self.error = _edge_means(posterior, tasks, lanes, edges())
            self.given = Payoff(None, means[None])
            self.blind = np.isnan(ranges[:, 0]) & ~means.any(axis=0)
        else:
            self.given = tasks.payoff(counts.empirical, lanes)
        row, edge = self.given[:2]
        if row is not None and edge is not None:  # a step with no outcome pays its row's mean
            lost = row.reshape(len(edge), -1, len(lanes))[:, posterior.lost]
            self.given = Payoff(None, edge := np.concatenate([edge, lost], axis=1))
        if (paid := row if edge is None else edge) is None:
            return
        shown = np.stack([paid.min(axis=(0, 1)), paid.max(axis=(0, 1))])
        self.arriving = np.where(np.isnan(ranges.T), shown, ranges.T)
        self.staying = self.arriving
        if edge is not None:
            going_on = edge[:, np.flatnonzero(posterior.outcome < len(posterior.space.states))]
            self.staying = np.stack([going_on.min(axis=(0, 1), initial=0), going_on.max(axis=(0, 1), initial=0)])
        elif row is not None:
            by_state = row.reshape(len(row), counts.n_states, -1).take(np.r_[posterior.kept, 0], axis=1)
            self.given = Payoff(by_state.reshape(len(row), -1, len(lanes)))

    def on(self, draw: Draw) -> tuple[Payoff, Payoff]:
        """With the states never seen at their worst, and at their best."""
        (row, edge, target, due), model = self.given, draw.model
        if target is not None:
            target = self.posterior.index[target]
            is_seen = target < model.n_states - 1
            return Payoff(None, None, np.where(is_seen, target, -1), due), Payoff(None, None, target, due)
        if edge is not None:
            row = np.stack([draw.mix @ rewards for rewards in edge])
            if self.error is not None:
                row = (row + draw.noise[:, None] * self.error).clip(*self.arriving)
        ends = [np.array(row) if edge is None else row + draw.unseen[:, None] * end for end in self.arriving]
        least, most = (end.reshape(-1, model.space.available.size, self.given_size) for end in ends)
        least[:, -model.n_actions], most[:, -model.n_actions] = self.staying
        return Payoff(least), Payoff(most)

    @property
    def given_size(self) -> int:
        return len(self.blind)


def _edge_means(posterior: Posterior, tasks: Tasks, lanes: Ints, edges: Ints) -> tuple[Floats, Floats]:
    """Each edge's mean reward, and the standard error that the spread within its edges leaves in each row's mean."""
    n_edges, count = len(posterior.edge_row), posterior.edge_count[:, None]
    total, squares = np.zeros((2, n_edges + 1, len(lanes)))
    length = max(_CHUNK // len(lanes), n_edges)
    for first in range(0, len(edges), length):
        span = slice(first, min(first + length, len(edges)))
        samples = tasks.samples(posterior.counts.data, lanes, span)
        members = _members(edges[span] + 1, n_edges + 1)
        total, squares = total + members @ samples, squares + members @ samples**2
    means = total[1:] / count
    spread = (squares[1:] - count * means**2).clip(0)
    usual = spread.sum(axis=0) / max(count.sum() - n_edges, 1)
    members = _members(posterior.edge_row, posterior.allowed.size)
    return means, np.sqrt(members @ spread + usual) / np.maximum(members @ count, 1)


def _members(groups: Ints, n_groups: int) -> sparse.csc_array:
    """The matrix that adds up items by their group."""
    return sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), shape=(n_groups, len(groups)))
