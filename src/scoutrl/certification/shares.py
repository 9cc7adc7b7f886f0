"""Which rows make a gap bound wide: the recursion of `recursion.py`, followed forwards.

A unit of weight starts in G. It follows the policy while the policy's own action attains G, and otherwise splits into
U, which follows the most hopeful actions (softly, as they take turns), and L, which follows the policy. Each row is
charged its weight times what its ball and its reward's interval add to the centre's mean. Their sum can exceed the
bound, which a rival's estimated disadvantage offsets. They guide sampling, and prove nothing.
"""

import numpy as np

from scoutrl.certification.balls import Balls
from scoutrl.certification.certifier import Certifier
from scoutrl.certification.recursion import GAP, LOWER, RIVAL, UPPER, Trace, bound_block, lanes_for
from scoutrl.certification.rewards import Rewards
from scoutrl.core.arrays import Floats
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.core.jit import kernel
from scoutrl.core.mixture import Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import ANY_STEP, Tasks
from scoutrl.planning.evaluation import stack_tables

_SOFTNESS = 0.7  # of the bound per step: an action that falls short of the best by this much has 1/e of its weight


def width_shares(
    certifier: Certifier, tasks: Tasks, task: int, policy: Policy | Mixture, discount: float = 1.0
) -> Floats:
    """[layers, S, A]: about how much each row adds to one task's `gap_bound`, in the reward's units."""
    if isinstance(policy, Mixture):
        raise ScoutError("a mixture of policies has no bound to share out")
    counts, bounds, size = certifier.counts, certifier.rewards(tasks), lanes_for(certifier.counts, 1)
    rewards, table = bounds.block(np.full(size, task), discount), stack_tables([policy] * size, counts.empirical)
    horizon, (_, n_states, n_actions), n_slots = counts.horizon, counts.shape, counts.empirical.n_outcomes + 1
    require_memory(96.0 * horizon * n_states * (n_actions + 2), "tracing a bound", "use a coarser state")
    trace = Trace(np.zeros((horizon, n_states, 4, n_actions)), np.zeros((horizon, 3, n_slots)))
    gap = bound_block(counts, bounds.balls, rewards, table, discount, trace=trace)[GAP, 0]

    def nearly_best(q: Floats) -> Floats:
        q = np.where(counts.space.available, q, -np.inf)
        odds = np.exp((q - q.max(axis=2, keepdims=True)) / (_SOFTNESS * gap / horizon + 1e-100))
        return odds / odds.sum(axis=2, keepdims=True)

    chances = table[..., 0] if policy.stochastic else np.eye(n_actions)[table[..., 0]]
    choices = np.stack([nearly_best(trace.q[:, :, UPPER]), chances, nearly_best(trace.q[:, :, RIVAL])])
    shares, weight = np.zeros(counts.visits.size), np.zeros((horizon + 1, 3, n_slots))
    _follow(bounds.balls, rewards, choices, float(discount), trace, weight, shares)
    return shares.reshape(counts.shape)


@kernel
def _follow(
    balls: Balls, rewards: Rewards, choices: Floats, discount: float, trace: Trace, weight: Floats, shares: Floats
) -> None:
    """`choices` [3, H, S, A] are the chances of the actions that attain U, L and G."""
    (indptr, outcome, prob), (_, horizon, n_states, n_actions) = balls.centre, choices.shape
    for e in range(indptr[-2], indptr[-1]):
        weight[0, GAP, outcome[e]] = prob[e]
    for h in range(horizon):
        for s in range(n_states):
            if len(rewards.goals) and s == rewards.goals[0, 0] and rewards.goals[1, 0] in (ANY_STEP, h):
                continue
            for a in range(n_actions):
                pair, gap = s * n_actions + a, weight[h, GAP, s]
                row = (h * n_states * n_actions + pair) % len(shares)
                stays = gap * choices[GAP, h, s, a] * choices[LOWER, h, s, a]
                upper = weight[h, UPPER, s] * choices[UPPER, h, s, a] + gap * choices[GAP, h, s, a] - stays
                flows = upper, (weight[h, LOWER, s] + gap) * choices[LOWER, h, s, a] - stays, stays
                for side in range(3):
                    if flows[side] <= 1e-12:
                        continue
                    sign = (1.0, -1.0, 0.0)[side]
                    mean = sign * rewards.row[h % len(rewards.row), pair, 0] if rewards.row.size else 0.0
                    for e in range(indptr[row], indptr[row + 1]):
                        mean += prob[e] * trace.after[h, side, outcome[e]]
                        if rewards.edge.size:
                            mean += prob[e] * sign * rewards.edge[h % len(rewards.edge), e, 0]
                        weight[h + 1, side, outcome[e]] += discount * flows[side] * prob[e]
                    shares[row] += flows[side] * max(trace.q[h, s, side, a] - mean, 0.0)
