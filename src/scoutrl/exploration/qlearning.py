"""Optimistic Q-learning with Hoeffding bonuses (Jin, Allen-Zhu, Bubeck and Jordan 2018), for UCB-H and UCBZero.

Q starts at H. On the t-th visit to (h, s, a), with alpha_t = (H + 1) / (H + t) and b_t = b_1 / sqrt(t):

    Q_h(s,a) <- (1 - alpha_t) Q_h(s,a) + alpha_t [r + V_{h+1}(s') + b_t],    V_h(s) = min(H, max_a Q_h(s,a))

V is 0 after the last step and after termination. Actions are greedy for Q, with ties to the first.
`planning.optimism` gives b_1, and the ceiling that stands for H where rewards are not in [0, 1].
"""

import math
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.jit import inlined_kernel, kernel
from scoutrl.core.lanes import ONE, load, maximum, minimum, splat, store, where

NO_REWARD = -1


class Tables(NamedTuple):
    policy: Ints  # [H, S]
    q: Floats  # [H, S, A]
    v: Floats  # [H + 1, S]
    visits: Floats  # [H, S, A]
    ceiling: Floats  # [H]
    first_bonus: float
    reward: int  # the column of the recorded reward r, or NO_REWARD

    @classmethod
    def initial(cls, shape: tuple[int, int, int], ceiling: Floats, first_bonus: float, reward: int) -> "Tables":
        q, v = np.zeros(shape) + ceiling[:, None, None], np.zeros(shape[1]) + np.append(ceiling, 0)[:, None]
        return cls(np.zeros(shape[:2], np.int32), q, v, np.zeros(shape), ceiling, first_bonus, reward)


@inlined_kernel
def learn_step(tables: Tables, available: Flags, tape: Episodes, h: int, entry: int) -> None:
    policy, q, v, visits, ceiling, first_bonus, reward = tables
    (horizon, _, n_actions), i = q.shape, np.uint64(entry)
    s, a = np.uint32(tape.state[i]), np.uint32(tape.action[i])
    t = visits[h, s, a] = visits[h, s, a] + 1
    alpha = (horizon + 1) / (horizon + t)
    target = 0.0 if tape.terminated[i] else v[h + 1, np.uint32(tape.next_state[i])]
    if reward != NO_REWARD:
        target += tape.rewards[i, reward]
    q[h, s, a] = (1 - alpha) * q[h, s, a] + alpha * (target + first_bonus / math.sqrt(t))
    best, greedy = splat(-math.inf, ONE), splat(0, ONE)
    for b in range(n_actions):
        if available[s, b]:
            value = load(q, (h, s, b), ONE)
            greedy, best = where(value > best, b, greedy), maximum(value, best)
    store(policy, (h, s), greedy)
    store(v, (h, s), minimum(best, ceiling[h]))


@kernel
def learn(tables: Tables, available: Flags, tape: Episodes, k: int) -> bool:
    begin = tape.offsets[k]
    for h in range(tape.offsets[k + 1] - begin):
        learn_step(tables, available, tape, h, begin + h)
    return False
