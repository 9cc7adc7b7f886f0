"""`gap_estimate`: how far from optimal a policy may be, at data sizes where no proof is useful.

Draw models M_1, ..., M_m that could have produced the data (see `posterior`), and take

    max over i of  V*(M_i) - V^pi(M_i).

Were the true model one more such draw, this would cover its gap with probability m / (m + 1). That is a
calibration and no proof. States never seen pay the optimum the most that is plausible, and the policy the least.
"""

from collections.abc import Callable, Sequence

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

DRAWS = 32
_MOST_KEPT = 2**18  # a draw's edges and rows, past which each block makes the draws again to save memory
_CHUNK = 2**19  # samples held at a time

Payoffs = tuple[Payoff, Payoff]  # with the states never seen at their worst, and at their best


def estimate_gaps(counts: Counts, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float) -> Floats:
    """[N]: a 95% upper estimate of each policy's gap.

    NaN for mixtures, and for a sampled reward that was never anything but 0.
    """
    plain = [policy for policy in policies if isinstance(policy, Policy)]
    if len(plain) < len(policies) or not len(counts.rows.weight):
        return np.full(len(tasks), np.nan)
    posterior, ranges = Posterior(counts), tasks.ranges(counts.data)
    is_small = posterior.draw(0).mix.nnz + posterior.allowed.size <= _MOST_KEPT
    draw = [posterior.draw(i) for i in range(DRAWS)].__getitem__ if is_small else posterior.draw
    edges = posterior.transition_edges() if tasks.sampled else None

    def estimate_block(lanes: Ints) -> Floats:
        tables = stack_tables([plain[lane] for lane in lanes], counts.empirical)
        tables = tables.take(np.r_[posterior.kept, 0], axis=1)
        tables[:, -1] = 0 if tables.ndim == 3 else np.eye(counts.n_actions)[0, :, None]
        gaps = np.zeros(len(lanes))
        if edges is None:
            payoffs = _known(posterior, tasks.payoff(counts.empirical, lanes), ranges[lanes])
        else:
            means, error = _edge_means(posterior, tasks, lanes, edges)
            payoffs = _on_edges(posterior, means[None], error, ranges[lanes])
            gaps[~(means.any(axis=0) | error.any(axis=0))] = np.nan
        for drawn in map(draw, range(DRAWS)):
            least, most = payoffs(drawn)
            value = induct(drawn.model, least, discount, follow=tables).value
            gaps = np.maximum(gaps, induct(drawn.model, most, discount).value - value)
        return gaps

    gaps = np.concatenate(over_blocks(estimate_block, counts.empirical, len(tasks)))[: len(tasks)]
    return gaps if tasks.to_go is None else np.minimum(gaps, np.ptp(tasks.to_go, axis=1))


def _known(posterior: Posterior, payoff: Payoff, ranges: Floats) -> Callable[[Draw], Payoffs]:
    (row, edge, target, due), counts = payoff, posterior.counts
    if row is None:
        target = posterior.index[target]
        fixed = (
            Payoff(None, None, np.where(target < len(posterior.kept), target, -1), due),
            Payoff(None, None, target, due),
        )
    elif edge is None:
        kept = row.reshape(len(row), counts.n_states, -1)[:, np.r_[posterior.kept, 0]]
        fixed = _with_unseen(posterior, kept, kept.copy(), _extremes(row, ranges))
    else:
        lost = row.reshape(len(edge), -1, payoff.size)[:, posterior.lost]  # these pay their row's mean
        return _on_edges(posterior, np.concatenate([edge, lost], axis=1), None, ranges)
    return lambda draw: fixed


def _on_edges(posterior: Posterior, rewards: Floats, error: Floats | None, ranges: Floats) -> Callable[[Draw], Payoffs]:
    """Rewards [1 or H, edges, B] go with their edges, so that one which ends an episode is never paid twice."""
    ending = staying = _extremes(rewards, ranges)
    if posterior.survival < 1:
        going_on = rewards[:, np.flatnonzero(posterior.outcome < len(posterior.space.states))]
        staying = np.stack([going_on.min(axis=(0, 1), initial=0), going_on.max(axis=(0, 1), initial=0)])
    limits = np.where(np.isnan(ranges), [-np.inf, np.inf], ranges).T

    def payoffs(draw: Draw) -> Payoffs:
        row = np.stack([draw.mix @ at_step for at_step in rewards])
        if error is not None:
            row += draw.noise[:, None] * error
        least, most = ((row + draw.unseen @ paid).clip(*limits) for paid in np.stack([ending, staying], axis=1))
        return _with_unseen(posterior, least, most, staying)

    return payoffs


def _with_unseen(posterior: Posterior, least: Floats, most: Floats, staying: Floats) -> Payoffs:
    """Each row's rewards, where a step among the states never seen pays `staying` [2, B], or 0 if the episode ends."""
    shape, stay = (-1, posterior.space.available.size, staying.shape[1]), -len(posterior.space.actions)
    least, most = least.reshape(shape), most.reshape(shape)
    least[:, stay], most[:, stay] = staying[0].clip(max=0), staying[1].clip(min=0)
    return Payoff(least), Payoff(most)


def _extremes(rewards: Floats, ranges: Floats) -> Floats:
    """[2, B]: the declared range, or else the one that the rewards show."""
    return np.where(np.isnan(ranges.T), [rewards.min(axis=(0, 1)), rewards.max(axis=(0, 1))], ranges.T)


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
    usual = spread.sum(axis=0) / max(count.sum() - n_edges, 1)  # one more draw of this spread joins each row
    members = _members(posterior.edge_row, posterior.allowed.size)
    return means, np.sqrt(members @ spread + usual) / np.maximum(members @ count, 1)


def _members(groups: Ints, n_groups: int) -> sparse.csc_array:
    """The matrix that adds up items by their group."""
    return sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), shape=(n_groups, len(groups)))
