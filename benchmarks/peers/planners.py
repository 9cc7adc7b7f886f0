"""Planning by other means. Each returns values and policies, in float64."""

import numpy as np

from benchmarks.peers.inputs import HORIZON, SHAPES, rewards, transitions


def quantecon(shape: str, tasks: int):
    """The state-action form, which is its fastest on all three shapes. The model is built once, outside the timing."""
    from quantecon.markov import DiscreteDP, backward_induction

    n_states, n_actions, _ = SHAPES[shape]
    payoffs = rewards(shape, tasks).reshape(tasks, -1)
    pairs = np.divmod(np.arange(n_states * n_actions), n_actions)
    problem = DiscreteDP(payoffs[0], transitions(shape).reshape(-1, n_states), 1.0, *pairs)

    def solve(payoff):
        problem.R = payoff
        values, policy = backward_induction(problem, HORIZON)
        return values[0, 0], policy

    return lambda: [solve(payoff) for payoff in payoffs]


def mdptoolbox(shape: str, tasks: int):
    from mdptoolbox.mdp import FiniteHorizon

    n_states, n_actions, _ = SHAPES[shape]
    matrix = transitions(shape).reshape(-1, n_states)
    by_action = [matrix[a::n_actions].copy() for a in range(n_actions)]
    problems = [FiniteHorizon(by_action, payoff, 1.0, HORIZON) for payoff in rewards(shape, tasks)]
    return lambda: [problem.run() for problem in problems]


def batched_scipy(shape: str, tasks: int, block: int):
    """Tasks as columns, and the best action by comparisons, which is far faster than argmax."""
    n_states, n_actions, _ = SHAPES[shape]
    order = np.arange(n_states * n_actions).reshape(n_states, n_actions).T.ravel()
    matrix, payoffs = transitions(shape).reshape(-1, n_states)[order], rewards(shape, tasks)

    def solve(chunk):
        payoff = np.ascontiguousarray(chunk.transpose(2, 1, 0))
        values, policy = np.zeros(payoff.shape[1:]), np.zeros((HORIZON, *payoff.shape[1:]), np.int8)
        for h in reversed(range(HORIZON)):
            q = (matrix @ values).reshape(payoff.shape)
            q += payoff
            values = q[0]
            for a in range(1, n_actions):
                np.maximum(policy[h], (q[a] > values).view(np.int8) * np.int8(a), out=policy[h])
                np.maximum(values, q[a], out=values)
        return values[0], policy

    return lambda: [solve(payoffs[first : first + block]) for first in range(0, tasks, block)]
