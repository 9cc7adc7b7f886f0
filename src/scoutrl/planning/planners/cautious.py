"""The default planner: backward induction on smoothed rows and rewards, so that one lucky sample misleads it little.

With the rows of `planning.smoothing` and the rewards of `planning.reward_means`,

    Q_h(s,a) = r(s,a) + discount * (p(s,a) . V_{h+1} + novel(s,a) * min(anywhere . V_{h+1}, V_{h+1}(s)))

An outcome that nothing foretells is worth an average one, and never more than staying put: no policy counts on
a short cut that was not seen. Of two equally good actions it takes the one that pays sooner.
"""

from dataclasses import dataclass

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints, action_dtype
from scoutrl.core.counts import Counts
from scoutrl.core.jit import inlined_kernel, kernel
from scoutrl.core.lanes import Width, aligned_zeros, load, minimum, splat, store, where, width
from scoutrl.core.model import Rows
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.backward import pin_targets
from scoutrl.planning.blocks import vector_width
from scoutrl.planning.planner import Plan, Planner, plan_in_blocks
from scoutrl.planning.reward_means import smoothed_payoff
from scoutrl.planning.smoothing import Smoothed, smoothed

_HASTE = 1 - 1e-13  # a discount that breaks ties: above rounding, and below any figure shown


@dataclass
class Cautious(Planner):
    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        model, observed = smoothed(counts), counts.empirical

        def solve_block(lanes: Ints) -> tuple[Floats, Ints]:
            payoff, size = smoothed_payoff(tasks, counts, model, lanes), len(lanes)
            rewards = np.empty((1, 0, size)) if payoff.row is None else np.ascontiguousarray(payoff.row)
            goals = np.empty((2, 0), np.int64) if payoff.target is None else np.array([payoff.target, payoff.due])
            values, pooled = aligned_zeros(2, observed.n_outcomes, size), aligned_zeros(len(model.pools.indptr), size)
            actions = np.empty((counts.horizon, counts.n_states, size), action_dtype(counts.n_actions))
            problem = (observed.allowed, rewards, goals, discount * _HASTE, width(vector_width(size)))
            _induct(model, problem, values, pooled, actions)
            return np.einsum("s,sb->b", observed.start, values[0, : counts.n_states]), actions

        return plan_in_blocks(solve_block, observed, len(tasks))

    def departure(self, counts: Counts) -> Floats:
        """[layers, S, A]: how far a backup can be from the observed mean, as a share of the values' range."""
        return (smoothed(counts).moved + (1 - _HASTE)).clip(0, 1).reshape(counts.shape)


@kernel
def _induct(
    model: Smoothed, problem: tuple[Flags, Floats, Ints, float, Width], values: Floats, pooled: Floats, actions: Ints
) -> None:
    allowed, rewards, goals, discount, lanes = problem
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
                unknown = minimum(average, load(after, (s, j), lanes))
                best, choice = splat(-np.inf, lanes), splat(0.0, lanes)
                for a in range(n_actions):
                    if usable[s, a]:
                        row = np.uint64(first + s * n_actions + a)
                        q = _dot(model.rows, row, after, j, lanes) + model.novel[row] * unknown
                        q = discount * (q + model.borrowed[row] * load(pooled, (model.pool[row], j), lanes))
                        if len(reward):
                            q += load(reward, (s * n_actions + a, j), lanes)
                        choice, best = where(q > best, a, choice), where(q > best, q, best)
                store(now, (s, j), best)
                store(actions, (h, s, j), choice)
        pin_targets(now, goals, h, n_states)


@inlined_kernel
def _dot(rows: Rows, row: int, values: Floats, j: int, lanes: Width) -> Floats:
    total = splat(0.0, lanes)
    for e in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + np.uint64(1)])):
        total += rows.weight[e] * load(values, (rows.outcome[e], j), lanes)
    return total
