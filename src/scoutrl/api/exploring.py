"""`explore`: run a method on a source until a budget ends or a certificate is reached."""

import logging
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from scoutrl import __version__
from scoutrl.api.runs.earlier import as_dataset, joined, seeded_recorder
from scoutrl.api.runs.resuming import catch_up
from scoutrl.api.runs.run import Limits, Progress, Run
from scoutrl.api.runs.sources import describe, explorer_from, fingerprints, open_source
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.progress import Bar
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.reach import ReachTasks
from scoutrl.envs.audit import audited
from scoutrl.envs.simulator import Simulator
from scoutrl.exploration.explorer import Explorer, SerialExplorer
from scoutrl.exploration.history import History
from scoutrl.exploration.loop import Loop

_log = logging.getLogger("scoutrl")
_is_attended = ContextVar("is_attended", default=True)


class ExplorationError(ScoutError):
    """A run could not go on. `data` holds the episodes that it finished."""

    data: Dataset


def explore(
    source: Any,
    *,
    episodes: int | None = None,
    epsilon: float | None = None,
    tasks: Tasks | None = None,
    horizon: int | None = None,
    method: str | Explorer = "scout",
    delta: float = 0.05,
    seed: int | None = None,
    max_time: float | None = None,
    state: Callable[..., Any] | None = None,
    n_states: int | None = None,
    env_args: Mapping[str, Any] | None = None,
    workers: int = 1,
    scheduler: Any = None,
    start_from: Dataset | str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: bool | Callable[[Progress], object] = True,
) -> Dataset:
    """Collect episodes without rewards to steer them. Ctrl-C returns those that are finished.

    Args:
        source: an `MDP`, a Gymnasium environment, its id, or a function that makes one from `env_args`.
        episodes, epsilon, max_time: stop at the first of so many new episodes, a gap bound this small for `tasks`
            (with none, for every reward in [0, 1]) at confidence 1 - `delta`, or so many seconds.
        tasks: known in advance. With up to five, or with `epsilon`, the default method samples where their bounds are
            widest; `method=explorers.Scout()` explores blind all the same.
        horizon: the number of actions in an episode; by default the environment's time limit.
        method: an explorer, or its name.
        state: gives the state's label from (observation) or (observation, env).
        n_states: a bound on the number of states, where the observation space does not list them.
        workers, scheduler: play a simulator's episodes in so many processes, or on a Dask cluster.
        start_from: an earlier run or logs, whose episodes come first in the result.
        out, resume: save the run in this file as it goes, and continue the run that is there.
        progress: whether to show a bar on a terminal, or a function that is given each `Progress`.
    """
    limits = Limits(episodes, epsilon, delta, max_time)
    if resume and out is None:
        raise ScoutError("to resume a run, give its file as out")
    explorer = explorer_from(method, tasks, epsilon, limits.delta)
    earlier = None if start_from is None else as_dataset(start_from)
    with ExitStack() as stack:
        file = None
        if out is not None:
            from scoutrl.io.runfile import RunFile

            file = stack.enter_context(closing(RunFile(out, resume)))
        if seed is None:
            seed = (file.stored.origin if file and file.stored else {}).get("seed", secrets.randbits(32))
        seed = whole_number("seed", seed, 0)
        opening = (source, seed, horizon, state, n_states, env_args)
        player, settings = open_source(stack, *opening)
        settings |= {"horizon": player.blank.horizon, "seed": seed}
        settings |= fingerprints(explorer, limits.episodes, tasks, earlier)
        if file is not None:
            file.require_same(settings)
        if isinstance(tasks, ReachTasks):  # a mistyped state is refused before any episode is spent
            tasks.indices(player.blank.space, np.arange(len(tasks)))
        name = describe(source) if callable(source) or isinstance(source, str) else settings["environment"]
        blank = replace(player.blank, origin={"source": name, **settings, "scoutrl": __version__})
        recorder = seeded_recorder(blank, earlier, settings["environment"])
        first = recorder.size
        recorder.reserve(min(limits.episodes or 1, 2**25 // blank.horizon))
        history = History(recorder, seed, limits.episodes, tasks, getattr(player, "space_size", None))
        loop = Loop(player, explorer, history)
        if file is not None:
            catch_up(loop, file)

        def finish(data: Dataset) -> Dataset:
            data = data if isinstance(player, Simulator) else audited(data, blank.space.declared_states, first)
            return data if earlier is None else joined(data, earlier)

        run = Run(loop, limits, first, finish, file, _listener(stack, progress))
        if whole_number("workers", workers) > 1 or scheduler is not None:
            _use_workers(stack, run, workers, scheduler, partial(_player, *opening))
        return _complete(run, out, paced=loop.source is player)


@contextmanager
def unattended() -> Iterator[None]:
    """For runs inside a larger job: they show no bar, and Ctrl-C ends the job instead of shortening a run."""
    token = _is_attended.set(False)
    try:
        yield
    finally:
        _is_attended.reset(token)


def _listener(stack: ExitStack, progress: Any) -> Callable[[Progress], object] | None:
    if callable(progress):
        return progress
    if not (progress and _is_attended.get()):
        return None
    bar = stack.enter_context(closing(Bar()))
    return lambda status: bar.show(str(status), status.share)


def _player(*opening: Any) -> Any:
    return open_source(ExitStack(), *opening)[0]


def _use_workers(stack: ExitStack, run: Run, workers: int, scheduler: Any, remake: Callable[[], Any]) -> None:
    player: Any = run.loop.source
    if isinstance(player, Simulator):
        _log.warning("scoutrl: a known model is simulated faster here than on workers, so none are used")
    elif isinstance(run.loop.explorer, SerialExplorer):
        _log.warning("scoutrl: this method changes its policy after every episode, so it uses no workers")
    else:
        from scoutrl.core.executors import open_workers
        from scoutrl.envs.gym.pool import Pool

        own = range(run.first, run.first + (run.limits.episodes or 2**31))
        run.loop.source = Pool(stack.enter_context(open_workers(workers, scheduler)), player, remake, own, run.tick)


def _complete(run: Run, out: Any, paced: bool) -> Dataset:
    """However the run ends, its finished episodes are saved and handed over."""
    try:
        return run.save(run.go(paced))
    except BaseException as error:
        is_interrupt = _is_interrupt(error)
        stopped, kept = "interrupted" if is_interrupt else "failed", f"are saved in {out}" if out else "are kept"
        run.recorder.drop_unfinished()
        try:
            data = run.save(stopped)
        except ScoutError as unsaved:
            error, is_interrupt = unsaved if is_interrupt else error, False
            data, kept = run.data(stopped), f"are kept, and {out} holds those of its last save, if any"
        if is_interrupt and _is_attended.get():
            _log.warning(f"scoutrl: interrupted; {data.episodes:,} episodes {kept}")
            return data
        if is_interrupt:
            raise KeyboardInterrupt from None
        if data.episodes == run.first or not _is_attended.get():
            raise error from error.__cause__
        failure: Any = error  # a fault in an explorer or a callback stays what it is
        if isinstance(error, ScoutError):
            failure = ExplorationError(f"{str(error).rstrip('.')}. {data.episodes:,} finished episodes {kept}")
        failure.data = data
        failure.add_note("The finished episodes are this error's `data`.")
        raise failure from error.__cause__


def _is_interrupt(error: BaseException | None) -> bool:
    """Compiled code can hand Ctrl-C on as the cause of another error."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__cause__))
