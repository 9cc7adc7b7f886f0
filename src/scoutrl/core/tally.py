"""Counting transitions as they come, in memory that follows the distinct ones seen."""

import math

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError
from scoutrl.core.jit import kernel
from scoutrl.core.model import Rows
from scoutrl.core.threads import in_threads, thread_count

Shape = tuple[bool, int, int, int]  # per step, layers, radix, actions


class Tally:
    """A hash table from (layer, state, action, outcome) to its count. States may keep appearing."""

    def __init__(self, n_actions: int, layers: int, per_step: bool) -> None:
        self.n_actions, self.layers = n_actions, layers
        self._radix = math.isqrt(2**61 // (layers * n_actions))  # above every state index
        self._shape = (per_step, layers, self._radix, n_actions)
        self._table = np.zeros((4096, 2), np.int64)  # key and count; a count of 0 marks a free slot
        self._used = 0
        self._starts = np.zeros(0, np.int64)

    def add(self, episodes: Episodes) -> None:
        """Count the episodes' steps. Per step, those past the horizon have no layer and are left out."""
        shares = thread_count() if len(episodes.state) > max(50_000, 8 * self._used) else 1  # merging must pay
        others = [Tally(self.n_actions, self.layers, self._shape[0]) for _ in range(shares - 1)]
        cuts = [episodes.size * i // shares for i in range(shares + 1)]
        in_threads(lambda i: [self, *others][i]._count(episodes, cuts[i], cuts[i + 1]), range(shares))
        for other in others:
            while 2 * (self._used + other._used) > len(self._table):
                self._grow()
            self._used += _merge(other._table, self._table)
        starts = np.bincount(episodes.state[episodes.offsets[:-1]], minlength=len(self._starts))
        starts[: len(self._starts)] += self._starts
        self._starts = starts

    def totals(self, n_states: int) -> tuple[Rows, Floats, Ints, Ints]:
        """The counts; each row's steps, and those of them whose outcome is missing; and each state's starts."""
        if n_states >= self._radix:
            raise ScoutError(f"{n_states:,} states are too many: the limit for this model is {self._radix - 1:,}")
        slots = self._table[:, 1].nonzero()[0]
        n_rows = self.layers * n_states * self.n_actions
        rows = Rows(np.zeros(n_rows + 1, np.int64), np.empty(len(slots), np.int32), np.empty(len(slots)))
        visits, missing, starts = np.zeros(n_rows), np.zeros(n_rows, np.int64), np.zeros(n_states, np.int64)
        _unpack(self._table, slots[self._table[slots, 0].argsort()], self._shape, n_states, rows, visits, missing)
        starts[: len(self._starts)] = self._starts
        return (
            Rows(rows.indptr, rows.outcome[: rows.indptr[-1]], rows.weight[: rows.indptr[-1]]),
            visits,
            missing,
            starts,
        )

    def _count(self, episodes: Episodes, first: int, stop: int) -> None:
        while first < stop:
            first, self._used = _count(self._table, self._used, episodes, first, stop, self._shape)
            if first < stop:
                self._grow()

    def _grow(self) -> None:
        old, self._table = self._table, np.zeros((4 * len(self._table), 2), np.int64)
        _merge(old, self._table)


@kernel
def _put(table: Ints, key: int, count: int) -> bool:
    """Add to a key's count, and say whether the key is new."""
    last = np.uint64(len(table) - 1)
    slot = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & last
    while table[slot, 0] != key and table[slot, 1]:
        slot = (slot + np.uint64(1)) & last
    table[slot, 0] = key
    table[slot, 1] += count
    return table[slot, 1] == count


@kernel
def _merge(old: Ints, new: Ints) -> int:
    """Returns the number of keys that were new."""
    added = 0
    for slot in range(len(old)):
        if old[slot, 1]:
            added += _put(new, old[slot, 0], old[slot, 1])
    return added


@kernel
def _count(table: Ints, used: int, episodes: Episodes, first: int, stop: int, shape: Shape) -> tuple[int, int]:
    """Count from episode `first` until the table could pass half full. Returns the next episode and the slots used."""
    per_step, layers, radix, n_actions = shape
    for k in range(first, stop):
        begin, length = episodes.offsets[k], episodes.offsets[k + 1] - episodes.offsets[k]
        if 2 * (used + length) > len(table):
            return k, used
        for h in range(min(length, layers) if per_step else length):
            t = np.uint64(begin + h)
            arrival = episodes.next_state[t]
            outcome = 2 * radix if arrival == MISSING else arrival + radix * episodes.terminated[t]
            row = (h * per_step * radix + episodes.state[t]) * n_actions + episodes.action[t]
            used += _put(table, row * (2 * radix + 1) + outcome, 1)
    return stop, used


@kernel
def _unpack(table: Ints, slots: Ints, shape: Shape, n_states: int, rows: Rows, visits: Floats, missing: Ints) -> None:
    """Turn the keys, in ascending order, into rows."""
    _, _, radix, n_actions = shape
    edge = 0
    for slot in slots:
        row, outcome = divmod(table[slot, 0], 2 * radix + 1)
        row = row // (radix * n_actions) * n_states * n_actions + row % (radix * n_actions)
        visits[row] += table[slot, 1]
        if outcome == 2 * radix:
            missing[row] = table[slot, 1]
        else:
            rows.outcome[edge] = outcome if outcome < radix else outcome - radix + n_states
            rows.weight[edge] = table[slot, 1]
            edge += 1
            rows.indptr[row + 1] = edge
    for row in range(len(visits)):
        rows.indptr[row + 1] = max(rows.indptr[row + 1], rows.indptr[row])
