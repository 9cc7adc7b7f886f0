"""A data set while it is being collected: episodes are appended, and states listed on first sight."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np

from scoutrl.core.arrays import Flags
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import require_memory
from scoutrl.core.labels import Labels
from scoutrl.core.space import Space


class Recorder:
    """A source writes an episode into `tape`, then raises `size`, so an interrupt leaves whole episodes only."""

    def __init__(self, blank: Dataset) -> None:
        self.blank = blank  # everything but the episodes
        self.size = 0
        self.tape = Episodes.empty(0, 0, len(blank.reward_ranges))
        self.available: Flags = blank.space.available.copy()  # may have spare rows at the end
        self.objections: list[str] = []
        self._states = blank.states
        self._found: list[Hashable] = []  # states that `_states` does not list yet

    @cached_property
    def indices(self) -> dict[Hashable, int]:
        return {label: i for i, label in enumerate(self._states)}

    @property
    def n_states(self) -> int:
        return len(self._states) + len(self._found)

    def add_state(self, label: Hashable) -> int:
        index = self.indices[label] = self.n_states
        if index == len(self.available):
            self.available = np.vstack([self.available, np.ones((index + 1, self.blank.n_actions), dtype=bool)])
        self._found.append(label)
        return index

    def reserve(self, episodes: int) -> None:
        """Make room for this many more episodes of full length. Pages that are never written cost nothing."""
        old, used = self.tape, int(self.tape.offsets[self.size])
        n_episodes, n_steps = self.size + episodes, used + episodes * self.blank.horizon
        if n_episodes <= old.size and n_steps <= len(old.state):
            return
        n_rewards = old.rewards.shape[1]
        require_memory(3.0 * n_steps * (13 + 8 * n_rewards), f"recording {n_steps:,} steps", "explore for less long")
        new = Episodes.empty(max(n_episodes, 2 * self.size), max(n_steps, 2 * used), n_rewards)
        new.offsets[: self.size + 1] = old.offsets[: self.size + 1]
        for target, source in zip(new[1:], old[1:], strict=True):
            target[:used] = source[:used]
        self.tape = new

    def space(self) -> Space:
        if self._found:
            self._states, self._found = Labels([*self._states, *self._found]), []
        declared = self.blank.space.declared_states
        return replace(
            self.blank.space,
            states=self._states,
            available=self.available[: self.n_states].copy(),
            declared_states=declared if declared is not None and self.n_states <= declared else None,
        )

    def data(self) -> Dataset:
        offsets = self.tape.offsets[: self.size + 1]
        record = Episodes._make([offsets, *(column[: offsets[-1]] for column in self.tape[1:])])
        objections = (*self.blank.objections, *self.objections)
        return replace(self.blank, space=self.space(), record=record, objections=objections)
