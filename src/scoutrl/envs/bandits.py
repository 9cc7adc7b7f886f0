"""The hard instances of Zhang, Ma and Singla 2020 (appendix C): trivial dynamics, and N sampled reward functions.

In the bandit of Theorem 10, with arms 0..n and Bernoulli rewards, arm 0 has mean (1 + epsilon)/2. Under hypothesis
l >= 1 arm l has mean 1/2 + epsilon. Every other arm has mean 1/2, so arm l is the best under hypothesis l, 0 included.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, fraction, require_memory, whole_number
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.sampled import BernoulliTasks


class Instance(NamedTuple):
    mdp: MDP
    tasks: Tasks


def hard_bandit(n_arms: int = 3, epsilon: float = 0.1, n_tasks: int = 1, seed: int = 0) -> Instance:
    """Theorem 10. Each task has a hypothesis drawn uniformly; any arm but its best loses at least epsilon/2."""
    return _bandits((n_tasks, 1, 1, n_arms), fraction("epsilon", epsilon), seed)


def parallel_bandits(
    n_states: int = 2, n_actions: int = 3, horizon: int = 4, epsilon: float = 0.1, n_tasks: int = 1, seed: int = 0
) -> Instance:
    """Theorem 5. The start and every move are uniform, so each step and state is a bandit of its own.

    The bandits' epsilon is 4 epsilon / H: an epsilon-optimal policy must take the best arm in half of them.
    """
    margin = 4 * fraction("epsilon", epsilon) / whole_number("horizon", horizon)
    return _bandits((n_tasks, horizon, n_states, n_actions), margin, seed)


def lookalike_bandit(episodes: int, seed: int = 0) -> Instance:
    """Lemma 9. Arm 0 always pays 0.1. Arm 1 pays 0 in the first task, and a fair coin in the 2^episodes log 2 others.

    With probability at least 1/2 one of those gets the same rewards as the first, and no policy is within less
    than 0.08 of optimal for both.
    """
    if whole_number("episodes", episodes) > 20:
        raise ScoutError(f"the number of tasks doubles with each episode: the limit is 20 episodes, not {episodes}")
    means = np.tile([0.1, 0.5], (math.ceil(1 + 2**episodes * math.log(2)), 1, 1))
    means[0, 0, 1] = 0
    return Instance(_uniform_moves(1, 2, 1), _SureFirstArm(Tasks.from_array(means), seed))


class _SureFirstArm(BernoulliTasks):
    def samples(self, data: Dataset, lanes: Ints, span: slice) -> Floats:
        return np.where(data.record.action[span, None] == 0, 0.1, super().samples(data, lanes, span))


def _bandits(shape: tuple[Any, ...], margin: float, seed: int) -> Instance:
    n_tasks, horizon, n_states = map(whole_number, ("n_tasks", "horizon", "n_states"), shape)
    n_arms = whole_number("the number of arms", shape[3], 2)
    if margin > 0.5:
        raise ScoutError(f"epsilon is too large: the best arm would have mean {0.5 + margin:g}")
    require_memory(24.0 * math.prod(shape), f"the means of {n_tasks:,} tasks", "ask for fewer")
    best = np.random.default_rng(whole_number("seed", seed, 0)).integers(n_arms, size=(n_tasks, horizon, n_states, 1))
    means = 0.5 + margin * (np.arange(n_arms) == best)
    means[..., 0] = 0.5 + margin / 2
    tasks = Tasks.bernoulli(means, seed, axes="task,step,state,action")
    return Instance(_uniform_moves(n_states, n_arms, horizon), tasks)


def _uniform_moves(n_states: int, n_actions: int, horizon: int) -> MDP:
    moves = np.full((n_states, n_actions, n_states), 1 / n_states)
    return MDP(moves, axes="state,action,next", start=moves[0, 0], horizon=horizon)
