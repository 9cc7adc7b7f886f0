"""An environment's published model, checked against what its `step` does."""

from collections.abc import Mapping
from typing import Any

from scoutrl.core.mdp import MDP
from scoutrl.envs.gym.making import make_env
from scoutrl.envs.gym.table import published_model


def checked_model(source: Any, horizon: int | None, env_args: Mapping[str, Any] | None) -> MDP:
    return published_model(make_env(source, env_args), horizon)
