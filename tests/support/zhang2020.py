"""Algorithm 1 of Zhang, Ma and Singla 2020, transcribed line by line."""

import math

import numpy as np


def first_bonus(c, p, n_tasks, shape, episodes):
    horizon, n_states, n_actions = shape
    iota = math.log(n_states * n_actions * horizon * episodes / p)
    return c * math.sqrt(horizon**3 * (math.log(n_tasks) + iota))


def episodes_of(data, rewards=None):
    """Each episode as a list of (s, a, r, s', terminated)."""
    record = data.record
    rewards = np.zeros(data.transitions) if rewards is None else rewards
    steps = list(zip(record.state, record.action, rewards, record.next_state, record.terminated, strict=True))
    return [steps[begin:end] for begin, end in zip(record.offsets, record.offsets[1:], strict=False)]


def optimistic_q(episodes, available, horizon, b_1, idle=0.0, discount=1.0):
    """Q before each episode, [K, H, S, A]. After termination each step is known to pay `idle`."""
    q = np.where(available, np.full((horizon, *available.shape), float(horizon)), -np.inf)
    n, before = np.zeros(q.shape), []
    for episode in episodes:
        before.append(q.copy())
        for h, (s, a, r, s_next, terminated) in enumerate(episode):
            t = n[h, s, a] = n[h, s, a] + 1
            alpha, b = (horizon + 1) / (horizon + t), b_1 / math.sqrt(t)
            v = min(horizon, q[h + 1, s_next].max()) if h + 1 < horizon else 0
            if terminated:
                v = sum(idle * discount**i for i in range(horizon - h - 1))
            q[h, s, a] = (1 - alpha) * q[h, s, a] + alpha * (r + discount * v + b)
    return np.array(before)


def acts_greedily(episodes, q):
    return all(a == q[k, h, s].argmax() for k, steps in enumerate(episodes) for h, (s, a, *_) in enumerate(steps))
