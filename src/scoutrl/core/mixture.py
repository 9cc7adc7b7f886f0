"""A uniform mixture of deterministic policies, kept as the first one and the changes that follow."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.policy import Policy
from scoutrl.core.space import InSpace, Space


class Changes(NamedTuple):
    """From `member[i]` on, the policies take `action[i]` in cell `cell[i]` = step * S + state. Sorted by member."""

    member: Ints
    cell: Ints
    action: Ints


class Mixture(InSpace):
    """One of `size` members is drawn per episode. `find_changes` is called only when they are needed."""

    def __init__(
        self, space: Space, size: int, first: Ints, find_changes: Callable[[], Changes], seen: Flags | None = None
    ) -> None:
        self.space, self.size, self.first, self.seen = space, size, first, seen
        self.find_changes = find_changes

    @cached_property
    def changes(self) -> Changes:
        return self.find_changes()

    @cached_property
    def _timeline(self) -> tuple[Ints, Ints]:
        """Keys cell * size + member in ascending order, and the action that holds from each on."""
        keys = np.append(np.arange(self.first.size) * self.size, self.changes.cell * np.int64(self.size))
        keys[self.first.size :] += self.changes.member
        order = np.argsort(keys, kind="stable")
        return keys[order], np.append(self.first, self.changes.action).astype(self.first.dtype)[order]

    def member(self, k: int) -> Policy:
        """The k-th policy, from 0; -1 is the last."""
        if whole_number("a member's position", k, -self.size) >= self.size:
            raise ScoutError(f"the mixture has members 0 to {self.size - 1}, not {k}")
        keys, actions = self._timeline
        latest = np.searchsorted(keys, np.arange(self.first.size) * self.size + k % self.size, side="right") - 1
        return Policy(self.space, actions[latest].reshape(self.first.shape), self.seen)

    def episode(self, seed: int | None = None) -> Policy:
        """The member to follow for one episode."""
        return self.member(int(np.random.default_rng(seed).integers(self.size)))

    def act(self, state: Any, step: int) -> NoReturn:
        raise ScoutError("a mixture follows one member for a whole episode: call policy.episode(seed).act(...)")

    def __repr__(self) -> str:
        return f"Mixture({self.size:,} policies, {self.n_states:,} states, horizon {self.horizon})"
