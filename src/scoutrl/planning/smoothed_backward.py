"""Backward induction, as in `backward`, on rows that share their parts. With p the row's own and borrowed outcomes,

    Q_h(s,a) = r(s,a) + discount * (p(s,a) . V_{h+1} + novel(s,a) * anywhere . V_{h+1}).

A `wary` planner caps the last product at V_{h+1}(s).
"""

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints, action_dtype
from scoutrl.core.jit import inlined_kernel, kernel
from scoutrl.core.lanes import Width, aligned_zeros, load, minimum, splat, store, where, width
from scoutrl.core.model import Model, Rows
from scoutrl.core.tasks.base import Payoff
from scoutrl.planning.backward import pin_targets
from scoutrl.planning.blocks import vector_width
from scoutrl.planning.smoothing import Smoothed


def induct_smoothed(
    observed: Model, model: Smoothed, payoff: Payoff, discount: float, *, wary: bool, follow: Ints | None = None
) -> tuple[Floats, Ints]:
    """Values [B] and actions [H,S,B]: the best, or those to `follow`. `observed` gives the start and the masks."""
    size = payoff.size
    rewards = np.empty((1, 0, size)) if payoff.row is None else np.ascontiguousarray(payoff.row)
    goals = np.empty((2, 0), np.int64) if payoff.target is None else np.array([payoff.target, payoff.due])
    values, pooled = aligned_zeros(2, observed.n_outcomes, size), aligned_zeros(len(model.pools.indptr), size)
    shape = (observed.horizon, observed.n_states, size)
    actions = np.empty(shape, action_dtype(observed.n_actions)) if follow is None else follow
    problem = (observed.allowed, rewards, goals, float(discount), wary, follow is None, width(vector_width(size)))
    _induct(model, problem, values, pooled, actions)
    return np.einsum("s,sb->b", observed.start, values[0, : observed.n_states]), actions


@kernel
def _induct(
    model: Smoothed,
    problem: tuple[Flags, Floats, Ints, float, bool, bool, Width],
    values: Floats,
    pooled: Floats,
    actions: Ints,
) -> None:
    allowed, rewards, goals, discount, wary, optimise, lanes = problem
    (layers, n_states, n_actions), horizon = allowed.shape, len(actions)
    pin_targets(values[horizon % 2], goals, horizon, n_states)
    for h in range(horizon - 1, -1, -1):
        after, now, reward = values[(h + 1) % 2], values[h % 2], rewards[h % len(rewards)]
        usable, first = allowed[h % layers], h % layers * n_states * n_actions
        for j in range(0, values.shape[2], len(lanes)):
            average = splat(0.0, lanes)
            for outcome in range(len(after)):
                average += model.anywhere[outcome] * load(after, (outcome, j), lanes)
            for pool in range(len(model.pools.indptr) - 1):
                store(pooled, (pool, j), _dot(model.pools, np.uint64(pool), after, j, lanes))
            for s in range(n_states):
                unknown = minimum(average, load(after, (s, j), lanes)) if wary else average
                best, choice = splat(-np.inf, lanes), splat(0.0, lanes) if optimise else load(actions, (h, s, j), lanes)
                for a in range(n_actions):
                    if usable[s, a]:
                        row = np.uint64(first + s * n_actions + a)
                        q = _dot(model.rows, row, after, j, lanes) + model.novel[row] * unknown
                        q = discount * (q + model.borrowed[row] * load(pooled, (model.pool[row], j), lanes))
                        if len(reward):
                            q += load(reward, (s * n_actions + a, j), lanes)
                        taken = q > best if optimise else choice == a
                        choice, best = where(taken, a, choice), where(taken, q, best)
                store(now, (s, j), best)
                store(actions, (h, s, j), choice)
        pin_targets(now, goals, h, n_states)


@inlined_kernel
def _dot(rows: Rows, row: int, values: Floats, j: int, lanes: Width) -> Floats:
    total = splat(0.0, lanes)
    for e in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + np.uint64(1)])):
        total += rows.weight[e] * load(values, (rows.outcome[e], j), lanes)
    return total
