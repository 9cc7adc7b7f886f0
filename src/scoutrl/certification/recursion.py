"""Backward induction over the balls, for three upper bounds: U on V*, L on -V^pi, and G on V* - V^pi.

With [x]_a the most that p.x can be over action a's ball, and the discount folded into the next step's values,

    U(s) = max over a of U(s,a),              U(s,a) = r+(s,a) + [U']_a
    L(s) = sum over a of pi(a) L(s,a),        L(s,a) = -r-(s,a) + [L']_a
    G(s) = min(U(s) + L(s), max over a of G(s,a)),

where G(s,a) bounds Q*(s,a) - V^pi(s). If the policy takes a, the rewards cancel and G(s,a) = [G']_a. Otherwise

    G(s,a) = U(s,a) + L(s) - sum over x of shared(x) (U' + L' - G')(x),

since the probability with which both actions surely lead to x costs only x's gap. A stochastic policy splits
Q*(s,a) between these two cases, by pi(a) and 1 - pi(a).
"""

from typing import NamedTuple

import numpy as np

from scoutrl.certification.balls import Balls, highest
from scoutrl.certification.rewards import Rewards
from scoutrl.core.arrays import Array, Flags, Floats
from scoutrl.core.counts import Counts
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import Width, aligned_zeros, load, maximum, minimum, splat, store, where, width
from scoutrl.core.tasks.base import ANY_STEP
from scoutrl.planning.blocks import NARROW, WIDE, block_size

UPPER, LOWER, GAP, RIVAL = range(4)


class Trace(NamedTuple):
    """Everything that a backward pass computed for its first lane."""

    q: Floats  # [H, S, 4, A]: U(s,a), L(s,a), [G']_a and G(s,a)
    after: Floats  # [H, 3, outcomes + 1]: the next step's U, L and G, discounted


class _Scratch(NamedTuple):
    now: Floats  # [3, outcomes + 1, B]; the last outcome bounds all others, seen or not
    after: Floats  # the same for the next step, discounted
    q: Floats  # [4, A, B]: see `Trace`
    chance: Floats  # [A, B]: pi(a)
    taken: Flags  # [A]: by any lane
    sure: Floats  # [outcomes + 1, B]: a lower bound on the chance of each outcome under the policy


def lanes_for(counts: Counts, n_tasks: int) -> int:
    """The size of a block. On a small model, spare lanes cost less than compiling a second width."""
    is_small = len(counts.rows.outcome) + counts.visits.size < 2**16
    return WIDE if is_small or block_size(counts.empirical, n_tasks) == WIDE else NARROW


def bound_block(
    counts: Counts,
    balls: Balls,
    rewards: Rewards,
    table: Array,
    discount: float,
    *,
    own_value: bool = False,
    trace: Trace | None = None,
) -> Floats:
    """[3, B] from the start, for actions [H,S,B] or probabilities [H,S,A,B].

    With `own_value`, U bounds V^pi and G means nothing. `trace` is filled in.
    """
    size, n_actions, n_slots = table.shape[-1], counts.n_actions, counts.empirical.n_outcomes + 1
    scratch = _Scratch(
        aligned_zeros(3, n_slots, size),
        aligned_zeros(3, n_slots, size),
        aligned_zeros(4, n_actions, size),
        aligned_zeros(n_actions, size),
        np.zeros(n_actions, dtype=bool),
        aligned_zeros(n_slots, size),
    )
    trace = trace or Trace(np.empty((0,) * 4), np.empty((0,) * 3))
    task = (rewards, float(discount), own_value)
    _recur(balls, counts.space.available, counts.seen, np.ascontiguousarray(table), task, scratch, trace, width(size))
    return scratch.q[:3, 0]


@kernel
def _pass_back(rewards: Rewards, h: int, n_states: int, discount: float, scratch: _Scratch, lanes: Width) -> None:
    """Complete the values at time h with reach targets and the unknown outcome, and discount them into `after`."""
    now, after = scratch.now, scratch.after
    n_slots = now.shape[1]
    for j in range(len(lanes) if len(rewards.goals) else 0):
        target, counts = rewards.goals[0, j], rewards.goals[1, j] == ANY_STEP or rewards.goals[1, j] == h
        if target >= 0 and counts:
            now[UPPER, target, j], now[LOWER, target, j], now[GAP, target, j] = 1.0, -1.0, 0.0
        if target >= 0 and n_slots > n_states + 1:
            now[UPPER, n_states + target, j], now[LOWER, n_states + target, j] = 1.0 * counts, -1.0 * counts
    for side in range(3):
        top = load(rewards.beyond, (side, h, 0), lanes)
        for x in range(n_slots - 1):
            top = maximum(top, load(now, (side, x, 0), lanes))
            store(after, (side, x, 0), discount * load(now, (side, x, 0), lanes))
        top *= discount
        if h and side != GAP:  # no reward leads to the start
            top += load(rewards.any_edge, (side, 0), lanes)
        store(after, (side, n_slots - 1, 0), top)


@kernel
def _recur(
    balls: Balls,
    available: Flags,
    seen: Flags,
    table: Array,
    task: tuple[Rewards, float, bool],
    scratch: _Scratch,
    trace: Trace,
    lanes: Width,
) -> None:
    rewards, discount, own_value = task
    now, after, q, chance, taken, sure = scratch
    (indptr, outcome, _), (n_states, n_actions) = balls.centre, available.shape
    zero, nothing = splat(0.0, lanes), rewards.edge[0, :0]
    for h in range(len(table) - 1, -1, -1):
        _pass_back(rewards, h + 1, n_states, discount, scratch, lanes)
        if len(trace.q):
            for side in range(3):
                for x in range(after.shape[1]):
                    trace.after[h, side, x] = after[side, x, 0]
        layer, row_step, edge_step = h % len(seen), h % len(rewards.row), h % len(rewards.edge)
        for s in range(n_states):
            first, blind = (layer * n_states + s) * n_actions, not seen[layer, s]
            for a in range(n_actions):
                if table.ndim == 3:
                    store(chance, (a, 0), where(load(table, (h, s, 0), lanes) == a, 1.0, zero))
                    taken[a] = blind and available[s, a]
                else:
                    store(chance, (a, 0), load(table, (h, s, a, 0), lanes))
                    taken[a] = available[s, a]
            if table.ndim == 3:
                for j in range(len(lanes)):
                    taken[table[h, s, j]] = True
            for side in range(3):
                wanted = available[s] if side == UPPER else taken
                paid = nothing if side == GAP else rewards.edge[edge_step]
                highest(balls, first, wanted, after[side], paid, 1.0 - 2 * side, q[side], lanes)

            upper, lower, worst, own, stray = zero - np.inf, zero, zero - np.inf, zero, zero
            for a in range(n_actions):
                place, pi = (row_step, s * n_actions + a, 0), load(chance, (a, 0), lanes)
                mean = load(rewards.row, place, lanes) if rewards.row.size else zero
                margin = load(rewards.margin, place, lanes) if rewards.margin.size else zero
                if available[s, a]:
                    high = load(q, (UPPER, a, 0), lanes) + (margin + mean)
                    store(q, (UPPER, a, 0), high)
                    upper, own = maximum(upper, high), own + pi * high
                else:
                    stray += pi
                if taken[a]:
                    low = load(q, (LOWER, a, 0), lanes) + (margin - mean)
                    store(q, (LOWER, a, 0), low)
                    lower, worst = lower + pi * low, maximum(worst, low)
                    for e in range(indptr[first + a], indptr[first + a + 1]):
                        store(sure, (outcome[e], 0), load(sure, (outcome[e], 0), lanes) + balls.least[e] * pi)

            gap = zero
            for a in range(n_actions):
                if available[s, a]:
                    pi, saved = load(chance, (a, 0), lanes), zero
                    for e in range(indptr[first + a], indptr[first + a + 1]):
                        x, least = outcome[e], balls.least[e]
                        slack = load(after, (UPPER, x, 0), lanes) + load(after, (LOWER, x, 0), lanes)
                        shared = minimum(least, load(sure, (x, 0), lanes)) - least * pi
                        saved += shared * (slack - load(after, (GAP, x, 0), lanes))
                    rival = (1.0 - pi) * load(q, (UPPER, a, 0), lanes) + (lower - pi * load(q, (LOWER, a, 0), lanes))
                    rival += pi * load(q, (GAP, a, 0), lanes) - saved
                    store(q, (RIVAL, a, 0), rival)
                    gap = maximum(gap, rival)
            for e in range(indptr[first], indptr[first + n_actions]):
                store(sure, (outcome[e], 0), zero)

            if blind:  # the state's mask is unknown, so the policy's action may yield to any other
                lower, gap, own = worst, zero + np.inf, upper
            void = where(stray > 0, np.inf, zero)  # an action that is not available may be worth anything
            upper = minimum(own + void if own_value else upper, load(rewards.to_go, (UPPER, h, 0), lanes))
            lower = minimum(lower + void, load(rewards.to_go, (LOWER, h, 0), lanes))
            store(now, (UPPER, s, 0), upper)
            store(now, (LOWER, s, 0), lower)
            store(now, (GAP, s, 0), minimum(gap + void, upper + lower))
            if len(trace.q):
                for side in range(4):
                    for a in range(n_actions):
                        trace.q[h, s, side, a] = q[side, a, 0]

    _pass_back(rewards, np.int64(0), n_states, 1.0, scratch, lanes)
    taken[0] = True
    for side in range(3):
        highest(balls, len(balls.radius) - 1, taken[:1], after[side], nothing, 0.0, q[side], lanes)
