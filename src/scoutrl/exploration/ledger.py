"""Transition counts that a kernel extends after every episode, laid out for backward induction over them.

Actions are the SIMD lanes. Each group of four actions of a state has one block of entries: a successor that any of
them has led to, and how often each did. A block moves to the end of the table when it outgrows a power of two, so the
table holds at most four entries per distinct transition. A terminating step counts as a visit with no successor.
"""

from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import load, splat, width

GROUP = 4
LANES = width(GROUP)


class Ledger(NamedTuple):
    """L is 1 for counts pooled over steps and H otherwise. P is A, rounded up to whole groups."""

    visits: Floats  # [L, S, P]
    share: Floats  # [L, S, P]: 1 / visits, or 0
    seen: Flags  # [L, S]
    barred: Floats  # [S, P]: 0 for an available action, otherwise -inf
    blocks: Ints  # [L, S, P / 4, 2]: the first entry, and the one past the last
    successor: Ints  # [entries]
    counts: Floats  # [entries, 4]
    sizes: Ints  # entries in use, and entries handed out

    @classmethod
    def empty(cls, shape: tuple[int, int, int], pooled: bool) -> "Ledger":
        horizon, n_states, n_actions = shape
        groups = -(-n_actions // GROUP)
        rows = (1 if pooled else horizon, n_states, groups * GROUP)
        return cls(
            visits=np.zeros(rows),
            share=np.zeros(rows),
            seen=np.zeros(rows[:2], bool),
            barred=np.full(rows[1:], -np.inf),
            blocks=np.zeros((*rows[:2], groups, 2), np.uint64),
            successor=np.empty(0, np.uint32),
            counts=np.empty((0, GROUP)),
            sizes=np.zeros(2, np.int64),
        ).with_room(horizon)

    def with_room(self, steps: int) -> "Ledger":
        """This ledger, or a longer copy, with room for this many more steps."""
        used, handed_out = self.sizes
        if 4 * (used + steps) <= len(self.counts):
            return self
        successor, counts = np.empty(16 * (used + steps), np.uint32), np.empty((16 * (used + steps), GROUP))
        successor[:handed_out], counts[:handed_out] = self.successor[:handed_out], self.counts[:handed_out]
        return self._replace(successor=successor, counts=counts)


@kernel
def record(ledger: Ledger, available: Flags, tape: Episodes, k: int, horizon: int) -> bool:
    """Count episode k, and say whether the next one needs more room."""
    for h in range(tape.offsets[k + 1] - tape.offsets[k]):
        t = tape.offsets[k] + h
        layer, s, a = layer_of(ledger, h), tape.state[t], tape.action[t]
        ledger.seen[layer, s] = True
        for b in range(available.shape[1]):
            ledger.barred[s, b] = 0.0 if available[s, b] else -np.inf
        ledger.visits[layer, s, a] += 1
        ledger.share[layer, s, a] = 1 / ledger.visits[layer, s, a]
        if not tape.terminated[t]:
            ledger.counts[_entry(ledger, ledger.blocks[layer, s, a // GROUP], tape.next_state[t]), a % GROUP] += 1
    return 4 * (ledger.sizes[0] + horizon) > len(ledger.counts)


@kernel
def layer_of(ledger: Ledger, h: int) -> np.uint64:
    return np.uint64(h if len(ledger.visits) > 1 else 0)


@kernel
def _entry(ledger: Ledger, block: Ints, successor: int) -> Any:
    """Find a successor in a block, or add it."""
    first, size = np.int64(block[0]), np.int64(block[1] - block[0])
    for e in range(first, first + size):
        if ledger.successor[e] == successor:
            return e
    if size == 0 or (size >= 4 and size & (size - 1) == 0):
        old, first = first, ledger.sizes[1]
        ledger.sizes[1] += max(4, 2 * size)
        for i in range(size):
            ledger.successor[first + i] = ledger.successor[old + i]
            for lane in range(GROUP):
                ledger.counts[first + i, lane] = ledger.counts[old + i, lane]
    block[0], block[1], ledger.successor[first + size] = first, first + size + 1, successor
    for lane in range(GROUP):
        ledger.counts[first + size, lane] = 0.0
    ledger.sizes[0] += 1
    return first + size


@kernel
def entries(ledger: Ledger, layer: int, s: int, a: int) -> range:
    """The block of the group that starts at action `a`."""
    group = np.uint64(a) >> np.uint64(2)
    return range(ledger.blocks[layer, s, group, 0], ledger.blocks[layer, s, group, 1])


@kernel
def expected(ledger: Ledger, layer: int, s: int, a: int, values: Floats) -> Any:
    """The observed mean of the successors' `values`, for the group that starts at action `a`; 0 where untried."""
    total = splat(0.0, LANES)
    for e in entries(ledger, layer, s, a):
        total += load(ledger.counts, (e, 0), LANES) * values[ledger.successor[e]]
    return total * load(ledger.share, (layer, s, a), LANES)
