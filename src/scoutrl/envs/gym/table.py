"""The model that an environment publishes: a toy-text table `P`, or ICU-Sepsis's `dynamics`."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scoutrl.core.errors import ScoutError
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.gym.making import action_labels, horizon_of, layout_of


class Published(NamedTuple):
    mdp: MDP
    rewards: Tasks
    spread: Any  # sparse [S*A, S]: how far a reward may lie from its mean, where a move is listed with several


def published_model(env: Any, horizon: int | None) -> Published:
    inner = env.unwrapped
    if hasattr(inner, "P") and hasattr(inner, "initial_state_distrib"):
        parts = _from_toy_text(inner)
    elif isinstance(getattr(inner, "dynamics", None), dict) and "tx_mat" in inner.dynamics:
        parts = _from_dynamics(inner.dynamics)
    else:
        raise ScoutError(f"{inner} publishes no table of transitions: explore it instead")
    spread = parts.pop("spread", sparse.csr_array(parts["transitions"].shape))
    mdp = MDP(**parts, horizon=horizon_of(env, horizon), actions=action_labels(env), layout=layout_of(env))
    assert mdp.rewards is not None
    return Published(mdp, mdp.rewards, spread)


def _from_toy_text(env: Any) -> dict[str, Any]:
    n_states, n_actions = len(env.P), int(env.action_space.n)
    entries = [(s * n_actions + a, *move) for s in env.P for a in env.P[s] for move in env.P[s][a] if move[0] > 0]
    row, chance, arrival, reward, ends = map(np.array, zip(*entries, strict=True))

    def matrix(values: Any) -> Any:
        """Adds up the entries of a move that is listed twice."""
        return sparse.csr_array((values, (row, arrival)), shape=(n_states * n_actions, n_states))

    transitions = matrix(chance)
    rewards = matrix(reward * (chance / transitions[row, arrival]))
    return {
        "transitions": transitions,
        "terminating": matrix(chance * ends),
        "rewards": rewards,
        "spread": matrix(np.abs(reward - rewards[row, arrival])),
        "available": [env.action_mask(s) for s in range(n_states)] if hasattr(env, "action_mask") else None,
        "start": np.asarray(env.initial_state_distrib, dtype=np.float64),
    }


def _from_dynamics(dynamics: dict[str, Any]) -> dict[str, Any]:
    n_states, n_actions, _ = dynamics["tx_mat"].shape
    available = np.zeros((n_states, n_actions), dtype=bool)
    for s, actions in enumerate(dynamics["admissible_actions"]):
        available[s, list(actions)] = True
    return {
        "transitions": sparse.csr_array(dynamics["tx_mat"].reshape(-1, n_states)),
        "terminal": range(n_states - 3, n_states),  # death, survival and the absorbing state after them
        "rewards": sparse.csr_array(dynamics["r_mat"].reshape(-1, n_states)),
        "available": available,
        "start": dynamics["d_0"],
    }
