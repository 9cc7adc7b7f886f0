"""Which rows make a gap bound wide: the recursion of `recursion.py`, followed forwards.

A unit of weight starts in G. It follows the policy while the policy's own action attains G, and otherwise splits
into U, which follows the most hopeful actions, and L, which follows the policy. Each row is charged its weight times
what its ball and its reward's interval add to the centre's mean. Their sum can exceed the bound, which a rival's
estimated disadvantage offsets. They guide sampling, and prove nothing.
"""

import numpy as np

from scoutrl.certification.balls import Balls
from scoutrl.certification.certifier import Certifier
from scoutrl.certification.recursion import GAP, LOWER, RIVAL, UPPER, Trace, bound_block, lanes_for
from scoutrl.certification.rewards import Rewards
from scoutrl.core.arrays import Flags, Floats
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.core.jit import allocating_kernel
from scoutrl.core.mixture import Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import ANY_STEP, Tasks
from scoutrl.planning.evaluation import stack_tables


def width_shares(
    certifier: Certifier, tasks: Tasks, task: int, policy: Policy | Mixture, discount: float = 1.0
) -> Floats:
    """[layers, S, A]: about how much each row adds to one task's `gap_bound`, in the reward's units."""
    if isinstance(policy, Mixture):
        raise ScoutError("a mixture of policies has no bound to share out")
    counts, bounds, size = certifier.counts, certifier.rewards(tasks), lanes_for(certifier.counts, 1)
    rewards, table = bounds.block(np.full(size, task), discount), stack_tables([policy] * size, counts.empirical)
    horizon, (_, n_states, n_actions), n_slots = counts.horizon, counts.shape, counts.empirical.n_outcomes + 1
    require_memory(48.0 * horizon * n_states * (n_actions + 2), "tracing a bound", "use a coarser state")
    trace = Trace(np.zeros((horizon, n_states, 4, n_actions)), np.zeros((horizon, 3, n_slots)))
    bound_block(counts, bounds.balls, rewards, table, discount, trace=trace)
    chances = table[..., 0].copy() if policy.stochastic else np.eye(n_actions)[table[..., 0]]
    return _follow(bounds.balls, counts.space.available, rewards, chances, discount, trace).reshape(counts.shape)


@allocating_kernel
def _follow(balls: Balls, available: Flags, rewards: Rewards, chances: Floats, discount: float, trace: Trace) -> Floats:
    (indptr, outcome, prob), (horizon, n_states, n_actions) = balls.centre, chances.shape
    shares, weight = np.zeros(len(balls.radius) - 1), np.zeros((horizon + 1, 3, trace.after.shape[2]))
    for e in range(indptr[-2], indptr[-1]):
        weight[0, GAP, outcome[e]] = prob[e]
    target, due = (rewards.goals[0, 0], rewards.goals[1, 0]) if rewards.goals.size else (-1, ANY_STEP)
    for h in range(horizon):
        for s in range(n_states):
            if s == target and due in (ANY_STEP, h):
                continue
            q, pi, hopeful, rival = trace.q[h, s], chances[h, s], -1, -1
            for a in range(n_actions):
                if available[s, a]:
                    hopeful = a if hopeful < 0 or q[UPPER, a] > q[UPPER, hopeful] else hopeful
                    rival = a if rival < 0 or q[RIVAL, a] > q[RIVAL, rival] else rival
            for a in range(n_actions):
                pair, gap = s * n_actions + a, weight[h, GAP, s]
                row, stays = (h * available.size + pair) % len(shares), gap * pi[a] * (a == rival)
                upper = weight[h, UPPER, s] * (a == hopeful) + gap * (a == rival) - stays
                for side, flow in enumerate((upper, (weight[h, LOWER, s] + gap) * pi[a] - stays, stays)):
                    if flow <= 0:
                        continue
                    sign = (1.0, -1.0, 0.0)[side]
                    mean = sign * rewards.row[h % len(rewards.row), pair, 0] if rewards.row.size else 0.0
                    for e in range(indptr[row], indptr[row + 1]):
                        mean += prob[e] * trace.after[h, side, outcome[e]]
                        if rewards.edge.size:
                            mean += prob[e] * sign * rewards.edge[h % len(rewards.edge), e, 0]
                        weight[h + 1, side, outcome[e]] += discount * flow * prob[e]
                    shares[row] += flow * max(q[side, a] - mean, 0.0)
    return shares
