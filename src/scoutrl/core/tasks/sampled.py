"""Tasks known only through rewards drawn on the collected transitions (Zhang et al. 2020, section 3)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Floats, Ints, as_floats
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.jit import kernel
from scoutrl.core.model import Model
from scoutrl.core.randomness import bits, key_of, uniform
from scoutrl.core.tasks.base import Payoff, Tasks, names_for

_CHUNK = 2**19  # samples held at a time


class Moments(NamedTuple):
    """Of the rewards drawn in each row, [rows, B] each."""

    total: Floats
    squares: Floats
    least: Floats  # inf in a row with no draws
    most: Floats


def moments(tasks: Tasks, counts: Counts, lanes: Ints) -> Moments:
    shape = (counts.visits.size, len(lanes))
    found = Moments(np.zeros(shape), np.zeros(shape), np.full(shape, np.inf), np.full(shape, -np.inf))
    length = max(1, _CHUNK // len(lanes))
    for first in range(0, counts.data.transitions, length):
        span = slice(first, min(first + length, counts.data.transitions))
        _accumulate(found, counts.transition_rows[span], np.ascontiguousarray(tasks.samples(counts.data, lanes, span)))
    return found


@kernel
def _accumulate(found: Moments, rows: Ints, samples: Floats) -> None:
    for t in range(len(rows)):
        if rows[t] >= 0:
            row = np.uint64(rows[t])
            for j in range(samples.shape[1]):
                x = samples[t, j]
                found.total[row, j] += x
                found.squares[row, j] += x * x
                found.least[row, j] = min(found.least[row, j], x)
                found.most[row, j] = max(found.most[row, j], x)


class SampledTasks(Tasks):
    sampled = True

    def payoff(self, model: Model, lanes: Ints) -> Payoff:
        """Each row's mean draw; in a row with none, the least draw seen anywhere."""
        if model.counts is None:
            return self._true_payoff(model, lanes)
        found, visits = moments(self, model.counts, lanes), model.counts.visits.reshape(-1, 1)
        worst = np.nan_to_num(found.least.min(axis=0), posinf=0.0)
        means = np.where(visits > 0, found.total / np.maximum(visits, 1), worst)
        return Payoff(means.reshape(model.counts.layers, -1, len(lanes)))

    def _true_payoff(self, model: Model, lanes: Ints) -> Payoff:
        raise ScoutError("these rewards are samples on a data set: on a known model, pass their means as tasks")


class RecordedTasks(SampledTasks):
    def _columns(self, names: Sequence[str], lanes: Ints) -> Ints:
        if unknown := [name for name in self.names if name not in names]:
            raise ScoutError(f"there is no reward named {unknown[0]!r}; there are: {', '.join(names) or 'none'}")
        return np.array([names.index(self.names[lane]) for lane in lanes])

    def samples(self, data: Dataset, lanes: Ints, span: slice) -> Floats:
        return data.record.rewards[span].take(self._columns(list(data.reward_ranges), lanes), axis=1)

    def _known_ranges(self, data: Dataset) -> Floats:
        return np.array([data.reward_ranges.get(name) or (np.nan, np.nan) for name in self.names], dtype=np.float64)

    def _true_payoff(self, model: Model, lanes: Ints) -> Payoff:
        own: Tasks | None = getattr(model, "rewards", None)
        if own is None:
            raise ScoutError("the model has no rewards of its own to stand for the recorded ones")
        return own.payoff(model, self._columns(own.names, lanes))


class GivenSamples(SampledTasks):
    def __init__(self, rewards: Any, names: Sequence[str] | None = None, **bounds: Any) -> None:
        self._rewards = np.atleast_2d(as_floats("rewards", rewards))
        if self._rewards.ndim != 2 or not np.isfinite(self._rewards).all():
            raise ScoutError(f"sampled rewards must be finite numbers, [N, transitions]; got {self._rewards.shape}")
        super().__init__(names_for(len(self._rewards), names), **bounds)

    def samples(self, data: Dataset, lanes: Ints, span: slice) -> Floats:
        if self._rewards.shape[1] != data.transitions:
            raise ScoutError(f"each task has {self._rewards.shape[1]:,} samples for {data.transitions:,} transitions")
        return self._rewards[lanes, span].T


class BernoulliTasks(SampledTasks):
    def __init__(self, means: Tasks, seed: int) -> None:
        super().__init__(means.names, reward_range=(0, 1))
        self.means, self._key = means, key_of(whole_number("seed", seed, 0), purpose=2)

    def samples(self, data: Dataset, lanes: Ints, span: slice) -> Floats:
        chances = np.ascontiguousarray(self.means.samples(data, lanes, span))
        if chances.size and not 0 <= chances.min() <= chances.max() <= 1:
            raise ScoutError(f"Bernoulli means must lie in [0, 1]; these span {chances.min():g} to {chances.max():g}")
        _draw(chances, self._key, lanes, span.start or 0)
        return chances

    def _true_payoff(self, model: Model, lanes: Ints) -> Payoff:
        return self.means.payoff(model, lanes)


@kernel
def _draw(chances: Floats, key: np.uint64, lanes: Ints, first: int) -> None:
    """Replace each chance by a draw that depends on its task and transition alone."""
    for t in range(len(chances)):
        stream = bits(key, first + t)
        for j in range(len(lanes)):
            chances[t, j] = uniform(stream, lanes[j]) < chances[t, j]
