"""From what the user gave to one Gymnasium environment, and what that environment declares."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import Labels
from scoutrl.core.space import Layout

_KEEP_REWARDS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    gym.ObservationWrapper,
    gym.ActionWrapper,
)
_MOVES = {"FrozenLakeEnv": ((0, -1), (1, 0), (0, 1), (-1, 0)), "CliffWalkingEnv": ((-1, 0), (0, 1), (1, 0), (0, -1))}


def make_env(source: Any, env_args: Mapping[str, Any] | None = None) -> Any:
    """From an environment, its id, or a function that makes one."""
    env, arguments = source, env_args or {}
    try:
        if isinstance(source, str):
            env = gym.make(source, **{"disable_env_checker": True, **arguments})
        elif callable(source):
            env = source(**arguments)
        elif arguments:
            raise TypeError("env_args need an id or a function, and this environment is already made")
    except Exception as error:
        raise ScoutError(f"cannot make the environment {source!r}: {error}") from error
    if isinstance(env, gym.vector.VectorEnv):
        raise ScoutError("a vector environment invents transitions when it resets itself: pass one env, and workers=")
    if not isinstance(env, gym.Env):
        raise ScoutError(f"expected an MDP, a Gymnasium environment, its id or a function that makes one; got {env!r}")
    return env


def horizon_of(env: Any, horizon: int | None) -> int:
    if horizon is not None:
        return whole_number("horizon", horizon)
    limits = [layer._max_episode_steps for layer in _layers(env) if isinstance(layer, wrappers.TimeLimit)]
    if not limits:
        raise ScoutError("the environment has no time limit: give a horizon")
    return int(min(limits))


def action_labels(env: Any) -> Labels:
    space = env.action_space
    if not isinstance(space, spaces.Discrete):
        raise ScoutError(f"actions must be Discrete, not {space}: wrap the environment to number its actions")
    return Labels(range(int(space.start), int(space.start + space.n)), "action")


def count_states(space: Any) -> int | None:
    """The size of a discrete observation space; None where it is unbounded."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        sizes = [count_states(part) for part in (space.values() if isinstance(space, spaces.Dict) else space)]
        return None if None in sizes else math.prod(size or 1 for size in sizes)
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return math.prod(space.nvec.ravel().tolist())
    if isinstance(space, spaces.MultiBinary):
        return int(2 ** math.prod(space.shape))
    if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iub":
        sizes = [int(high) - int(low) + 1 for low, high in zip(space.low.flat, space.high.flat, strict=True)]
        return math.prod(size or 1 for size in sizes) if space.is_bounded() else None
    raise ScoutError(f"observations in {space} are not discrete: pass state=, a function that gives the state's label")


def declared_rewards(env: Any) -> dict[str, tuple[float, float] | None]:
    """A name and range per reward. A declaration beneath a wrapper that may change rewards is not trusted."""
    for layer in _layers(env):
        if (box := getattr(layer, "reward_space", None)) is not None:
            return {f"reward_{i}": _finite(*ends) for i, ends in enumerate(zip(box.low, box.high, strict=True))}
        if (ends := getattr(layer, "reward_range", None)) is not None:
            return {"reward": _finite(*ends)}
        if not isinstance(layer, _KEEP_REWARDS):
            break
    return {"reward": None}


def layout_of(env: Any) -> Layout | None:
    inner = env.unwrapped
    if (moves := _MOVES.get(type(inner).__name__)) is None or env.observation_space != inner.observation_space:
        return None
    cells = inner.desc.astype(str) if hasattr(inner, "desc") else np.where(inner._cliff, "H", ".")
    return Layout(tuple("".join(row) for row in cells), moves)


def _finite(low: float, high: float) -> tuple[float, float] | None:
    return (float(low), float(high)) if math.isfinite(low) and math.isfinite(high) else None


def _layers(env: Any) -> Iterator[Any]:
    yield env
    if isinstance(env, gym.Wrapper):
        yield from _layers(env.env)
