"""Exploring a system that cannot be called: the next policy goes out, and its episodes come back.

The same loop runs as for a simulator. Its source hands over the episodes that came back, and when there are none left
it stops the loop at the policy that it was asked to play. So the state is a function of the seed and the episodes.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from scoutrl.api.runs.earlier import as_dataset, inherit, joined, seeded_recorder
from scoutrl.api.runs.handed import Deployment, Handed, NothingHanded, chances_of, from_steps
from scoutrl.api.runs.sources import describe, digest, explorer_from, fingerprints
from scoutrl.core.arrays import Flags
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import Labels
from scoutrl.core.space import Space
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.audit import without_false_ranges
from scoutrl.exploration.explorer import Explorer, SerialExplorer
from scoutrl.exploration.history import History
from scoutrl.exploration.loop import Loop

FAITHFUL = "Every episode was handed back, once and in order, and nothing unrecorded chose its actions."
_LEAST_REPEAT = 100  # steps: a shorter batch may recur by chance


class Live:
    """Call `propose`, deploy its policy, and `add` the episodes: as many or as few as you have.

    Args:
        actions: their labels, or their number.
        rewards: names of the rewards that come with each step, or {name: (low, high)}.
        available: gives the actions that a state allows; by default all.
        out: the run is saved here at each `add`, and continued if it is there already.
        The others are as for `explore`. `episodes` is only for a method that needs its budget in advance.
    """

    def __init__(
        self,
        actions: int | Iterable[Any],
        horizon: int,
        *,
        rewards: Sequence[str] | Mapping[str, tuple[float, float] | None] = (),
        available: Callable[[Any], Iterable[Any]] | None = None,
        method: str | Explorer = "scout",
        tasks: Tasks | None = None,
        episodes: int | None = None,
        n_states: int | None = None,
        seed: int | None = None,
        start_from: Dataset | str | PathLike[str] | None = None,
        out: str | PathLike[str] | None = None,
    ) -> None:
        labels, explorer = Labels(actions, "action"), explorer_from(method, tasks)
        self._available, self._out = available, out
        self._earlier = None if start_from is None else as_dataset(start_from)
        declared = None if n_states is None else whole_number("n_states", n_states)
        no_states = np.ones((0, whole_number("the number of actions", len(labels))), dtype=bool)
        space = Space(Labels([]), labels, no_states, whole_number("horizon", horizon), declared)
        ranges = dict(rewards) if isinstance(rewards, Mapping) else dict.fromkeys(np.atleast_1d(rewards).tolist())
        settings: dict[str, Any] = {
            "environment": f"a live system with actions {list(labels)} and rewards {list(ranges)}"
        }
        settings |= fingerprints(explorer, episodes, tasks, self._earlier) | {"horizon": horizon, "n_states": declared}
        stored = None
        if out is not None:
            with self._file() as file:
                file.require_same(settings | ({} if seed is None else {"seed": seed}))
                stored = file.stored
        if seed is None:
            seed = secrets.randbits(32) if stored is None else stored.origin["seed"]
        origin = {"source": "live", **settings, "seed": whole_number("seed", seed, 0), "batches": []}
        blank = Dataset(
            space,
            Episodes.empty(0, 0, len(ranges)),
            ranges,
            missing_at_random=True,
            assumptions=(FAITHFUL,),
            origin=origin,
        )
        self._recorder = recorder = seeded_recorder(blank, self._earlier, "")
        for state, mask in enumerate(self._masks(recorder.space().states)):
            recorder.see_mask(state, mask)
        self._source = Handed(recorder.blank, self._masks)
        self._loop = Loop(self._source, explorer, History(recorder, seed, episodes, tasks))
        if stored is not None:
            self._take(stored, recorder.size)
            origin["batches"] += stored.origin["batches"]
        elif out is not None:
            with self._file() as file:
                file.save(self.data, time.monotonic())
        self._on_disk = recorder.size

    @property
    def data(self) -> Dataset:
        data = without_false_ranges(self._recorder.data())
        data = replace(data, origin=deepcopy(data.origin) | self._loop.explorer.notes())
        return data if self._earlier is None else joined(data, self._earlier)

    def propose(self) -> Deployment | None:
        """The same until episodes are added. None once the method stops by its own rule."""
        try:
            next(self._loop.advance(self._recorder.size + self._source.stride), None)
        except NothingHanded as asked:
            space = self._recorder.space()
            table = chances_of(asked.policy, space)
            return Deployment(space, table, episodes=asked.episodes, mask_of=lambda state: self._masks([state])[0])
        return None

    def add(self, episodes: Dataset | Iterable[Iterable[Sequence[Any]]]) -> None:
        """A `Dataset` from `read_logs`, or episodes as lists of (state, action, next_state, terminated, *rewards).

        Episodes that are refused leave the run as it was.
        """
        new = episodes if isinstance(episodes, Dataset) else from_steps(episodes, self._recorder.blank)
        self._check(new)
        batches = self._recorder.blank.origin["batches"]
        if new.transitions >= _LEAST_REPEAT:
            for size in {size for size, _ in batches if size <= new.episodes}:
                if (size, _content(new.head(size))) in batches:
                    raise ScoutError(f"the first {size:,} of these episodes were added before: add only new ones")
        with self._file() as file:
            if file and (file.stored and file.stored.episodes) != self._on_disk:
                raise ScoutError(f"{self._out} was changed by another program: open it again with Live")
            self._take(new, 0)
            if new.transitions >= _LEAST_REPEAT:
                batches.append((new.episodes, _content(new)))
            if file:
                try:
                    file.save(self.data, time.monotonic())
                except ScoutError as error:
                    raise ScoutError(f"{error}. The episodes were added, and are in `data`") from error
                self._on_disk = self._recorder.size

    def _check(self, new: Dataset) -> None:
        """Kernels check no bounds."""
        blank, record, explorer = self._recorder.blank, new.record, self._loop.explorer
        if not new.has_episodes:
            raise ScoutError("these steps are not in episodes: name the episode column when reading them")
        if (longest := np.diff(record.offsets).max(initial=0)) > blank.horizon:
            raise ScoutError(f"an episode has {longest:,} steps, and the horizon is {blank.horizon:,}")
        if absent := [name for name in blank.reward_ranges if name not in new.reward_ranges]:
            raise ScoutError(f"the episodes have no reward named {absent[0]!r}")
        own = np.array([blank.actions.find(action) for action in new.actions])[record.action]
        if (own < 0).any():
            blank.actions.index(new.actions[record.action[own.argmin()]])
        if (barred := np.flatnonzero(~self._masks(new.states)[record.state, own])).size:
            state, action = new.states[record.state[barred[0]]], new.actions[record.action[barred[0]]]
            raise ScoutError(f"action {action!r} was taken in state {state!r}, where it is not available")
        if isinstance(explorer, SerialExplorer):
            if (record.next_state == MISSING).any():
                raise ScoutError(f"{describe(explorer)} needs every step's next state")
            if len({*self._recorder.indices, *new.states}) > (most := explorer.tables.policy.shape[1]):
                raise ScoutError(f"there are more than the {most:,} states declared: raise n_states=")

    def _take(self, new: Dataset, first: int) -> None:
        recorder = self._recorder
        stop = recorder.size + new.episodes - first
        self._source.receive(new, first)
        for _ in self._loop.advance(stop):
            pass
        self._source.hand_over(recorder, stop)  # the rest, if the method has stopped
        recorder.blank = inherit(recorder.blank, new)

    def _masks(self, states: Iterable[Any]) -> Flags:
        actions, labels = self._recorder.blank.actions, list(states)
        masks = np.full((len(labels), len(actions)), self._available is None)
        for mask, label in zip(masks, labels, strict=True) if self._available else ():
            listed = [actions.index(action) for action in self._available(label)]  # type: ignore[misc]
            mask[listed or slice(None)] = True  # none are listed where episodes end
        return masks

    def _file(self) -> Any:
        from scoutrl.io.runfile import RunFile

        return nullcontext() if self._out is None else closing(RunFile(self._out, resume=True))


def _content(data: Dataset) -> str:
    """The same for the same steps, however their labels are numbered."""
    record = data.record
    states = np.array([repr(label) for label in [*data.states, None]])
    actions = np.array([repr(label) for label in data.actions])
    text = "|".join([*states[record.state], *actions[record.action], *states[record.next_state]])
    return digest(text.encode(), record.offsets, record.rewards)
