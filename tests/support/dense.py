"""Small random models as plain arrays, and textbook recursions on them."""

from typing import NamedTuple

import numpy as np

import scoutrl as sr


class Dense(NamedTuple):
    mdp: sr.MDP
    moves: np.ndarray  # [H, S, A, S]
    ends: np.ndarray  # the part of `moves` that terminates


def random_model(seed, *, per_step=False, terminating=False, masked=False, shape=(4, 4, 3)):
    horizon, n_states, n_actions = shape
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.full(n_states, 0.5), (horizon if per_step else 1, n_states, n_actions))
    ends = moves * (rng.random(moves.shape) < 0.25 * terminating)
    available = rng.random((n_states, n_actions)) < (0.6 if masked else 1)
    available[np.arange(n_states), rng.integers(n_actions, size=n_states)] = True
    mdp = sr.MDP(
        moves if per_step else moves[0],
        axes="step," * per_step + "state,action,next",
        start={0: 0.7, 1: 0.3},
        horizon=horizon,
        available=available,
        terminating=(ends if per_step else ends[0]) if terminating else None,
    )
    return Dense(mdp, *(np.broadcast_to(array, (*shape, n_states)) for array in (moves, ends)))


def action_values(model, rewards, chances):
    """Q [H, S, A] of probabilities [H, S, A], for rewards that broadcast to [H, S, A, S]."""
    q, v = (model.moves * rewards).sum(axis=3), np.zeros(model.mdp.n_states)
    for h in reversed(range(model.mdp.horizon)):
        q[h] += (model.moves[h] - model.ends[h]) @ v
        v = (chances[h] * q[h]).sum(axis=1)
    return q
