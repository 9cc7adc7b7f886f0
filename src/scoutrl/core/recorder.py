"""A data set while it is being collected: episodes are appended, and states listed on first sight."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np

from scoutrl.core.arrays import Flags
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import require_memory
from scoutrl.core.labels import Labels
from scoutrl.core.space import Space

VARYING_MASK = "The action mask varies within state"


class Recorder:
    """A source writes an episode into `tape`, then raises `size`, so an interrupt leaves whole episodes only."""

    def __init__(self, blank: Dataset) -> None:
        self.blank = blank  # everything but the episodes
        self.size = 0
        self.tape = Episodes.empty(0, 0, len(blank.reward_ranges))
        self.available: Flags = blank.space.available.copy()  # may have spare rows at the end
        self.objections: list[str] = []
        self._masks: dict[int, bytes] = {}
        self._states = blank.states
        self._found: list[Hashable] = []  # states that `_states` does not list yet

    @cached_property
    def indices(self) -> dict[Hashable, int]:
        return {label: i for i, label in enumerate(self._states)}

    @property
    def n_states(self) -> int:
        return len(self._states) + len(self._found)

    def index_of(self, label: Hashable) -> int:
        if (index := self.indices.get(label)) is None:
            index = self.indices[label] = self.n_states
            if index == len(self.available):
                self.available = np.pad(self.available, ((0, index + 1), (0, 0)), constant_values=True)
            self._found.append(label)
        return index

    def see_mask(self, state: int, mask: Flags) -> None:
        """The first mask seen in a state stands. Another one shows that the state is not Markov."""
        if state not in self._masks:
            self._masks[state], self.available[state] = mask.tobytes(), mask
        elif self._masks[state] != mask.tobytes() and not self.objections:
            label = self.space().states[state]
            self.objections.append(f"{VARYING_MASK} {label!r}: add what it depends on to the state, with state=.")

    def extend(self, data: Dataset, first: int, stop: int, masks: bool = True) -> None:
        """Append episodes `first` to `stop` - 1 of `data`, by label. Its rewards go by name; one that it lacks is 0."""
        part = data.record.part(first, stop)
        walk = np.column_stack([part.state, part.next_state]).ravel()
        distinct, first_sight, inverse = np.unique(walk, return_index=True, return_inverse=True)
        taken, actions = np.flatnonzero(np.bincount(part.action)), np.zeros(data.n_actions, np.int32)
        actions[taken] = [self.blank.actions.index(data.actions[a]) for a in taken]
        own = np.full(len(distinct), MISSING)
        for i in np.argsort(first_sight).tolist():
            if distinct[i] != MISSING:
                own[i] = self.index_of(data.states[distinct[i]])
        if masks:
            entered = np.unique(np.append(inverse[::2], inverse[1::2][~part.terminated & (part.next_state != MISSING)]))
            for state, mask in zip(own[entered].tolist(), data.space.available[distinct[entered]], strict=True):
                self.see_mask(state, mask)

        self.reserve(part.size, len(part.state))
        tape, begin, names = self.tape, self.tape.offsets[self.size], list(data.reward_ranges)
        span = slice(begin, begin + len(part.state))
        tape.state[span], tape.next_state[span] = own[inverse[::2]], own[inverse[1::2]]
        tape.action[span], tape.terminated[span] = actions[part.action], part.terminated
        for column, name in enumerate(self.blank.reward_ranges):
            tape.rewards[span, column] = part.rewards[:, names.index(name)] if name in names else 0
        tape.offsets[self.size : self.size + part.size + 1] = begin + part.offsets
        self.size += part.size

    def drop_unfinished(self) -> None:
        """Forget the states that only an unfinished episode met."""
        if self.n_states == self.blank.n_states:
            return
        record, labels = self._record(), self.space().states
        kept = max(self.blank.n_states, record.state.max(initial=-1) + 1, record.next_state.max(initial=-1) + 1)
        if kept < len(labels):
            self._states, self.available[kept:] = Labels(labels[:kept]), True
            self._masks = {state: mask for state, mask in self._masks.items() if state < kept}
            del self.indices

    def reserve(self, episodes: int, steps: int | None = None) -> None:
        """Make room for this many more episodes, by default of full length. Pages never written cost nothing."""
        old, used = self.tape, int(self.tape.offsets[self.size])
        n_episodes, n_steps = self.size + episodes, used + (episodes * self.blank.horizon if steps is None else steps)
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
        objections = (*self.blank.objections, *self.objections)
        start = None if self.blank.start is None else np.pad(self.blank.start, (0, self.n_states - self.blank.n_states))
        return replace(self.blank, space=self.space(), record=self._record(), start=start, objections=objections)

    def _record(self) -> Episodes:
        offsets = self.tape.offsets[: self.size + 1]
        return Episodes._make([offsets, *(column[: offsets[-1]] for column in self.tape[1:])])
