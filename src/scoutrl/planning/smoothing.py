"""Transition probabilities by empirical Bayes: every row learns from the others what rows are like.

A simulator tends to reuse a few probabilities, and the actions of a state tend to share their outcomes. Neither
is assumed: the data says how far each holds.

1. Let G be the distribution, over rows, of the probability of the outcome that a row draws. If an outcome was seen
   k times in n, then given any one of those k, the rest are k - 1 ~ Binomial(n - 1, p) with p ~ G. G is fitted to
   that mixture by EM (Robbins 1956; Kiefer and Wolfowitz 1956), and each edge gets the posterior mean of its p.
   An action that was often repeated and never had two outcomes, in any state, is taken to be deterministic.
2. What a row then lacks belongs to outcomes that it has not shown (Katz 1987). A share of it is `borrowed`: it goes
   to the outcomes that the rest of the row's pool has shown. A pool is the actions of one state or, with per-step
   counts, the steps of one action. The share is that of the outcomes seen once that the rest of their pool has too.
3. The remainder is `novel`, and leads `anywhere`: to each outcome in proportion to the pools that have shown it.
4. Last, the row moves towards the frequencies of the rest of its pool, by error / (error + distance): its own
   posterior variance, against the squared distance that the data shows between rows and their pools (James and
   Stein 1961). So it stays put where actions differ, and where it is known well.

Memory and time follow the edges seen, since a pool's outcomes are stored once.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.model import Rows

_ATOMS = np.sin(np.linspace(0, np.pi / 2, 49)[1:]) ** 2 * (1 - 1e-12)  # G's support, evenly spaced in standard errors
_RESOLVED = 256  # the draws whose standard error is that spacing
_ROUNDS = 30  # of EM
_DOUBT = 0.5  # rows' worth of weight on a flat G, so that a row unlike the others is believed in the end
_STEADY = 30  # repeats of a row's only outcome, over all states, that show an action to be deterministic
_FULL_SAY = 10  # the draws at which a row has half of a full say in its pool
_MOST_PULL = 50  # draws' worth of weight that a row gives to its pool, at most


class Smoothed(NamedTuple):
    """Row i is rows[i] + borrowed[i] * pools[pool[i]] + novel[i] * anywhere."""

    rows: Rows  # the observed edges, less their part of the borrowed pool, so a weight can be negative
    pools: Rows
    pool: Ints  # [rows]
    borrowed: Floats  # [rows]
    novel: Floats  # [rows]
    anywhere: Floats  # [outcomes]
    moved: Floats  # [rows]: the total variation from the observed frequencies; 1 for an untried action

    def mean(self, values: Floats) -> Floats:
        """[rows, B]: each row's expectation of `values` [outcomes, B]."""
        own, pooled = (part.to_matrix(len(values)) @ values for part in (self.rows, self.pools))
        return np.asarray(
            own + self.borrowed[:, None] * pooled[self.pool] + np.outer(self.novel, self.anywhere @ values)
        )


_fitted: WeakKeyDictionary[Counts, Smoothed] = WeakKeyDictionary()


def smoothed(counts: Counts) -> Smoothed:
    """Fitted once for each `Counts`."""
    if counts not in _fitted:
        _fitted[counts] = _smooth(counts)
    return _fitted[counts]


def _smooth(counts: Counts) -> Smoothed:
    n_rows, n_outcomes = counts.visits.size, counts.empirical.n_outcomes
    row, (_, outcome, k) = counts.rows.edge_rows(), counts.rows

    def per_row(values: Floats) -> Floats:
        return np.asarray(np.bincount(row, values, n_rows), np.float64)

    draws = per_row(k)
    n = draws[row]
    action = row % counts.n_actions
    steady = (np.bincount(action, n - k) == 0) & (np.bincount(action, k - 1) >= _STEADY)
    p, variance, random = np.ones(len(k)), np.zeros(len(k)), ~steady[action]
    p[random], variance[random] = posterior(k[random], n[random])
    p /= np.maximum(per_row(p), 1)[row]
    shown, frequency = np.minimum(per_row(p), 1), k / n

    pool = np.arange(n_rows) % counts.space.available.size // (1 if counts.per_step else counts.n_actions)
    keys, entry, holders = np.unique(pool[row] * n_outcomes + outcome, return_inverse=True, return_counts=True)
    bounds = np.searchsorted(keys, np.arange(pool.max(initial=0) + 2) * n_outcomes)
    says = np.asarray(np.bincount(entry, k / (n + _FULL_SAY)), np.float64)
    pools = Rows(bounds, (keys % n_outcomes).astype(np.int32), says).normalised()
    pooled = pools.weight[entry]
    anywhere = np.bincount(pools.outcome, minlength=n_outcomes) / max(1, len(keys))

    once = (k == 1) & (n > 1)
    local = ((holders[entry[once]] > 1).sum() + 0.5) / (once.sum() + 1) * (1 - shown)
    unshown = (np.diff(bounds) > 0)[pool] - per_row(pooled)  # the part of its pool that a row lacks
    borrowed = np.divide(local, unshown, out=np.zeros(n_rows), where=unshown > 1e-9)
    p *= 1 + np.where(borrowed > 0, 0, local)[row] / shown[row]  # a row with nothing to borrow keeps that share
    novel = (1 - per_row(p) - borrowed * unshown).clip(0)

    say = draws / (draws + _FULL_SAY)
    others = 1 - say / np.maximum(np.bincount(pool, say)[pool], 1e-300)  # the rest of the pool's share of it
    apart = per_row(frequency * (frequency - 2 * pooled)) + pools.sums(pools.weight**2)[pool]
    pull = _pull(draws, per_row(variance), 1 - per_row(frequency**2), apart, others)
    reach = pull / np.maximum(others, 1e-9)  # the weight on the whole pool that puts `pull` on the rest of it
    p = (1 - pull)[row] * p + reach[row] * (pooled - (1 - others)[row] * frequency)
    borrowed, novel = (1 - pull) * borrowed + reach, (1 - pull) * novel

    rows = counts.rows._replace(weight=p - borrowed[row] * pooled)
    return Smoothed(rows, pools, pool, borrowed, novel, anywhere, (1 - per_row(np.minimum(p, frequency))).clip(0))


def _pull(draws: Floats, error: Floats, impurity: Floats, apart: Floats, others: Floats) -> Floats:
    """Step 4. `apart` is each row's squared distance from its whole pool. One that stands out is judged by its own."""
    distance, noise = apart / np.maximum(others, 1e-9) ** 2, impurity / np.maximum(draws - 1, 1)
    weights = (draws - 1).clip(0) / (draws + _FULL_SAY) * others * (others > 1e-9)
    if not weights.any():
        return np.zeros(len(draws))
    typical = max(np.average(distance - noise, weights=weights), 1e-12)
    pull = error / (error + np.maximum(typical, (distance - 2 * noise) * (draws > 1)))
    return np.asarray(np.minimum(pull, _MOST_PULL / (draws + _MOST_PULL)) * (others > 1e-9))


def posterior(k: Floats, n: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the probability of each outcome that was seen k times in n.

    Past `_RESOLVED` draws an edge is judged as if it had that many, and its correction fades as 1/n.
    """
    if (k == n).all():  # nothing random has been seen
        return np.ones(len(k)), np.zeros(len(k))
    scale = np.minimum(1, _RESOLVED / n)
    key = (np.minimum(n, _RESOLVED) * (_RESOLVED + 1) + np.maximum(1, np.round(k * scale))).astype(np.int64)
    weights = np.bincount(key, k / n)  # every row counts once
    cases = np.flatnonzero(weights)
    draws, hits = np.divmod(cases, _RESOLVED + 1)
    logs = np.outer(hits - 1, np.log(_ATOMS)) + np.outer(draws - hits, np.log1p(-_ATOMS))
    likelihood = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-50))

    prior, evidence = np.ones(len(_ATOMS)), weights[cases] * (draws > 1)
    for _ in range(_ROUNDS):
        prior = prior * (evidence / (likelihood @ prior) @ likelihood) + _DOUBT / len(_ATOMS)
    mean, square = (likelihood @ (prior * _ATOMS**power) / (likelihood @ prior) for power in (1, 2))
    correction, variance = np.zeros((2, len(weights)))
    correction[cases], variance[cases] = mean - hits / draws, (square - mean**2).clip(0)
    return (k / n + scale * correction[key]).clip(1e-300, 1), scale * variance[key]
