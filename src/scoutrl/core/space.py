"""What a model, a data set and a policy share: states, actions and a horizon."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags
from scoutrl.core.labels import Labels


class Layout(NamedTuple):
    """A grid world's map. The state labelled i is the i-th cell, in reading order, that is not a wall (`#`)."""

    picture: tuple[str, ...]
    moves: tuple[tuple[int, int], ...]  # each action's (down, right)


@dataclass(frozen=True, eq=False)
class Space:
    states: Labels
    actions: Labels
    available: Flags  # [S, A]: the actions that a policy may take and is compared against; at least one per state
    horizon: int
    declared_states: int | None = None  # a bound on the number of states, known before any data
    layout: Layout | None = None

    @property
    def complete(self) -> bool:
        """Whether every state that exists is listed."""
        return self.declared_states == len(self.states)

    def matches(self, other: "Space") -> bool:
        """Whether a policy's table means the same in both."""
        return self is other or (
            (self.horizon, self.states, self.actions) == (other.horizon, other.states, other.actions)
            and np.array_equal(self.available, other.available)
        )


class InSpace:
    space: Space

    @property
    def states(self) -> Labels:
        return self.space.states

    @property
    def actions(self) -> Labels:
        return self.space.actions

    @property
    def horizon(self) -> int:
        return self.space.horizon

    @property
    def n_states(self) -> int:
        return len(self.space.states)

    @property
    def n_actions(self) -> int:
        return len(self.space.actions)
