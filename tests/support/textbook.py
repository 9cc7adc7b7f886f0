"""Small random models, and textbook backward induction on their dense arrays."""

from types import SimpleNamespace

import numpy as np

import scoutrl as sr


def random_model(seed, n_states=5, n_actions=3, horizon=4, per_step=False, ending=True, masked=True):
    """`p` [H,S,A,S] and the part of it that terminates, `ends`, beside the `mdp` built from them."""
    rng = np.random.default_rng(seed)
    shape = (horizon if per_step else 1, n_states, n_actions, n_states)
    p = rng.random(shape) * (rng.random(shape) < 0.6)
    p[..., 0] += 0.05
    p /= p.sum(axis=-1, keepdims=True)
    ends = p * rng.choice([0, 0.5, 1], shape, p=[0.8, 0.1, 0.1]) * ending
    available = (rng.random(shape[1:3]) < 0.7) | (not masked)
    available[np.arange(n_states), rng.integers(n_actions, size=n_states)] = True
    start = rng.dirichlet(np.ones(n_states))
    layers, axes = (slice(None), "step,state,action,next") if per_step else (0, "state,action,next")
    mdp = sr.MDP(p[layers], terminating=ends[layers], axes=axes, start=start, horizon=horizon, available=available)
    p, ends = (np.broadcast_to(x, (horizon, *shape[1:])) for x in (p, ends))
    return SimpleNamespace(mdp=mdp, p=p, ends=ends, available=available, start=start, rng=rng)


def textbook_value(model, rewards, discount=1.0, chances=None):
    """For rewards that broadcast to [H,S,A,S]: the optimum, or the value of probabilities [H,S,A]."""
    rewards, values = np.broadcast_to(rewards, model.p.shape), np.zeros(len(model.start))
    for h in reversed(range(len(model.p))):
        q = (model.p[h] * rewards[h]).sum(axis=-1) + discount * (model.p[h] - model.ends[h]) @ values
        values = np.where(model.available, q, -np.inf).max(axis=1) if chances is None else (chances[h] * q).sum(axis=1)
    return model.start @ values
