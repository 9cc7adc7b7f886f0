"""A confidence sequence for the mean mu of nonnegative draws, from their number, average and squared deviations alone.

Let D be their average less mu. A fixed stake b has the wealth prod of (1 + b (x / mu - 1)), and since
log(1 + b y) >= b y - psi y^2 for y >= -1, with psi = -log(1 - b) - b, its logarithm is at least

    n b D / mu - psi (n D^2 + the sum of squared deviations from the average) / mu^2.

The wealth grows with D, so by Ville's inequality D stays below the point where this reaches log(stakes / level).
"""

import numpy as np

from scoutrl.core.arrays import Floats

_STAKES = 0.9 * 0.5 ** np.arange(12)  # each gets an equal part of the level


def least_mean(n: Floats, average: Floats, deviations: Floats, level: float) -> Floats:
    """A lower bound. For an upper one, bound the draws' distance from the top of their range."""
    budget, average = np.log(len(_STAKES) / level), np.maximum(average, 0)
    spread = deviations / np.maximum(average**2, 1e-100)
    best = 1 / (1 + np.sqrt((spread + budget**2 / n) / (2 * budget)))
    stake = _STAKES[np.searchsorted(-_STAKES[1:] * np.sqrt(2), -np.nan_to_num(best))]
    psi = -np.log1p(-stake) - stake
    a, b, c = budget + n * (stake + psi), 2 * budget + n * stake, budget + psi * spread  # in D / average
    room = b * b - 4 * a * c
    return np.where(room > 0, average * (1 - 2 * c / (b + np.sqrt(np.abs(room)))), 0.0)
