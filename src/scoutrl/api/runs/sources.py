"""A run's source and method from what the user gave, and how its record names them."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import is_dataclass
from functools import partial
from typing import Any

import numpy as np

from scoutrl import envs
from scoutrl.api.naming import method_from
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.simulator import Simulator
from scoutrl.envs.source import Source
from scoutrl.exploration import explorers
from scoutrl.exploration.explorer import Explorer
from scoutrl.io.importing import import_object


def named_source(text: str) -> Any:
    """A built-in model's function, the object at `module:name` or `file.py:name`, or else a Gymnasium id."""
    if (name := text.lower().replace("-", "_")) in dir(envs):
        return getattr(envs, name)
    return import_object(text) if re.fullmatch(r".+:[\w.]+", text) else text


def open_source(
    stack: ExitStack,
    source: Any,
    seed: int,
    horizon: Any,
    state: Any,
    n_states: Any,
    env_args: Mapping[str, Any] | None,
) -> tuple[Source, dict[str, Any]]:
    """A player that `stack` closes, and the settings that a resumed run must share."""
    made = make_source(source, env_args, horizon)
    if isinstance(made, MDP):
        if horizon not in (None, made.horizon):
            raise ScoutError(f"the model's horizon is {made.horizon}, not {horizon}")
        if state is not None or n_states not in (None, made.n_states):
            raise ScoutError("a known model has its states: state= and n_states= are for Gymnasium environments")
        return Simulator(made, seed), {"environment": repr(made)}

    from scoutrl.envs.gym.making import layers
    from scoutrl.envs.gym.player import GymPlayer

    if made is not source:
        stack.callback(made.close)
    player, spec = GymPlayer(made, seed, horizon, state, n_states), made.unwrapped.spec
    stack.callback(player.close)
    *wrappers, inner = (type(layer).__name__ for layer in layers(made) if type(layer).__name__ != "PassiveEnvChecker")
    environment = " < ".join([*wrappers, inner if spec is None else describe(spec.id, spec.kwargs)])
    arguments = {name: describe(value) for name, value in (env_args or {}).items()}
    return player, {"environment": environment, "env_args": arguments, "n_states": player.blank.space.declared_states}


def make_source(source: Any, env_args: Mapping[str, Any] | None, horizon: int | None = None) -> Any:
    """An `MDP` or a Gymnasium environment. A built-in model takes the horizon as one of its arguments."""
    if isinstance(source, MDP):
        if env_args:
            raise ScoutError("env_args need an id or a function, and this model is already made")
        return source
    from scoutrl.envs.gym.making import make_env

    if horizon is not None and getattr(source, "__module__", "").startswith(envs.__name__):
        env_args = {"horizon": horizon, **(env_args or {})}
    return make_env(source, env_args, also=MDP)


def describe(thing: Any, arguments: Mapping[str, Any] | None = None) -> str:
    """A name with its settings, and no address in memory."""
    if isinstance(thing, partial):
        return describe(thing.func, {**thing.keywords, **(arguments or {})})
    if isinstance(thing, str) or hasattr(thing, "__qualname__"):
        name = getattr(thing, "__qualname__", thing)
    elif is_dataclass(thing) or type(thing).__repr__ is not object.__repr__:
        name = repr(thing)
    else:
        name, plain = type(thing).__name__, str | int | float | tuple
        arguments = {k: v for k, v in getattr(thing, "__dict__", {}).items() if k[0] != "_" and isinstance(v, plain)}
    settings = f"({', '.join(f'{key}={value!r}' for key, value in sorted(arguments.items()))})" if arguments else ""
    return re.sub(r" at 0x\w+", "", name + settings)


def explorer_from(method: Any, tasks: Tasks | None, epsilon: float | None = None, delta: float = 0.05) -> Explorer:
    """A run's own copy. Tasks that are known in advance may steer the default method."""
    if tasks is not None and not isinstance(tasks, Tasks):
        raise ScoutError(f"tasks must be Tasks, such as Tasks.reach(states), not {type(tasks).__name__}")
    if tasks is not None and isinstance(method, str) and method.lower() == "scout":
        from scoutrl.api.stopping import explorer_for

        method = explorer_for(tasks, epsilon, delta) or method
    return deepcopy(method_from(method, explorers, Explorer))


def fingerprints(
    explorer: Explorer, episodes: int | None, tasks: Tasks | None, earlier: Dataset | None
) -> dict[str, Any]:
    """What steers a run, beside its source and seed."""
    return {
        "method": describe(explorer),
        "budget": episodes if explorer.needs_budget else None,
        "tasks": None if tasks is None else f"{tasks!r} {digest(' '.join(tasks.names).encode())}",
        "earlier_data": None if earlier is None else f"{earlier.episodes} episodes {digest(*earlier.record)}",
    }


def digest(*arrays: Any) -> str:
    found = hashlib.blake2b(digest_size=8)
    for array in arrays:
        found.update(np.ascontiguousarray(array).data)
    return found.hexdigest()
