"""A slow simulator's episodes on workers.

Episode k depends on the seed, k and the policy alone, so a batch is cut into spans that any worker may play, or play
again, and that are recorded in order. Each worker gets a copy of the simulator as it was made here, random maps and
all, and first shows that it repeats some recorded episodes.
"""

import pickle
import secrets
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Array
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.executors import Workers
from scoutrl.core.labels import Labels
from scoutrl.core.recorder import Recorder
from scoutrl.core.shipping import dumps
from scoutrl.envs.gym.player import GymPlayer
from scoutrl.envs.gym.seeding import draw_episode
from scoutrl.envs.gym.witness import first_difference
from scoutrl.envs.source import Source

_SPAN_SECONDS = 0.5
_WITNESS_STEPS = 64
_SMALL_POLICY = 2**16  # bytes: a larger one goes with a batch's first spans, and to a worker that asks for it
_worker = threading.local()


class _Setup(NamedTuple):
    player: bytes  # a player, or a function that makes one, pickled and compressed
    witness: Dataset  # the run's episodes from `first` on
    first: int


class _Order(NamedTuple):
    """A worker keeps the last `setup` and `policy` that it got. If it lacks one, it answers with that field's name."""

    run: str
    batch: int
    span: range
    states: Labels
    setup: _Setup | None
    policy: Array | None


class _Played(NamedTuple):
    data: Dataset  # the span's episodes, up to any that failed
    failure: str | None
    seconds: float


@dataclass
class _Job:
    order: _Order
    future: Future[_Played | str]


class Pool(Source):
    """`remake` makes another `player`, where this one cannot be copied.

    `own` numbers the run's own episodes. `tick` is called whenever some have been recorded.
    """

    def __init__(
        self, workers: Workers, player: GymPlayer, remake: Callable[[], GymPlayer], own: range, tick: Callable[[], None]
    ) -> None:
        self.blank, self.stride = player.blank, player.stride
        self._workers, self._player, self._own, self._tick = workers, player, own, tick
        try:
            copy = dumps(player)
        except ScoutError:
            copy = dumps(remake)
        self._copy = zlib.compress(copy, level=1)
        self._run, self._seconds = secrets.token_hex(8), np.inf  # per episode
        self._setup: _Setup | None = None
        self._began = self._sized = time.monotonic()
        self._size = workers.size
        self._starting = [workers.submit(_start) for _ in range(self._size)]

    def play(self, policy: Array, recorder: Recorder, stop: int) -> None:
        while self._setup is None and recorder.size < stop:
            self._lead_in(policy, recorder)
        for played in self._spans(policy, recorder, stop):
            if played is not None:
                self._record(played, recorder)
            self._tick()

    def _spans(self, policy: Array, recorder: Recorder, stop: int) -> Iterator[_Played | None]:
        """Each span in order, to be recorded before the next is asked for; None while waiting."""
        jobs: deque[_Job] = deque()
        sent = count()
        batch = unsent = recorder.size

        def send(span: range, asked: str = "") -> _Job:
            table = policy if asked or next(sent) < self._size or policy.nbytes < _SMALL_POLICY else None
            order = _Order(
                self._run, batch, span, recorder.space().states, self._setup if asked == "setup" else None, table
            )
            return _Job(order, self._workers.submit(_play, order))

        with _plain_failures():
            while recorder.size < stop:
                if time.monotonic() > self._sized + 5:  # a cluster may grow
                    self._size, self._sized = self._workers.size, time.monotonic()
                busy = 2 * self._size  # so that no worker waits for its next span
                for i, job in enumerate(list(jobs)):
                    if (
                        job.future.done()
                        and not job.future.exception()
                        and isinstance(asked := job.future.result(), str)
                    ):
                        jobs[i] = send(job.order.span, asked)
                if jobs and jobs[0].future.done() and isinstance(played := jobs[0].future.result(), _Played):
                    order = jobs.popleft().order
                    if len(order.states) < min(policy.shape[1], played.data.n_states, recorder.n_states):
                        jobs.appendleft(send(order.span))  # it read a new state's policy under another index than ours
                    else:
                        yield played
                    continue
                while unsent < stop and sum(not job.future.done() for job in jobs) < busy and len(jobs) < 16 * busy:
                    length = max(1, int(min(_SPAN_SECONDS / self._seconds, (stop - unsent) / (1.5 * self._size))))
                    jobs.append(send(range(unsent, unsent + length)))
                    unsent += length
                running = [job.future for job in jobs if not job.future.done()]
                if jobs[0].future in running and not wait(running, 0.5, FIRST_COMPLETED).done:
                    yield None

    def _lead_in(self, policy: Array, recorder: Recorder) -> None:
        """While the workers start, episodes are played here: the witnesses, and up to a twentieth of the budget."""
        record = recorder.data().record.part(self._own.start, recorder.size)
        is_starting = time.monotonic() < self._began + 5 and not any(future.done() for future in self._starting)
        if record.size < 2 or len(record.state) < _WITNESS_STEPS or (is_starting and record.size < len(self._own) / 20):
            self._player.play(policy, recorder, recorder.size + 1)
            self._tick()
        else:
            witness = record.part(0, max(2, int(np.searchsorted(record.offsets, _WITNESS_STEPS))))
            self._setup = _Setup(self._copy, replace(recorder.data(), record=witness), self._own.start)

    def _record(self, played: _Played, recorder: Recorder) -> None:
        recorder.objections = recorder.objections or list(played.data.objections)
        if played.data.episodes:
            recorder.extend(played.data, 0, played.data.episodes)
            latest = played.seconds / played.data.episodes
            self._seconds = latest if self._seconds == np.inf else 0.8 * self._seconds + 0.2 * latest
        if played.failure is not None:
            raise ScoutError(played.failure)


@contextmanager
def _plain_failures() -> Iterator[None]:
    try:
        yield
    except ScoutError:
        raise
    except BrokenExecutor as error:
        raise ScoutError("a worker died, as when the simulator crashes or memory runs out") from error
    except Exception as error:
        raise ScoutError(f"the workers failed: {type(error).__name__}: {error}") from error


def _start() -> None:
    """Has a worker load this module and its kernels, before there is anything to play."""
    draw_episode(np.uint64(0), 0, np.empty(0))


def _play(order: _Order) -> _Played | str:
    """On a worker."""
    run, batch, span, states, setup, policy = order
    if getattr(_worker, "run", None) != run:
        if setup is None:
            return "setup"
        _install(run, setup)
    if _worker.batch != batch:
        if policy is None:
            return "policy"
        _worker.batch, _worker.policy = batch, policy
    player, failure, began = _worker.player, None, time.perf_counter()
    available = np.ones((len(states), player.blank.n_actions), dtype=bool)
    recorder = Recorder(replace(player.blank, space=replace(player.blank.space, states=states, available=available)))
    recorder.reserve(len(span))
    try:
        player.play_episodes(_worker.policy, recorder, span)
    except ScoutError as error:
        failure = str(error)
    return _Played(recorder.data(), failure, time.perf_counter() - began)


def _install(run: str, setup: _Setup) -> None:
    if getattr(_worker, "run", None) is not None:
        _worker.run = None
        _worker.player.env.close()
    made = pickle.loads(zlib.decompress(setup.player))
    player = made if isinstance(made, GymPlayer) else made()
    # The first reset may draw a map. After it backwards, since in order a copied generator would repeat them unseeded.
    difference = first_difference(player, setup.witness, [0, *reversed(range(setup.witness.episodes))], setup.first)
    if difference is None and player.blank.space.layout != setup.witness.space.layout:
        difference = "its map is another"
    if difference is not None:
        raise ScoutError(
            f"a worker's simulator does not repeat this one ({difference}): workers need one that is made the same "
            "each time, and whose episodes depend on the seed given to reset alone"
        )
    _worker.run, _worker.player, _worker.batch = run, player, None
