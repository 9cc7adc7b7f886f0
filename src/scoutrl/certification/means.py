"""A confidence sequence for the mean of draws in [0, 1], from their number and their squared deviations alone.

Let D be their average less the true mean. A fixed stake b has the wealth prod of (1 + b (x - mean)), and since
log(1 + b y) >= b y - psi(b) y^2 for y >= -1, with psi(b) = -log(1 - b) - b, its logarithm is at least

    n b D - psi(b) (n D^2 + the sum of squared deviations from the average).

The wealth grows with D, so by Ville's inequality D stays below the point where this reaches log(stakes / level).
"""

import numpy as np

from scoutrl.core.arrays import Floats

_STAKES = 0.9 * 0.5 ** np.arange(12)  # each gets an equal part of the level


def mean_margin(n: Floats, deviations: Floats, level: float) -> Floats:
    """How far on one side the mean of draws in [0, 1] can be from their average, given their squared deviations."""
    budget = np.log(len(_STAKES) / level)
    best = 1 / (1 + np.sqrt((deviations + budget**2 / n) / (2 * budget)))
    stake = _STAKES[np.searchsorted(-_STAKES[1:] * np.sqrt(2), -np.nan_to_num(best))]
    psi = -np.log1p(-stake) - stake
    need = (budget + psi * deviations) / n
    room = stake**2 - 4 * psi * need
    return np.where(room > 0, 2 * need / (stake + np.sqrt(np.abs(room))), 1.0)
