"""Counter-based random numbers (SplitMix64; Steele, Lea and Flood 2014).

A draw depends on a key and a position alone, so results are the same whatever the threads, workers or restarts.
"""

from typing import Any

import numpy as np

from scoutrl.core.jit import kernel


def key_of(seed: int, purpose: int) -> np.uint64:
    return np.random.SeedSequence(seed, spawn_key=(purpose,)).generate_state(1, np.uint64)[0]


@kernel
def bits(key: np.uint64, position: int) -> Any:
    """64 random bits, which can serve as the key of a stream of their own."""
    z = np.uint64(key) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(key: np.uint64, position: int) -> Any:
    """A float in [0, 1)."""
    return np.int64(bits(key, position) >> np.uint64(11)) * 2.0**-53
