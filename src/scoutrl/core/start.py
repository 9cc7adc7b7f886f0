"""The start distribution, as a user gives it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats, as_floats
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels

TOLERANCE = 1e-5  # on a sum of probabilities: enough for arrays that passed through float32


def start_distribution(start: Any, states: Labels) -> Floats:
    """From a state, a dict of probabilities, or a float array with one entry per state."""
    if isinstance(start, list | np.ndarray) and np.ndim(start) == 1 and states.find(start) < 0:
        weights = as_floats("start", start)
        if len(weights) != len(states):
            raise ScoutError(f"start has {len(weights)} probabilities for {len(states)} states")
    else:
        chances = start if isinstance(start, Mapping) else {states[states.index(start)]: 1.0}
        weights = np.zeros(len(states))
        weights[[states.index(state) for state in chances]] = as_floats("start", list(chances.values()))
    if not (weights >= 0).all() or abs(weights.sum() - 1) > TOLERANCE:
        raise ScoutError(f"start must hold probabilities that sum to 1; they sum to {weights.sum():.7g}")
    return weights / weights.sum()
