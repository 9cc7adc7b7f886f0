"""The models and tasks on which episodes are counted. Settings are chosen on `TUNING`, and never on `HELD_OUT`."""

from collections.abc import Callable
from functools import cache

import numpy as np

import scoutrl as sr
from scoutrl.core.arrays import Ints
from scoutrl.planning.occupancy import occupancy

_MAKERS: dict[str, Callable[[], sr.MDP]] = {
    "chain": lambda: sr.envs.double_chain(),
    "grid": lambda: sr.envs.slippery_grid(),
    "garnet": lambda: sr.envs.garnet(),
    "lake": lambda: sr.MDP.from_gymnasium("FrozenLake8x8-v1", 60),
    "lock": lambda: sr.envs.combination_lock(),
    "river": lambda: sr.envs.river_swim(),
    "rooms": lambda: sr.envs.rooms(),
    "taxi": lambda: sr.MDP.from_gymnasium("Taxi-v4", 40, env_args={"is_rainy": True}),
    "sepsis": lambda: sr.MDP.from_gymnasium("icu_sepsis:Sepsis/ICU-Sepsis-v2", 20),
}
MODELS = tuple(_MAKERS)
TUNING, HELD_OUT = MODELS[:5], MODELS[5:]
KINDS = ("reach", "known", "sampled")


@cache
def model(name: str) -> sr.MDP:
    return _MAKERS[name]()


def tasks(mdp: sr.MDP, kind: str, most: int | None = None, seed: int = 0) -> sr.Tasks:
    """At most `most` tasks of one kind.

    reach: one per state that can be reached, or an evenly spread choice of them.
    known: 16 by default, with a reward drawn uniformly from [0, 1] for each state and action.
    sampled: the same rewards as the means of Bernoulli draws on the collected transitions.
    """
    if kind == "reach":
        targets = reachable(mdp)
        spread = np.linspace(0, len(targets) - 1, min(most or len(targets), len(targets))).round().astype(int)
        return sr.Tasks.reach([mdp.states[s] for s in targets[spread]])
    known = sr.Tasks.from_array(np.random.default_rng(seed).random((most or 16, mdp.n_states, mdp.n_actions)))
    return {"known": known, "sampled": sr.Tasks.bernoulli(known, seed)}[kind]


def reachable(mdp: sr.MDP) -> Ints:
    """The states that some policy can enter within the horizon."""
    available = mdp.space.available
    anywhere = np.tile(available / available.sum(axis=1, keepdims=True), (mdp.horizon, 1, 1))
    _, state, action, arrival = mdp.edges()
    return np.unique(arrival[occupancy(mdp, anywhere).any(axis=0)[state, action]])
