"""Backward induction for a block of tasks. With V_H = 0,

    Q_h(s,a) = r_h(s,a) + discount * sum over s' of p_h(s'|s,a) V_{h+1}(s'),    V_h(s) = max over a of Q_h(s,a),

where an outcome that terminates is worth 0, and a reach task's target is worth 1, terminating or not.
Ties go to the first action. Following a given policy replaces the maximum.

Dense models tend to mix fast, and then V_h soon differs from V_{h+1} by a constant c. As p(V + c) = pV + c, the last
matrix product serves for as long as that lasts.
"""

from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Array, Flags, Floats, Ints, action_dtype
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import Width, aligned_zeros, load, prefetch, splat, store, where, width
from scoutrl.core.model import Model, Rows
from scoutrl.core.tasks.base import ANY_STEP, Payoff
from scoutrl.planning.blocks import vector_width

_AHEAD = 24  # edges between the fetching of a value and its use, where the values outgrow the cache


class Induction(NamedTuple):
    value: Floats  # [B], from the start distribution
    actions: Ints  # [H, S, B]
    values: Floats  # [H + 1, outcomes, B] if kept; otherwise only [0] is meaningful


def induct(
    model: Model, payoff: Payoff, discount: float = 1.0, *, follow: Array | None = None, keep: bool = False
) -> Induction:
    """Optimal values and actions, or the values of `follow`: actions [H,S,B] or probabilities [H,S,A,B]."""
    horizon, n_states, size = model.horizon, model.n_states, payoff.size
    values = aligned_zeros(horizon + 1 if keep else 2, model.n_outcomes, size)
    chances = np.ascontiguousarray(follow) if follow is not None and follow.ndim == 4 else None
    if follow is None or chances is not None:
        actions = np.empty((horizon, n_states, size), action_dtype(model.n_actions))
    else:
        actions = np.ascontiguousarray(follow, action_dtype(model.n_actions))
    rewards = np.empty((1, 0, size)) if payoff.row is None else np.ascontiguousarray(payoff.row)
    goals = np.empty((2, 0), np.int64) if payoff.target is None else np.array([payoff.target, payoff.due])
    problem = (model.rows, model.allowed, rewards, goals, float(discount), follow is None, width(vector_width(size)))

    pin_targets(values[horizon % len(values)], goals, horizon, n_states)
    if model.dense is None:
        _back_up(problem, None, chances, values, actions, 0, horizon)
    else:
        expected, basis, shift = np.empty((n_states * model.n_actions, size)), values[0], None
        may_settle = model.is_steady and payoff.target is None
        for h in reversed(range(horizon)):
            after = values[(h + 1) % len(values)]
            if may_settle and h < horizon - 1 and (shift is not None or h % 4 == 0):
                shift = _common_shift(after, basis)
            if shift is None:
                basis = after.copy()
                np.matmul(model.dense[h % model.layers], basis, out=expected)
            _back_up(problem, expected, chances, values, actions, h, h + 1)
            if shift is not None:
                values[h % len(values)] += discount * shift
    starts = model.start.nonzero()[0]
    return Induction(np.einsum("s,sb->b", model.start[starts], values[0, starts]), actions, values)


def _common_shift(values: Floats, basis: Floats) -> Floats | None:
    """[B], if `values` differ from `basis` by one constant per lane, up to the rounding of a matrix product."""
    change = values - basis
    least = change.min(axis=0)
    return least if (change.max(axis=0) - least <= 1e-14 * np.abs(values).min(axis=0)).all() else None


@kernel
def pin_targets(values: Floats, goals: Ints, time: int, n_states: int) -> None:
    """Give each lane's target the value 1 if being there at `time` counts. `goals` is [targets, due times]."""
    for lane in range(goals.shape[1]):
        target, counts = goals[0, lane], goals[1, lane] == ANY_STEP or goals[1, lane] == time
        if target >= 0 and counts:
            values[target, lane] = 1.0
        if target >= 0 and len(values) > n_states:
            values[n_states + target, lane] = counts


@kernel
def _back_up(
    problem: tuple[Rows, Flags, Floats, Ints, float, bool, Width],
    expected: Floats | None,
    chances: Floats | None,
    values: Floats,
    actions: Ints,
    first: int,
    stop: int,
) -> None:
    """Steps `stop` - 1 down to `first`. `expected` holds each row's next value, where BLAS has computed it."""
    (indptr, outcome, prob), allowed, rewards, goals, discount, optimise, lanes = problem
    layers, n_states, n_actions = allowed.shape
    is_large, last_edge = values[0].nbytes > 2**19, np.uint64(len(outcome) - 1)
    for h in range(stop - 1, first - 1, -1):
        after, now, reward = values[(h + 1) % len(values)], values[h % len(values)], rewards[h % len(rewards)]
        bounds, usable = indptr[h % layers * n_states * n_actions :], allowed[h % layers]
        for j in range(0, values.shape[2], len(lanes)):
            for s in range(n_states):
                best = splat(-np.inf if optimise else 0.0, lanes)
                choice = splat(0.0, lanes) if optimise or chances is not None else load(actions, (h, s, j), lanes)
                for a in range(n_actions):
                    row = np.uint64(s * n_actions + a)
                    if optimise and not usable[s, a]:
                        continue
                    if expected is None:
                        q = splat(0.0, lanes)
                        for e in range(np.uint64(bounds[row]), np.uint64(bounds[row + np.uint64(1)])):
                            if len(lanes) > 1 and is_large:
                                ahead = outcome[min(e + np.uint64(_AHEAD), last_edge)]
                                for line in range(0, len(lanes), 8):
                                    prefetch(after, (ahead, j + line))
                            q += prob[e] * load(after, (outcome[e], j), lanes)
                    else:
                        q = load(expected, (row, j), lanes)
                    q = discount * q + load(reward, (row, j), lanes) if len(reward) else discount * q
                    if chances is not None:
                        best += q * load(chances, (h, s, a, j), lanes)
                    elif optimise:
                        choice, best = where(q > best, a, choice), where(q > best, q, best)
                    else:
                        best = where(choice == a, q, best)
                store(now, (s, j), best)
                if optimise:
                    store(actions, (h, s, j), choice)
        pin_targets(now, goals, h, n_states)
