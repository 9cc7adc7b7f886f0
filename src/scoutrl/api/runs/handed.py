"""What passes between a live system and the episode loop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from scoutrl.core.arrays import Array, Flags, Floats, as_floats
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import as_label
from scoutrl.core.policy import Policy
from scoutrl.core.recorder import Recorder
from scoutrl.core.space import Space
from scoutrl.envs.source import Source


@dataclass(eq=False, repr=False, kw_only=True)
class Deployment(Policy):
    """A policy to run for about `episodes` episodes. In a state that it does not list, it draws an available action."""

    episodes: int
    mask_of: Callable[[Any], Flags]

    def _chances(self, state: Any, step: int) -> Floats:
        if self._locate(state, step) >= 0:
            return super()._chances(state, step)
        allowed = self.mask_of(as_label(state))
        return allowed / allowed.sum()

    def export(self, path: str | PathLike[str]) -> None:
        from scoutrl.io.export import write_policies

        write_policies({"explore": self}, path)


class NothingHanded(Exception):
    def __init__(self, policy: Array, episodes: int) -> None:
        self.policy, self.episodes = policy, episodes


class Handed(Source):
    """Gives the episodes that it has received. Asked for more, it raises `NothingHanded`."""

    def __init__(self, blank: Dataset, masks_of: Callable[[Iterable[Any]], Flags]) -> None:
        self.blank, self.stride, self._masks_of = blank, max(1, 2**20 // blank.horizon), masks_of
        self.receive(blank, 0)

    def receive(self, data: Dataset, first: int) -> None:
        self._data, self._next = replace(data, space=replace(data.space, available=self._masks_of(data.states))), first

    def play(self, policy: Array, recorder: Recorder, stop: int) -> None:
        if self._next == self._data.episodes:
            raise NothingHanded(policy, stop - recorder.size)
        self.hand_over(recorder, stop)

    def hand_over(self, recorder: Recorder, stop: int) -> None:
        first, self._next = self._next, self._next + stop - recorder.size
        recorder.extend(self._data, first, self._next)


def from_steps(episodes: Iterable[Iterable[Sequence[Any]]], blank: Dataset) -> Dataset:
    """From episodes whose steps are (state, action, next_state, terminated, *rewards)."""
    names, recorder = list(blank.reward_ranges), Recorder(replace(blank, start=None))
    form = f"({', '.join(['state', 'action', 'next_state', 'terminated', *names])})"
    if isinstance(episodes, str | PathLike) or hasattr(episodes, "columns"):
        raise ScoutError("read a table of episodes with read_logs, and add the result")
    moves: list[tuple[int, int, int, bool]] = []
    rewards, offsets = [], [0]
    for k, episode in enumerate(episodes):
        for h, step in enumerate(episode):
            if not isinstance(step, tuple | list) or len(step) != 4 + len(names) or step[3] not in (True, False):
                raise ScoutError(f"add takes a list of episodes, each a list of {form}; episode {k} has {step!r}")
            state, arrival = recorder.index_of(as_label(step[0])), recorder.index_of(as_label(step[2]))
            if h and moves[-1][2:] != (state, False):
                raise ScoutError(f"step {h} of episode {k} does not continue from the step before it")
            moves.append((state, blank.actions.index(step[1]), arrival, bool(step[3])))
            rewards.append(step[4:])
        if len(moves) == offsets[-1]:
            raise ScoutError(f"episode {k} has no steps")
        offsets.append(len(moves))
    paid = as_floats("rewards", rewards).reshape(len(moves), len(names))
    if not np.isfinite(paid).all():
        raise ScoutError(f"rewards must be finite numbers, not {paid[~np.isfinite(paid)][0]}")
    *indices, terminated = np.array(moves, np.int32).reshape(-1, 4).T
    return replace(recorder.data(), record=Episodes._make([np.array(offsets), *indices, terminated > 0, paid]))


def chances_of(policy: Array, space: Space) -> Floats:
    """[H, S, A], as `choose` reads a proposal."""
    n_states, n_actions = space.available.shape
    listed, chances = policy[:, :n_states], np.zeros((space.horizon, n_states, n_actions))
    if policy.ndim == 3:
        chances[:, : listed.shape[1]] = listed[:, :, :n_actions]
    else:
        available, states = space.available[: listed.shape[1]], np.arange(listed.shape[1])
        chosen = np.where((listed < 0) | available[states, listed], listed, available.argmax(axis=1))
        chances[:, : listed.shape[1]] = chosen[:, :, None] == np.arange(n_actions)
    chances *= space.available
    chances = np.where(chances.any(axis=2, keepdims=True), chances, space.available)
    return chances / chances.sum(axis=2, keepdims=True)
