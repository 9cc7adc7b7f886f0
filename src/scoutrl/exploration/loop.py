"""The episode loop that every method shares."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from scoutrl.core.arrays import Array, Flags
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.jit import inlined_kernel, specialize
from scoutrl.envs.simulator import ENDED, Dice, Simulator, begin_episode, play_step
from scoutrl.envs.source import ANY_ACTION, Source
from scoutrl.exploration.explorer import Explorer, Proposal, SerialExplorer
from scoutrl.exploration.history import History


class Loop:
    """A run can be advanced by any amounts: the episodes do not depend on where it pauses."""

    def __init__(self, source: Source, explorer: Explorer, history: History) -> None:
        self.source, self.explorer, self.history = source, explorer, history
        self.finished = False  # the explorer has stopped by its own rule
        self._policy: Array = np.empty(0)
        self._batch = range(0)
        explorer.begin(history)

    def advance(self, stop: int) -> Iterator[None]:
        """Run until there are `stop` episodes, and yield after each of the source's strides."""
        recorder = self.history.recorder
        while recorder.size < stop and not self.finished:
            end = min(stop, recorder.size + self.source.stride)
            recorder.reserve(end - recorder.size)
            if isinstance(self.explorer, SerialExplorer):
                self._run_serially(self.explorer, end)
            else:
                self._run_batches(end)
            yield

    def _run_batches(self, stop: int) -> None:
        recorder = self.history.recorder
        while recorder.size < stop:
            if recorder.size >= self._batch.stop:
                if (proposal := self.explorer.propose(self.history)) is None:
                    self.finished = True
                    return
                if not isinstance(proposal, Proposal):
                    raise ScoutError(f"propose must return a Proposal or None, not {type(proposal).__name__}")
                self._policy = checked_policy(proposal.policy, self.history)
                self._batch = range(recorder.size, recorder.size + whole_number("a proposal's episodes", proposal[1]))
            self.source.play(self._policy, recorder, min(stop, self._batch.stop))
            if recorder.size == self._batch.stop:
                self.explorer.update(recorder.tape.part(self._batch.start, recorder.size))

    def _run_serially(self, explorer: SerialExplorer, stop: int) -> None:
        recorder, learn = self.history.recorder, type(explorer).learn
        while recorder.size < stop and not explorer.stopped:
            tables = explorer.tables
            if isinstance(self.source, Simulator):
                fused = _fused(learn, type(explorer).learn_step)
                recorder.size, paused = fused(self.source.dice, tables, recorder.tape, recorder.size, stop)
            else:
                self.source.play(tables.policy, recorder, recorder.size + 1)
                if recorder.n_states > (most := tables.policy.shape[1]):
                    raise ScoutError(f"there are more than the {most:,} states declared: raise n_states=")
                paused = learn(tables, recorder.available, recorder.tape, recorder.size - 1)
            explorer.stopped = paused and not explorer.resume(self.history)
        self.finished = explorer.stopped


def checked_policy(policy: Any, history: History) -> Array:
    """Kernels check no bounds, so a proposal is checked here."""
    table, horizon, n_actions = np.asarray(policy), history.horizon, history.n_actions
    if table.ndim == 2 and len(table) == horizon and table.dtype.kind in "iu":
        if table.size and not ANY_ACTION <= table.min() <= table.max() < n_actions:
            raise ScoutError(f"a proposal's actions must lie in -1..{n_actions - 1}, not {table.min()}..{table.max()}")
        return np.ascontiguousarray(table, np.int32)
    if (
        table.ndim == 3
        and table.shape[::2] == (horizon, n_actions)
        and 0 <= table.min(initial=0) <= table.sum() < np.inf
    ):
        return np.ascontiguousarray(table, np.float64)
    raise ScoutError(
        f"a proposal holds integer actions [{horizon}, S] or probabilities [{horizon}, S, {n_actions}]; "
        f"this one is {table.dtype} of shape {table.shape}"
    )


learn: Any = None  # a method's kernels, bound by `_fused`
learn_step: Any = None


def _simulate_and_learn(dice: Dice, tables: Any, tape: Episodes, first: int, stop: int) -> tuple[int, bool]:
    for k in range(first, stop):
        (key, s), begin = begin_episode(dice, k), tape.offsets[k]
        for h in range(dice.horizon):
            s = play_step(dice, tables.policy, tape, key, h, s, begin + h)
            learn_step(tables, dice.available, tape, h, begin + h)
            if s == ENDED:
                break
        tape.offsets[k + 1] = begin + h + 1
        if learn(tables, dice.available, tape, k):
            return k + 1, True
    return stop, False


@inlined_kernel
def _no_step(tables: Any, available: Flags, tape: Episodes, h: int, entry: int) -> None:
    pass


@inlined_kernel
def _no_episode(tables: Any, available: Flags, tape: Episodes, k: int) -> bool:
    return False


@cache
def _fused(on_episode: Any, on_step: Any) -> Any:
    """Learning from one step while the next is drawn fills the time in which the draw waits for memory."""
    if on_step is None:
        return specialize(_simulate_and_learn, learn=on_episode, learn_step=_no_step)
    return specialize(_simulate_and_learn, learn=_no_episode, learn_step=on_step)
