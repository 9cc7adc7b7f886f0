"""Small models that are aimed at the bounds' weak points, and the exact truth about policies on them."""

from dataclasses import replace

import numpy as np
from support.textbook import random_model, textbook_value

import scoutrl as sr
from scoutrl.core.labels import Labels


def with_transitions(model, p, ends, start):
    """The same model with other dense arrays; `mdp` is left as it was."""
    return type(model)(**{**vars(model), "p": p, "ends": ends, "start": start})


def rebuilt(model, p, ends, start):
    """With stationary arrays [S,A,S], and the `mdp` to match."""
    shape = model.p.shape
    model = with_transitions(model, np.broadcast_to(p, shape), np.broadcast_to(ends, shape), start)
    model.mdp = sr.MDP(p, terminating=ends, start=start, horizon=shape[0], available=model.available)
    return model


def rare_state(seed):
    """The last state absorbs, and one row and the start lead to it about once in the whole run."""
    model = random_model(seed, 4, 2, masked=False)
    p, ends, start = model.p[0].copy(), model.ends[0].copy(), np.array([0.99, 0, 0, 0.01])
    p[..., 3] = ends[..., 3] = ends[3] = 0
    p[0, seed % 2, 3], p[3] = 0.02, np.eye(4)[3]
    totals = p.sum(axis=2, keepdims=True)
    return rebuilt(model, p / totals, ends / totals, start)


def near_tie(seed):
    """Both actions toss nearly the same coin between two absorbing states: all of the gap is in two rows."""
    model, p = random_model(seed, 3, 2, horizon=2, masked=False), np.zeros((3, 2, 3))
    p[0], p[1, :, 1], p[2, :, 2] = [[0, 0.5, 0.5], [0, 0.55, 0.45]], 1, 1
    return rebuilt(model, p, 0 * p, np.eye(3)[0])


FAMILIES = (
    lambda seed: random_model(seed, 4, 2),
    lambda seed: random_model(seed, 3, 2, horizon=3, per_step=True),
    rare_state,
    near_tie,
)


def undeclared(data):
    """As if nobody knew the states: only those seen are listed."""
    record = data.record
    seen = np.union1d(record.state, record.next_state).astype(np.int32)
    index = np.zeros(data.n_states, np.int32)
    index[seen] = np.arange(len(seen))
    space = replace(
        data.space, states=Labels(seen.tolist()), available=data.space.available[seen], declared_states=None
    )
    return replace(
        data, space=space, record=record._replace(state=index[record.state], next_state=index[record.next_state])
    )


def chances_of(policy, model):
    table = policy.table_in(model.mdp.space)
    return table if table.ndim == 3 else np.eye(model.mdp.n_actions)[table]


def true_values(model, rewards, policy, discount=1.0):
    """The policy's value and the optimum. `rewards` broadcast to [H,S,A,S], or are a state to reach."""
    chances = chances_of(policy, model)
    if np.ndim(rewards):
        return textbook_value(model, rewards, discount, chances), textbook_value(model, rewards, discount)
    there = np.arange(len(model.start)) == rewards
    stopped = with_transitions(model, model.p, np.where(there, model.p, model.ends), model.start * ~there)
    return tuple(model.start[rewards] + textbook_value(stopped, discount * there, discount, c) for c in (chances, None))


def holds(bounds, i, value, best):
    low, high, gap = (column[i] for column in bounds[:3])
    return low - 1e-12 <= value and best <= high + 1e-12 and best - value <= gap + 1e-12
