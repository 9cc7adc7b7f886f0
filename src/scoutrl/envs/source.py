"""What the episode loop needs from a source, and how any source reads a policy table."""

from abc import ABC, abstractmethod

import numpy as np

from scoutrl.core.arrays import Array, Flags
from scoutrl.core.dataset import Dataset
from scoutrl.core.jit import inlined_kernel
from scoutrl.core.recorder import Recorder

ANY_ACTION = -1  # in a table of actions: draw uniformly from the available ones


class Source(ABC):
    """Episode k is a function of the seed, k and the policy alone."""

    blank: Dataset  # with no episodes
    stride: int = 1  # episodes to play between looks at the clock

    @abstractmethod
    def play(self, policy: Array, recorder: Recorder, stop: int) -> None:
        """Record episodes until there are `stop`. The recorder has room for them."""

    def close(self) -> None:  # noqa: B027  # most sources hold nothing
        pass


@inlined_kernel
def choose(policy: Array, available: Flags, h: int, s: int, u: float) -> int:
    """The action of a table [H,S] or [H,S,A], given a uniform draw `u`.

    In a state that the table lacks, any available action is as likely. A table's unavailable action yields to the
    first available one, and probabilities are scaled to sum to 1 over the available ones.
    """
    state, n_actions, total = np.uint64(s), available.shape[1], 0.0
    if s < policy.shape[1]:
        if policy.ndim == 2:
            a = policy[np.uint64(h), state]
            if a != ANY_ACTION:
                if available[state, np.uint32(a)]:
                    return a
                u = 0.0
        else:
            for a in range(n_actions):
                if available[state, a]:
                    total += policy[np.uint64(h), state, a]
    choice = 0  # the number of actions whose running total the draw has passed
    if policy.ndim == 3:  # noqa: SIM102  # Numba prunes only a bare test of ndim
        if total > 0:
            running = 0.0
            for a in range(n_actions - 1):
                if available[state, a]:
                    running += policy[np.uint64(h), state, a]
                choice += running <= u * total
            return choice
    count = 0
    for a in range(n_actions):
        count += available[state, a]
    left = int(u * count)
    if count == n_actions:
        return left
    for a in range(n_actions - 1):
        left -= available[state, a]
        choice += left >= 0
    return choice
