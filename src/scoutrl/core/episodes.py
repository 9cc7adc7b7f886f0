"""Episodes as flat arrays of indices, one entry per step."""

from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints

MISSING = -1  # as a next state: the step was taken, and what followed is unknown


class Episodes(NamedTuple):
    offsets: Ints  # int64: episode k is entries offsets[k] to offsets[k + 1] - 1, in the order of its steps
    state: Ints  # int32
    action: Ints  # int32
    next_state: Ints  # int32
    terminated: Flags
    rewards: Floats  # [entries, recorded rewards]

    @classmethod
    def empty(cls, n_episodes: int, n_steps: int, n_rewards: int) -> "Episodes":
        state, action, next_state = (np.empty(n_steps, np.int32) for _ in range(3))
        offsets, rewards = np.zeros(n_episodes + 1, np.int64), np.empty((n_steps, n_rewards))
        return cls(offsets, state, action, next_state, np.empty(n_steps, bool), rewards)

    @property
    def size(self) -> int:
        """The number of episodes."""
        return len(self.offsets) - 1

    def part(self, first: int, stop: int) -> "Episodes":
        """Episodes `first` to `stop` - 1, as views."""
        offsets = self.offsets[first : stop + 1]
        columns = [column[offsets[0] : offsets[-1]] for column in self[1:]]
        return Episodes._make([offsets - offsets[0], *columns])

    def steps(self) -> Ints:
        """Each entry's step within its episode."""
        return np.arange(self.offsets[-1]) - np.repeat(self.offsets[:-1], np.diff(self.offsets))
