"""Making episode k a function of the run's seed and k alone."""

import random
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats
from scoutrl.core.jit import kernel
from scoutrl.core.randomness import bits, uniform
from scoutrl.envs.gym.making import layers

_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)


@kernel
def draw_episode(key: np.uint64, k: int, draws: Floats) -> Any:
    """Fill in episode k's draws for its actions, and return the seed of its reset.

    Seeds have 31 bits, which every simulator takes. Each step below is one-to-one, so no two episodes share one.
    """
    stream, last = bits(key, k), 2**31 - 1
    for h in range(len(draws)):
        draws[h] = uniform(stream, h)
    seed = (k * (np.int64(key >> np.uint64(33)) | 1) + np.int64(key & np.uint64(last))) & last
    seed = (seed ^ seed >> 15) * 0x2C1B3C6D & last
    return seed ^ seed >> 12


class StrayGenerators:
    """What a simulator may draw from that `reset(seed=...)` leaves alone.

    That is `random`, `numpy.random`, its action space, and generators among its attributes. Copies of a simulator
    would otherwise repeat one another's noise, and a resumed run its own. Gymnasium's classes use none of these.
    """

    def __init__(self, env: Any) -> None:
        self._layers = [layer for layer in layers(env) if not type(layer).__module__.startswith("gymnasium.")]
        self._before: tuple[Any, Any] | None = None

    def __bool__(self) -> bool:
        return bool(self._layers)

    def seed(self, seed: int) -> None:
        self._before = self._before or (random.getstate(), np.random.get_state())
        found: list[Any] = [random, np.random]
        for layer in self._layers:
            own = [value for name, value in vars(layer).items() if name != "_np_random"]
            found += [layer.action_space, *(value for value in own if isinstance(value, _GENERATORS))]
        for i, generator in enumerate(found, start=1):
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)([seed, i]).state
            elif generator is np.random or isinstance(generator, np.random.RandomState):
                generator.seed([seed, i])
            else:
                generator.seed(seed + (i << 32))

    def restore(self) -> None:
        """Put the process's own generators back as they were."""
        if self._before is not None:
            random.setstate(self._before[0])
            np.random.set_state(self._before[1])
            self._before = None
