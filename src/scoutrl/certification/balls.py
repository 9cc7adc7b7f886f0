"""A confidence set for each row's distribution p, valid at all sample sizes at once, from its counts alone.

Bet against p with the forecast (m p_x + c_x) / (m + n), where c_x of the n outcomes so far were x. The wealth

    E_m(p) = prod over x, j < c_x of (m + j / p_x)  /  prod over t < n of (m + t)

is a supermartingale on any alphabet, and does not depend on the order. By Ville's inequality its average over the
strengths m stays below 1 / level. Each log(m + j / p_x) is convex in log p_x, so it lies above its tangent at the
frequency f_x = c_x / n. With w_x = sum over j < c_x of j / (m f_x + j) and W their sum, that leaves the ball

    W KL(w / W, p) <= log(strengths / level) - log E_m(f) + sum over x of w_x log(w_x / (W f_x)).

Each row keeps its smallest ball, and the start is one more row. Where outcomes went missing, the ball holds the law
of those that are seen, and the chance of going missing has a bound of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from scoutrl.certification.means import least_mean
from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import Width, load, maximum, minimum, splat, sqrt, store
from scoutrl.core.model import Rows

STRENGTHS = (0.5, 8.0, 128.0, 2048.0, 32768.0)
MISSING_SHARE = 0.02  # of a row's level, for each of the two bounds that missing outcomes call for


class Balls(NamedTuple):
    """KL(centre, p) <= radius, for the rows of `Counts` and then the start."""

    centre: Rows
    radius: Floats  # inf where nothing is known, and 0 for a start that is given
    leak: Floats  # 1 - exp(-radius): the most probability that can lie outside the centre's outcomes
    lost: Floats  # the most probability that goes missing, and may have led anywhere
    least: Floats  # per edge: a lower bound on its probability
    origin: Ints  # per edge before the start's: its place in `Counts.rows`


def row_level(counts: Counts, delta: float) -> float:
    """The part of `delta` that every row with data can count on.

    Unless the number of rows was known in advance, the k-th found gets k^(-1/4) - (k + 1)^(-1/4). The start is the
    first. Logs never declare their rows: even their actions are found in the data.
    """
    if counts.space.declared_states is not None and "logs" not in counts.data.origin:
        return delta / (counts.layers * counts.space.declared_states * counts.n_actions + 1)
    found = np.count_nonzero(counts.visits) + 1
    return float(delta * (found**-0.25 - (found + 1) ** -0.25))


def confidence_balls(counts: Counts, delta: float, scale: float = 1.0) -> Balls:
    """With probability 1 - delta, they hold every row's distribution. `scale` multiplies the counts, to forecast."""
    (indptr, outcome, tally), level = counts.rows, row_level(counts, delta)
    start = counts.starts if counts.data.start is None else counts.data.start
    starts, first = np.flatnonzero(start), len(outcome)
    indptr, outcome = np.append(indptr, first + len(starts)), np.append(outcome, starts.astype(np.int32))

    lacking = np.flatnonzero(counts.missing * (not counts.data.missing_at_random))
    levels, lost = np.full(len(indptr) - 1, (1 - 2 * MISSING_SHARE) * level), np.zeros(len(indptr) - 1)
    n, rate = scale * counts.visits.flat[lacking], counts.missing[lacking] / counts.visits.flat[lacking]
    levels[lacking] = MISSING_SHARE * level
    lost[lacking] = 1 - least_mean(n, 1 - rate, n * rate * (1 - rate), MISSING_SHARE * level)

    weights, radius = np.zeros(len(outcome)), np.full(len(levels), np.inf)
    budgets = np.log(len(STRENGTHS) / levels) + 1e-3  # the excess covers rounding
    _fit(indptr, scale * np.append(tally, start[starts]), budgets, weights, radius)
    if counts.data.start is not None:
        weights[first:], radius[-1] = start[starts], 0.0
    kept = weights > 0
    centre = Rows(np.append(0, np.cumsum(kept))[indptr], outcome[kept], weights[kept]).normalised()
    rows, nearest = centre.edge_rows(), np.minimum(centre.weight, 0.5)
    fall = np.sqrt(2 * nearest * (1 - nearest) * radius[rows])  # KL(w, p) >= (w - p)^2 / (2 max of x (1 - x) between)
    least = (1 - lost[rows]) * np.maximum(centre.weight - fall, 0)
    return Balls(centre, radius, -np.expm1(-radius), lost, least, np.flatnonzero(kept[:first]))


@kernel
def _digamma(x: float) -> float:
    shift = 0.0
    while x < 10:
        shift, x = shift + 1 / x, x + 1
    y = 1 / (x * x)
    return math.log(x) - 0.5 / x - y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y * (1 / 240 - y / 132)))) - shift


@kernel
def _weight(count: float, prior: float) -> float:
    """The sum over j < count of j / (prior + j)."""
    return count - 1 - prior * (_digamma(prior + count) - _digamma(prior + 1)) if count > 1 else 0.0


@kernel
def _fit(indptr: Ints, counts: Floats, budgets: Floats, weights: Floats, radius: Floats) -> None:
    for row in range(len(radius)):
        edges, n, best = range(indptr[row], indptr[row + 1]), 0.0, 0.0
        for e in edges:
            n += counts[e]
        for m in STRENGTHS:
            if m > n:
                break
            total, room = 0.0, budgets[row] + math.lgamma(m + n) - math.lgamma(m)
            for e in edges:
                f = counts[e] / n
                w = _weight(counts[e], m * f)
                room -= math.lgamma(m * f + counts[e]) - math.lgamma(m * f) - counts[e] * math.log(f)
                if w > 0:
                    total, room = total + w, room + w * math.log(w / f)
            if total > 0 and room / total - math.log(total) < radius[row]:
                radius[row], best = room / total - math.log(total), m
        for e in edges:
            weights[e] = _weight(counts[e], best * counts[e] / n) if best else 0.0


@kernel
def highest(
    balls: Balls, first: int, wanted: Flags, values: Floats, paid: Floats, sign: float, out: Floats, lanes: Width
) -> None:
    """`out[i]` bounds p.x over the ball of row `first` + i, for x = values[outcome] + sign * paid[edge].

    The last of the `values` is the top of all x, seen or not. With mean mu and u = mu - x under the centre, every
    t >= top - mu gives a point of the dual problem:

        p.x <= mu + t - t exp(mean of log(1 + u / t) - radius)
            <= mu + leak t + (1 - leak) mean of u^2 (3t + 2u) / ((t + u)(6t + 2u)),

    since exp(z) >= 1 + z and log(1 + y) >= y (6 + 5y) / ((1 + y)(6 + 2y)). So the choice of t only affects tightness.
    """
    indptr, outcome, weight = balls.centre
    ceiling = load(values, (len(values) - 1, 0), lanes)
    for i in range(len(wanted)):
        if not wanted[i]:
            continue
        row = np.uint64(first + i)
        edges, leak = range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])), balls.leak[row]
        mean, square, most = splat(0.0, lanes), splat(0.0, lanes), splat(-np.inf, lanes)
        for e in edges:
            x = load(values, (outcome[e], 0), lanes)
            x = x + sign * load(paid, (e, 0), lanes) if len(paid) else x
            mean, square, most = mean + weight[e] * x, square + weight[e] * x * x, maximum(most, x)
        if leak > 0:
            rise = maximum(most - mean, 0.0)
            ideal = sqrt(maximum(square - mean * mean, 0.0) * (0.5 / balls.radius[row]))
            t = maximum(ceiling - mean, 1.01 * rise + 0.85 * ideal + 1e-100)
            spread = splat(0.0, lanes)
            for e in edges:
                x = load(values, (outcome[e], 0), lanes)
                u = mean - (x + sign * load(paid, (e, 0), lanes) if len(paid) else x)
                spread += weight[e] * u * u * ((1.5 * t + u) / ((t + u) * (3.0 * t + u)))
            mean = minimum(mean + leak * t + (1 - leak) * spread, ceiling)
        store(out, (i, 0), mean + balls.lost[row] * (ceiling - mean))
