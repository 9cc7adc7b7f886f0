"""Natural policy gradient (Jin et al. 2020, appendix C.4). From the uniform policy, with Q and V evaluated exactly,

    pi_h(a|s) <- pi_h(a|s) exp(eta [Q_h(s,a) - V_h(s)]) / Z_h(s).

Values never decrease. For rewards in [0, 1] the gap after T - 1 updates is at most H log(A) / (eta T) + H^2 / T.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.errors import positive, require_memory, whole_number
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Payoff, Tasks
from scoutrl.planning.backward import pin_targets
from scoutrl.planning.blocks import over_blocks
from scoutrl.planning.planner import Plan, Planner
from scoutrl.planning.planners.plugin import plugin_model


@dataclass
class NPG(Planner):
    """The stochastic policy after `iterations` updates. The larger `eta`, the more it is like policy iteration."""

    eta: float = 100.0
    iterations: int = 100

    per_step = True

    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        return self.plan_known(plugin_model(counts), tasks, discount)

    def plan_known(self, model: Model, tasks: Tasks, discount: float) -> Plan:
        eta, updates = positive("eta", self.eta), whole_number("iterations", self.iterations, 0)
        size = 8.0 * (len(tasks) + 64) * model.horizon * model.space.available.size
        require_memory(size, f"{len(tasks):,} stochastic policies", "solve fewer tasks at a time")

        def solve_block(lanes: Ints) -> tuple[Floats, Floats]:
            return next(islice(iterates(model, tasks.payoff(model, lanes), eta, discount), updates, None))

        values, chances = zip(*over_blocks(solve_block, model, len(tasks)), strict=True)
        seen = None if model.counts is None else model.counts.seen
        policies = [Policy(model.space, table, seen) for block in chances for table in np.moveaxis(block, -1, 0)]
        return Plan(np.concatenate(values)[: len(tasks)], policies[: len(tasks)])


def iterates(model: Model, payoff: Payoff, eta: float, discount: float = 1.0) -> Iterator[tuple[Floats, Floats]]:
    """For t = 0, 1, ...: the values [B] of pi^(t), and its probabilities [H,S,A,B], which the next t overwrites."""
    horizon, n_states, pairs = model.horizon, model.n_states, model.space.available.size
    matrix = model.rows.to_matrix(model.n_outcomes) * discount
    moves = (
        model.dense * discount
        if model.dense is not None
        else [matrix[i * pairs : (i + 1) * pairs] for i in range(model.layers)]
    )
    rewards = np.zeros((1, 1, 1)) if payoff.row is None else payoff.row
    goals = np.empty((2, 0), np.int64) if payoff.target is None else np.array([payoff.target, payoff.due])
    chances = np.empty((horizon, n_states, model.n_actions, payoff.size))
    logits = np.zeros_like(chances) + np.where(model.allowed, 0, -np.inf)[..., None]
    while True:
        v = np.zeros((model.n_outcomes, payoff.size))
        pin_targets(v, goals, horizon, n_states)
        for h in reversed(range(horizon)):
            logits[h] -= logits[h].max(axis=1, keepdims=True)
            np.exp(logits[h], out=chances[h])
            chances[h] /= chances[h].sum(axis=1, keepdims=True)
            q = (moves[h % model.layers] @ v + rewards[h % len(rewards)]).reshape(chances[h].shape)
            v[:n_states] = np.einsum("sab,sab->sb", chances[h], q)
            logits[h] += eta * (q - v[:n_states, None])
            pin_targets(v, goals, h, n_states)
        yield np.einsum("s,sb->b", model.start, v[:n_states]), chances
