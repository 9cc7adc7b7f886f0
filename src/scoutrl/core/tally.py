"""Counting transitions as they come, in memory that follows the distinct ones seen."""

import math

import numpy as np

from scoutrl.core.arrays import Ints
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError
from scoutrl.core.jit import kernel
from scoutrl.core.model import Rows


class Tally:
    """A hash table from (layer, state, action, outcome) to its count. States may keep appearing."""

    def __init__(self, n_actions: int, layers: int, per_step: bool) -> None:
        self.n_actions, self.layers, self.per_step = n_actions, layers, per_step
        self._radix = math.isqrt(2**61 // (layers * n_actions))  # above every state index
        self._table = np.zeros((4096, 2), np.int64)  # key and count; a count of 0 marks a free slot
        self._used = 0

    def add(self, episodes: Episodes) -> None:
        """Count the episodes' steps. Per step, those past the horizon have no layer and are left out."""
        shape, done = (self.per_step, self.layers, self._radix, self.n_actions), 0
        longest = int(np.diff(episodes.offsets).max(initial=0))
        while done < episodes.size:
            if 2 * (self._used + longest) > len(self._table):
                self._grow()
            done, self._used = _count(self._table, self._used, episodes, done, shape)

    def rows(self, n_states: int) -> tuple[Rows, Ints]:
        """The counts, and for each row the number of steps whose outcome is missing."""
        if n_states >= self._radix:
            raise ScoutError(f"{n_states:,} states are too many: the limit for this model is {self._radix - 1:,}")
        entries = self._table[self._table[:, 1] > 0]
        keys, counts = entries[np.argsort(entries[:, 0])].T
        row, outcome = np.divmod(keys, 2 * self._radix + 1)
        layer, pair = np.divmod(row, self._radix * self.n_actions)
        row = layer * (n_states * self.n_actions) + pair
        kind, arrival = np.divmod(outcome, self._radix)
        known = kind < 2
        missing = np.zeros(self.layers * n_states * self.n_actions, np.int64)
        missing[row[~known]] = counts[~known]
        indptr = np.zeros(len(missing) + 1, np.int64)
        np.cumsum(np.bincount(row[known], minlength=len(missing)), out=indptr[1:])
        return Rows(indptr, (kind * n_states + arrival)[known].astype(np.int32), counts[known] * 1.0), missing

    def _grow(self) -> None:
        old, self._table = self._table, np.zeros((4 * len(self._table), 2), np.int64)
        _rehash(old, self._table)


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
def _rehash(old: Ints, new: Ints) -> None:
    for slot in range(len(old)):
        if old[slot, 1]:
            _put(new, old[slot, 0], old[slot, 1])


@kernel
def _count(
    table: Ints, used: int, episodes: Episodes, first: int, shape: tuple[bool, int, int, int]
) -> tuple[int, int]:
    """Count from episode `first` until the table could pass half full. Returns the next episode and the slots used."""
    per_step, layers, radix, n_actions = shape
    for k in range(first, len(episodes.offsets) - 1):
        begin, length = episodes.offsets[k], episodes.offsets[k + 1] - episodes.offsets[k]
        if 2 * (used + length) > len(table):
            return k, used
        for h in range(min(length, layers) if per_step else length):
            t = np.uint64(begin + h)
            arrival = episodes.next_state[t]
            outcome = 2 * radix if arrival == MISSING else arrival + radix * episodes.terminated[t]
            row = (h * per_step * radix + episodes.state[t]) * n_actions + episodes.action[t]
            used += _put(table, row * (2 * radix + 1) + outcome, 1)
    return len(episodes.offsets) - 1, used
