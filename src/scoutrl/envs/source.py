"""What the episode loop needs from a source, and how any source reads a policy table."""

from abc import ABC, abstractmethod

import numpy as np

from scoutrl.core.arrays import Array, Flags
from scoutrl.core.dataset import Dataset
from scoutrl.core.jit import kernel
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


@kernel
def choose(policy: Array, available: Flags, h: int, s: int, u: float) -> int:
    """The action of a table [H,S] or [H,S,A], given a uniform draw `u`.

    In a state that the table lacks, any available action is as likely. A table's unavailable action yields to the
    first available one, and probabilities are scaled to sum to 1 over the available ones.
    """
    n_actions, total = available.shape[1], 0.0
    if s < policy.shape[1]:
        if policy.ndim == 2:
            a = policy[np.uint64(h), np.uint64(s)]
            if a != ANY_ACTION:
                if available[np.uint64(s), np.uint64(a)]:
                    return a
                u = 0.0
        else:
            for a in range(n_actions):
                total += policy[h, s, a] * available[s, a]
    weighted = total > 0
    if not weighted:
        for a in range(n_actions):
            total += available[s, a]
    left, choice = u * total, 0
    for a in range(n_actions):
        weight = 1.0 * available[s, a]
        if policy.ndim == 3:  # noqa: SIM102  # Numba prunes only a bare test of ndim
            if weighted:
                weight *= policy[h, s, a]
        choice = a if weight > 0 and left >= 0 else choice
        left -= weight
    return choice
