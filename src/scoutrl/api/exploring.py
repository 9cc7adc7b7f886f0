"""`explore`: run a method on a source until a budget ends or a certificate is reached."""

import secrets
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

from scoutrl.api.naming import method_from
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.mdp import MDP
from scoutrl.core.recorder import Recorder
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.simulator import Simulator
from scoutrl.envs.source import Source
from scoutrl.exploration import explorers
from scoutrl.exploration.explorer import Explorer
from scoutrl.exploration.history import History
from scoutrl.exploration.loop import Loop


def explore(
    source: Any,
    *,
    episodes: int | None = None,
    tasks: Tasks | None = None,
    horizon: int | None = None,
    method: str | Explorer = "scout",
    seed: int | None = None,
    state: Callable[..., Any] | None = None,
    n_states: int | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> Dataset:
    """Collect episodes without rewards to steer them."""
    episodes = whole_number("episodes", episodes)
    seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)
    explorer = copy(method_from(method, explorers, Explorer))
    player: Source
    if isinstance(source, MDP):
        if horizon not in (None, source.horizon):
            raise ScoutError(f"the model's horizon is {source.horizon}, not {horizon}")
        player = Simulator(source, seed)
    else:
        from scoutrl.envs.gym.making import make_env
        from scoutrl.envs.gym.player import GymPlayer

        player = GymPlayer(make_env(source, env_args), seed, horizon, state, n_states)
    recorder = Recorder(player.blank)
    recorder.reserve(min(episodes, 2**25 // player.blank.horizon))
    loop = Loop(player, explorer, History(recorder, seed, episodes, tasks, getattr(player, "space_size", None)))
    for _ in loop.advance(episodes):
        pass
    return replace(recorder.data(), origin={"method": repr(explorer), "seed": seed, **explorer.notes()})
