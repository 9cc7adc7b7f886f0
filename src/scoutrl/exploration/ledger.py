"""Transition counts that a kernel extends after every episode, laid out for backward induction over them.

Actions are the SIMD lanes. Each group of four actions of a state has one block of entries: a successor that any of
them has led to, and how often each did. A block moves to the end of the table when it outgrows a power of two, so the
table holds at most four entries per distinct transition. A terminating step counts as a visit with no successor.

Arrays are flat, since index arithmetic would cost more than the sums. With P for A rounded up to whole groups, and one
layer for pooled counts or else one per step: cell = layer * S + s, and row = cell * P + a.
"""

from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import require_memory
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import Width, aligned_zeros, load, splat, store, width

GROUP = 4
LANES = width(GROUP)
END = np.uint32(2**32 - 1)  # as a successor: the block ends here


class Ledger(NamedTuple):
    visits: Floats  # [rows]
    share: Floats  # [rows]: 1 / visits, or 0
    barred: Floats  # [rows]: 0 for an available action of a seen cell, otherwise -inf
    seen: Flags  # [cells]
    first: Ints  # [rows / 4]: each group's first entry; entry 0 is the empty block
    successor: Ints  # [entries]
    counts: Floats  # [entries * 4]
    sizes: Ints  # entries in use, and entries handed out
    layer_size: int  # S, or 0 for pooled counts
    padded: int  # P
    narrow: Width  # not empty if P is 4, which the compiler then knows

    @classmethod
    def empty(cls, shape: tuple[int, int, int], pooled: bool) -> "Ledger":
        horizon, n_states, n_actions = shape
        cells, groups = n_states * (1 if pooled else horizon), -(-n_actions // GROUP)
        job = f"counts for {cells * n_actions:,} pairs"
        require_memory(64.0 * cells * groups * GROUP, job, "pass a smaller n_states=")  # with the method's own tables
        return cls(
            visits=np.zeros(cells * groups * GROUP),
            share=aligned_zeros(cells * groups * GROUP),
            barred=np.full(cells * groups * GROUP, -np.inf),
            seen=np.zeros(cells, bool),
            first=np.zeros(cells * groups, np.uint64),
            successor=np.array([END]),
            counts=np.zeros(GROUP),
            sizes=np.array([1, 1]),
            layer_size=0 if pooled else n_states,
            padded=groups * GROUP,
            narrow=width(groups == 1),
        ).with_room(horizon)

    def with_room(self, steps: int) -> "Ledger":
        """This ledger, or a longer copy, with room for this many more steps."""
        used, out = self.sizes
        if 4 * (used + steps) <= len(self.successor):
            return self
        successor, counts = np.empty(16 * (used + steps), np.uint32), aligned_zeros(16 * (used + steps) * GROUP)
        successor[:out], counts[: out * GROUP] = self.successor[:out], self.counts[: out * GROUP]
        return self._replace(successor=successor, counts=counts)


@kernel
def row_width(ledger: Ledger) -> int:
    return GROUP if len(ledger.narrow) else ledger.padded


@kernel
def cell_of(ledger: Ledger, h: int, s: int) -> np.uint64:
    return np.uint64(h * ledger.layer_size + s)


@kernel
def row_of(ledger: Ledger, h: int, s: int, a: int) -> np.uint64:
    return np.uint64((h * ledger.layer_size + s) * row_width(ledger) + a)


@kernel
def record(ledger: Ledger, available: Flags, tape: Episodes, k: int, horizon: int) -> bool:
    """Count episode k, and say whether the next one needs more room."""
    for h in range(tape.offsets[k + 1] - tape.offsets[k]):
        t = tape.offsets[k] + h
        s, a = tape.state[t], tape.action[t]
        ledger.seen[cell_of(ledger, h, s)] = True
        for b in range(available.shape[1]):
            ledger.barred[row_of(ledger, h, s, b)] = 0.0 if available[s, b] else -np.inf
        row = row_of(ledger, h, s, a)
        ledger.visits[row] += 1
        ledger.share[row] = 1 / ledger.visits[row]
        if not tape.terminated[t]:
            ledger.counts[_entry(ledger, np.int64(row) // GROUP, tape.next_state[t]) * GROUP + a % GROUP] += 1
    return 4 * (ledger.sizes[0] + horizon) > len(ledger.successor)


@kernel
def _entry(ledger: Ledger, group: int, successor: int) -> Any:
    """Find a successor in a group's block, or add it."""
    first, size = np.int64(ledger.first[group]), 0
    while ledger.successor[first + size] != END:
        if ledger.successor[first + size] == successor:
            return first + size
        size += 1
    if size != 1 and size & (size + 1) == 0:  # the block is full: with its end it takes 1, 4, 8, 16, ... entries
        old, first = first, ledger.sizes[1]
        ledger.first[group] = first
        ledger.sizes[1] += max(4, 2 * (size + 1))
        for i in range(size):
            ledger.successor[first + i] = ledger.successor[old + i]
            store(ledger.counts, ((first + i) * GROUP,), counts_at(ledger, old + i))
    ledger.successor[first + size], ledger.successor[first + size + 1] = successor, END
    store(ledger.counts, ((first + size) * GROUP,), splat(0.0, LANES))
    ledger.sizes[0] += 1
    return first + size


@kernel
def group_at(array: Floats, row: int) -> Any:
    return load(array, (row,), LANES)


@kernel
def counts_at(ledger: Ledger, entry: int) -> Any:
    return group_at(ledger.counts, np.int64(entry) * GROUP)


@kernel
def first_entry(ledger: Ledger, row: int) -> Any:
    return ledger.first[np.uint64(row) // np.uint64(GROUP)]


@kernel
def expected(ledger: Ledger, row: int, values: Floats) -> Any:
    """The observed mean of the successors' `values`, for the group that starts at `row`; 0 where untried."""
    total, entry = splat(0.0, LANES), first_entry(ledger, row)
    while ledger.successor[entry] != END:
        total += counts_at(ledger, entry) * values[ledger.successor[entry]]
        entry += np.uint64(1)
    return total * group_at(ledger.share, row)
