"""Which rows make a gap bound wide: the recursion of `recursion.py`, followed forwards.

A unit of weight starts in G. It follows the policy while the policy's own action attains G, and otherwise splits
into U, which follows the most hopeful actions, and L, which follows the policy. Each row is charged its weight times
what its ball and its reward's interval add to the centre's mean. The shares guide sampling, and prove nothing.
"""

import numpy as np

from scoutrl.certification.certifier import Certifier
from scoutrl.certification.recursion import GAP, LOWER, RIVAL, UPPER, bound_block
from scoutrl.core.arrays import Floats
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import ANY_STEP, Tasks
from scoutrl.planning.evaluation import stack_tables


def width_shares(certifier: Certifier, tasks: Tasks, task: int, policy: Policy, discount: float = 1.0) -> Floats:
    """[layers, S, A]: about how much of one task's `gap_bound` each row causes, in the reward's units."""
    counts, bounds = certifier.counts, certifier.rewards(tasks)
    balls, rewards = bounds.balls, bounds.block(np.array([task]), discount)
    horizon, (layers, n_states, n_actions) = counts.horizon, counts.shape
    table, trace = stack_tables([policy], counts.empirical), np.zeros((horizon, n_states, 4, n_actions, 1))
    bound_block(counts, balls, rewards, table, discount, trace=trace)

    q, available = trace[..., 0].transpose(2, 0, 1, 3), counts.space.available
    pi = table[..., 0] if table.ndim == 4 else np.eye(n_actions)[table[..., 0]]
    hopeful, rival = (np.eye(n_actions)[np.where(available, q[i], -np.inf).argmax(axis=2)] for i in (UPPER, RIVAL))
    values = np.zeros((horizon + 1, counts.empirical.n_outcomes + 1, 3))
    for side, (choice, part) in enumerate([(hopeful, UPPER), (pi, LOWER), (rival, RIVAL)]):
        values[:horizon, :n_states, side] = (choice * q[part]).sum(axis=2)
    values[:, :n_states, :2] = np.minimum(values[:, :n_states, :2], rewards.to_go[..., 0].T[:, None])
    values[..., GAP] = np.minimum(values[..., GAP], values[..., UPPER] + values[..., LOWER])
    arrived = np.zeros(values.shape[:2], dtype=bool)
    for target, due in rewards.goals.T[rewards.goals[0] >= 0]:
        arrived[slice(None) if due == ANY_STEP else due, target:-1:n_states] = True
    values[arrived] = 1.0, -1.0, 0.0

    centre = balls.centre.to_matrix(values.shape[1])
    kernels = [centre[layer * available.size : (layer + 1) * available.size] for layer in range(layers)]
    backwards = [kernel.T for kernel in kernels]
    known = rewards.row[..., 0] - rewards.row[..., 0].mean(axis=0) if rewards.row.size else None
    paid = balls.centre.sums((balls.centre.weight * rewards.edge[..., 0]).T) if rewards.edge.size else None
    shares, weight = np.zeros(counts.shape), np.zeros((values.shape[1], 3))
    weight[:, GAP] = centre[[-1]].toarray()[0]
    for h in range(horizon):
        layer, here = h % layers, (weight * ~arrived[h, :, None])[:n_states].T[..., None]
        mean = discount * (kernels[layer] @ values[h + 1])
        if known is not None:
            mean[:, :2] += known[:, h % known.shape[1]].T
        if paid is not None:
            mean[:, :2] += paid[layer * available.size : (layer + 1) * available.size, h % paid.shape[1]]
        stays = rival[h] * pi[h]
        flow = np.stack(
            [
                here[UPPER] * hopeful[h] + here[GAP] * (rival[h] - stays),
                here[LOWER] * pi[h] + here[GAP] * (pi[h] - stays),
                here[GAP] * stays,
            ]
        )
        shares[layer] += (flow * (q[:3, h] - mean.T.reshape(flow.shape)).clip(min=0)).sum(axis=0)
        weight = discount * (backwards[layer] @ flow.reshape(3, -1).T)
    return shares
