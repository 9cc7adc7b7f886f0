"""Each row's expected reward on smoothed transitions, for rewards that are sampled or depend on the outcome.

The rewards seen are fitted by least squares as

    reward = effect of the row + effect of the outcome + noise.

The outcomes' effects follow the smoothed probabilities: a row that reached the goal on its one try loses the goal's
reward along with the goal. They are scaled by the James-Stein factor, and so vanish where they only fit noise.
An ending that no row has shown beside another outcome takes the credit for its reward.
A row's effect, if above the average, is shrunk towards it by var(noise) / var(effects) pseudo-counts, and by at most
two standard errors (Efron and Morris 1972). None is raised, since a planner would collect an imagined reward at
every step. No row pays outside the rewards seen, and an untried action pays the least of them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import MISSING
from scoutrl.core.jit import kernel
from scoutrl.core.tasks.base import Payoff, Tasks
from scoutrl.planning.smoothing import Smoothed

_CHUNK = 2**15  # transitions whose samples are held at a time
_ROUNDS = 10  # of conjugate gradients
_RIDGE = 1e-3  # draws' worth of weight on an outcome's effect being 0
_TINY = 1e-300


class _Sums(NamedTuple):
    """Of the rewards seen. One more outcome, the last, stands for those that are missing."""

    by_row: Floats  # [rows, B]
    by_outcome: Floats  # [outcomes + 1, B]
    squares: Floats  # [B]
    least: Floats  # [B]
    most: Floats  # [B]


def smoothed_payoff(tasks: Tasks, counts: Counts, model: Smoothed, lanes: Ints) -> Payoff:
    def no_sums() -> _Sums:
        by_row, by_outcome = (np.zeros((size, len(lanes))) for size in (counts.visits.size, len(model.anywhere) + 1))
        return _Sums(
            by_row, by_outcome, np.zeros(len(lanes)), np.full(len(lanes), np.inf), np.full(len(lanes), -np.inf)
        )

    if tasks.sampled:
        sums, record = no_sums(), counts.data.record
        for first in range(0, counts.data.transitions, _CHUNK):
            span = slice(first, min(first + _CHUNK, counts.data.transitions))
            arrival, samples = record.next_state[span], np.ascontiguousarray(tasks.samples(counts.data, lanes, span))
            outcome = np.where(arrival == MISSING, -1, arrival + np.int32(counts.n_states) * record.terminated[span])
            _add(sums, counts.transition_rows[span], outcome, np.ones(len(outcome)), samples)
        means = [_means(sums, counts, counts.missing, model)]
    else:
        payoff, means = tasks.payoff(counts.empirical, lanes), []
        if payoff.edge is None:
            return payoff
        for rewards in np.ascontiguousarray(payoff.edge):  # one table, or one per step
            _add(sums := no_sums(), counts.rows.edge_rows(), counts.rows.outcome, counts.rows.weight, rewards)
            means.append(_means(sums, counts, 0 * counts.missing, model))
    return Payoff(np.reshape(means, (-1, counts.space.available.size, len(lanes))))


@kernel
def _add(sums: _Sums, rows: Ints, outcomes: Ints, times: Floats, rewards: Floats) -> None:
    for t in range(len(rows)):
        if rows[t] >= 0:
            by_row, by_outcome = sums.by_row[rows[t]], sums.by_outcome[outcomes[t]]
            for j in range(rewards.shape[1]):
                x = rewards[t, j]
                by_row[j] += times[t] * x
                by_outcome[j] += times[t] * x
                sums.squares[j] += times[t] * x * x
                sums.least[j], sums.most[j] = min(sums.least[j], x), max(sums.most[j], x)


def _means(sums: _Sums, counts: Counts, missing: Ints, model: Smoothed) -> Floats:
    """[rows, B]."""
    lost = sparse.csr_array(missing[:, None] * 1.0)
    seen = sparse.hstack([counts.rows.to_matrix(len(model.anywhere)), lost], format="csr")
    n = seen.sum(axis=1)[:, None]
    tried, divisor = n[:, 0] > 0, np.maximum(n, 1)
    means = sums.by_row / divisor
    effects, noise = _outcome_effects(seen, divisor, sums, means, counts.n_states)
    own = (means - seen @ effects / divisor)[tried]
    effects[-1] = 0  # a step whose outcome is missing keeps its reward as it was
    means += ((n - missing[:, None]) * model.mean(effects[:-1]) - seen @ effects) / divisor
    if tried.sum() > 1:
        means[tried] -= _excess(own, n[tried], noise)
    least, most = np.nan_to_num([sums.least, sums.most], posinf=0.0, neginf=0.0)
    return np.where(tried[:, None], means.clip(least, most), least)


def _outcome_effects(seen: Any, n: Floats, sums: _Sums, means: Floats, n_states: int) -> tuple[Floats, Floats]:
    """The effects [outcomes + 1, B] that best explain the differences within rows, and the noise's variance [B]."""
    arrivals, back = seen.sum(axis=0)[:, None] + _RIDGE, seen.T
    diagonal = arrivals - back.power(2) @ (1 / n)
    target = sums.by_outcome - back @ means
    effects, direction, residual, before = np.zeros_like(target), np.zeros_like(target), target.copy(), 1.0
    for _ in range(_ROUNDS):
        size = (residual * residual / diagonal).sum(axis=0) + _TINY
        direction = residual / diagonal + size / before * direction
        image, before = arrivals * direction - back @ (seen @ direction / n), size
        length = size / ((direction * image).sum(axis=0) + _TINY)
        effects, residual = effects + length * direction, residual - length * image

    within = (sums.squares - (sums.by_row * means).sum(axis=0)).clip(0)
    compared = diagonal[:, 0] > 0.25  # seen beside another outcome in some row
    explained, fitted, free = (effects * target).sum(axis=0), compared.sum(), (n - 1).sum()
    noise = (within - explained).clip(0) / max(1, free - fitted)
    kept = 1 - np.minimum(fitted * noise, explained) / (explained + _TINY)
    effects *= kept
    endings = n_states + np.flatnonzero(~compared[n_states:-1] & (arrivals[n_states:-1, 0] > 0.5))
    usual = sums.by_outcome[:n_states].sum(axis=0) / max(1, arrivals[:n_states].sum())
    effects[endings] = sums.by_outcome[endings] / arrivals[endings] - usual
    return effects, (within - kept * explained).clip(0) / max(1, free)


def _excess(effects: Floats, n: Floats, noise: Floats) -> Floats:
    """How much of each row's effect is luck. The effects' variance is that of DerSimonian and Laird 1986."""
    above = effects - (n * effects).sum(axis=0) / n.sum()
    spread = ((n * above**2).sum(axis=0) - (len(n) - 1) * noise).clip(0) / (n.sum() - (n**2).sum() / n.sum())
    error = noise / n
    return np.asarray(np.clip(above * error / (error + spread + _TINY), 0, 2 * np.sqrt(error)))
