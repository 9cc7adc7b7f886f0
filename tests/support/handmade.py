"""Data sets written out step by step."""

import numpy as np

import scoutrl as sr
from scoutrl.core.episodes import Episodes
from scoutrl.core.labels import Labels
from scoutrl.core.space import Space


def dataset(episodes, n_states, n_actions=2, horizon=1, declared=True, reward_range=None):
    """Episodes are lists of (state, action, next state, terminated, reward)."""
    state, action, arrival, ended, reward = zip(*(step for episode in episodes for step in episode), strict=True)
    offsets = np.cumsum([0, *map(len, episodes)])
    record = Episodes(offsets, *np.int32([state, action, arrival]), np.array(ended, bool), np.float64(reward)[:, None])
    available = np.ones((n_states, n_actions), bool)
    space = Space(Labels(n_states), Labels(n_actions, "action"), available, horizon, n_states if declared else None)
    return sr.Dataset(space, record, {"reward": reward_range})
