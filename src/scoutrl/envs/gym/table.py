"""The model that an environment publishes: a toy-text table `P`, or ICU-Sepsis's `dynamics`."""

from typing import Any

import numpy as np
from scipy import sparse

from scoutrl.core.errors import ScoutError
from scoutrl.core.mdp import MDP
from scoutrl.envs.gym.making import action_labels, horizon_of, layout_of


def published_model(env: Any, horizon: int | None) -> MDP:
    inner = env.unwrapped
    if hasattr(inner, "P") and hasattr(inner, "initial_state_distrib"):
        parts = _from_toy_text(inner)
    elif isinstance(getattr(inner, "dynamics", None), dict) and "tx_mat" in inner.dynamics:
        parts = _from_dynamics(inner.dynamics)
    else:
        raise ScoutError(f"{inner} publishes no table of transitions: explore it instead")
    return MDP(**parts, horizon=horizon_of(env, horizon), actions=action_labels(env), layout=layout_of(env))


def _from_toy_text(env: Any) -> dict[str, Any]:
    n_states, n_actions = len(env.P), int(env.action_space.n)
    entries = [(s * n_actions + a, *move) for s in env.P for a in env.P[s] for move in env.P[s][a] if move[0] > 0]
    row, chance, arrival, reward, ends = map(np.array, zip(*entries, strict=True))

    def matrix(values: Any) -> Any:
        return sparse.csr_array((values, (row, arrival)), shape=(n_states * n_actions, n_states))

    transitions, rewards = matrix(chance), matrix(chance * reward)
    rewards.data /= transitions.data  # one next state can be listed twice, with two rewards
    masks = [env.action_mask(s) for s in range(n_states)] if hasattr(env, "action_mask") else None
    start = np.asarray(env.initial_state_distrib, dtype=np.float64)
    return {
        "transitions": transitions,
        "terminating": matrix(chance * ends),
        "rewards": rewards,
        "available": masks,
        "start": start,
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
