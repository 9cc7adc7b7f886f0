"""Driving the episode loop to a limit: looking at the certificate, saving, and showing progress on the way.

The guarantee holds however often one looks, so stopping at the first look that reaches epsilon is sound. Looks fall
at episode counts that depend on the data alone, so a run stops at the same episode whatever the workers or restarts.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, fraction, whole_number
from scoutrl.exploration.loop import Loop

if TYPE_CHECKING:
    from scoutrl.io.runfile import RunFile

_FIRST_LOOK = 16
_MOST_UNREPEATED = 50_000  # states, where nearly every step finds a new one


@dataclass
class Limits:
    episodes: int | None
    epsilon: float | None
    delta: float
    max_time: float | None

    def __post_init__(self) -> None:
        if self.episodes is None and self.epsilon is None and self.max_time is None:
            raise ScoutError("say when to stop: give episodes= or epsilon= or max_time=")
        self.episodes = None if self.episodes is None else whole_number("episodes", self.episodes)
        self.delta = fraction("delta", self.delta)
        for name in ("epsilon", "max_time"):
            if (value := getattr(self, name)) is not None and not (
                isinstance(value, Real) and 0 < float(value) < math.inf
            ):
                raise ScoutError(f"{name} must be a number above 0, not {value!r}")


class Progress(NamedTuple):
    """Where a run stands. Earlier data is not among its `episodes` and `steps`."""

    episodes: int
    steps: int
    states: int
    seconds: float
    share: float | None  # of the way to the nearest limit
    gap_bound: float | None  # at the last look
    episodes_needed: int | None  # in all, roughly, to reach epsilon

    def __str__(self) -> str:
        if self.gap_bound is None:
            return f"{self.episodes:,} episodes, {self.steps:,} steps"
        text = f"{self.episodes:,} episodes, gap bound {_rounded_up(self.gap_bound):g}"
        return text if self.episodes_needed is None else f"{text}, needs about {self.episodes_needed:,}"


class _OutOfTime(Exception):
    pass


class Run:
    """`finish` turns the recorder's episodes into the data set. The run's own begin with number `first`."""

    def __init__(
        self,
        loop: Loop,
        limits: Limits,
        first: int,
        finish: Callable[[Dataset], Dataset],
        file: "RunFile | None",
        progress: Callable[[Progress], object] | None,
    ) -> None:
        self.loop, self.recorder, self.limits, self.first = loop, loop.history.recorder, limits, first
        self._finish, self._file, self._progress = finish, file, progress
        self._budget = math.inf if limits.episodes is None else first + limits.episodes
        self._saved, self._began = self.recorder.size, time.monotonic()
        self._gap: float | None = None
        self._gaps: dict[int, float] = {}  # by the number of episodes at each look
        self._next_look = first or _FIRST_LOOK
        if file is not None and file.stored is not None:
            self._next_look = file.stored.origin.get("next_look", self._next_look)

    def go(self, paced: bool) -> str:
        """Returns why it stopped. A source that is not `paced` calls `tick` itself."""
        pace, is_looking = 1, self.limits.epsilon is not None
        try:
            while not (is_looking and self.recorder.size >= self._next_look and self._look()):
                if self.recorder.size >= self._budget or self.loop.finished:
                    return self._last_look("method" if self.loop.finished else "episodes")
                stop = min(self._budget, self._next_look if is_looking else math.inf, self.recorder.size + pace)
                began = time.monotonic()
                for _ in self.loop.advance(int(stop)):
                    self.tick()
                scale = min(8, 0.1 / (time.monotonic() - began + 1e-9)) if paced else math.inf
                pace = max(1, int(min(pace * scale, self.loop.source.stride)))
        except _OutOfTime:
            return self._last_look("max_time")
        return "certified"

    def tick(self) -> None:
        if self._file is not None and self.recorder.size > self._saved and time.monotonic() >= self._file.due:
            self.save("unfinished")
        status = self.status()
        if self._progress is not None:
            self._progress(status)
        found = status.states - self.recorder.blank.n_states
        if found > max(_MOST_UNREPEATED, 0.9 * status.steps) and self.recorder.blank.space.declared_states is None:
            raise ScoutError(
                f"{status.steps:,} steps found {found:,} states, so states do not repeat: use a coarser state"
            )
        if status.seconds >= (self.limits.max_time or math.inf):
            raise _OutOfTime

    def status(self) -> Progress:
        size, offsets, limits = self.recorder.size, self.recorder.tape.offsets, self.limits
        episodes, seconds, needed = size - self.first, time.monotonic() - self._began, self._needed()
        ends = [(episodes, limits.episodes), (episodes, needed), (seconds, limits.max_time)]
        share = max((min(1.0, done / total) for done, total in ends if total), default=None)
        steps = int(offsets[size] - offsets[self.first])
        return Progress(episodes, steps, self.recorder.n_states, seconds, share, self._gap, needed)

    def data(self, stopped: str) -> Dataset:
        data, status = self._finish(self.recorder.data()), self.status()
        origin = {**data.origin, "stopped": stopped, **self.loop.explorer.notes()}
        notes = [] if stopped in ("episodes", "certified") else [_STOPPED[stopped].format(status.episodes)]
        if self.limits.epsilon is not None:
            origin |= {"epsilon": self.limits.epsilon, "gap_bound": self._gap, "next_look": self._next_look}
        if self._gap is not None:
            more = "" if status.episodes_needed is None else f": that takes about {status.episodes_needed:,} episodes"
            verdict = "within" if stopped == "certified" else "short of"
            notes.append(
                f"The gap bound was {_rounded_up(self._gap):g}, {verdict} epsilon = {self.limits.epsilon:g}{more}."
            )
        if (tasks := self.loop.history.tasks) is not None:
            notes += tasks.remarks(data)
        return replace(data, origin=origin, notes=(*data.notes, *notes))

    def save(self, stopped: str) -> Dataset:
        began, data = time.monotonic(), self.data(stopped)
        if self._file is not None and (data.episodes > self.first or stopped == "certified"):
            self._file.save(data, began)
            self._saved = data.episodes
        return data

    def _needed(self) -> int | None:
        """The bound falls like n^-rate: 1/2 in the end, and faster while the best actions are being told apart."""
        gap, epsilon = self._gap, self.limits.epsilon
        if gap is None or epsilon is None or not epsilon < gap < math.inf:
            return None
        n = max(self._gaps)
        before = max((m for m in self._gaps if 0 < 1.4 * m <= n), default=None)
        rate = 0.5 if before is None else min(1, max(0.5, math.log(self._gaps[before] / gap, n / before)))
        total = float(f"{n * (gap / epsilon) ** (1 / rate) - self.first:.2g}")
        return max(self.recorder.size - self.first + 1, int(total))

    def _look(self) -> bool:
        """Looks come closer together as the bound nears epsilon, so few episodes are spent past it."""
        if (ratio := self._measure()) > 1:
            self._next_look = math.ceil(self.recorder.size * min(1.5, max(1.04, ratio**0.5)))
        return ratio <= 1

    def _last_look(self, stopped: str) -> str:
        return "certified" if self.limits.epsilon is not None and self._measure() <= 1 else stopped

    def _measure(self) -> float:
        """The gap bound over epsilon."""
        from scoutrl.api.stopping import certified_gap

        if self._gap is None or self.recorder.size not in self._gaps:
            data = self._finish(self.recorder.data())
            gap = float(certified_gap(data, self.loop.history.tasks, self.limits.delta))
            self._gaps[data.episodes] = self._gap = gap
        return self._gap / (self.limits.epsilon or math.inf)


def _rounded_up(bound: float) -> float:
    return float(Context(3, ROUND_CEILING).create_decimal(repr(bound)))


_STOPPED = {
    "max_time": "The time limit ended the run after {:,} episodes.",
    "method": "The method's own rule ended the run after {:,} episodes.",
    "interrupted": "The run was interrupted after {:,} episodes.",
    "failed": "The run failed after {:,} episodes.",
    "unfinished": "The run was still going after {:,} episodes.",
}
