"""A uniform mixture of deterministic policies, kept as the first one and the changes that follow."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.errors import ScoutError
from scoutrl.core.policy import Policy
from scoutrl.core.space import InSpace, Space


class Changes(NamedTuple):
    """From `member[i]` on, the policies take `action[i]` in cell `cell[i]` = step * S + state. Sorted by member."""

    member: Ints
    cell: Ints
    action: Ints


class Mixture(InSpace):
    """One of `size` members is drawn per episode. `find_changes` is called when they are first needed."""

    def __init__(
        self, space: Space, size: int, first: Ints, find_changes: Callable[[], Changes], seen: Flags | None = None
    ) -> None:
        self.space, self.size, self.first, self.seen = space, size, first, seen
        self._find_changes = find_changes

    @cached_property
    def changes(self) -> Changes:
        return self._find_changes()

    def member(self, k: int) -> Policy:
        """The k-th policy, from 0; -1 is the last."""
        if not -self.size <= k < self.size:
            raise ScoutError(f"the mixture has members 0 to {self.size - 1}, not {k}")
        stop = np.searchsorted(self.changes.member, k % self.size, side="right")
        cells, latest = np.unique(self.changes.cell[:stop][::-1], return_index=True)
        table = self.first.copy()
        table.flat[cells] = self.changes.action[:stop][::-1][latest]
        return Policy(self.space, table, self.seen)

    def episode(self, seed: int | None = None) -> Policy:
        """The member to follow for one episode."""
        return self.member(int(np.random.default_rng(seed).integers(self.size)))

    def act(self, state: Any, step: int) -> NoReturn:
        raise ScoutError("a mixture follows one member for a whole episode: call policy.episode(seed).act(...)")

    def __repr__(self) -> str:
        return f"Mixture({self.size:,} policies, {self.n_states:,} states, horizon {self.horizon})"
