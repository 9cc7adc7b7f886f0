"""From what the user gave to one Gymnasium environment, and what that environment declares."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import Labels
from scoutrl.core.space import Layout

_KEEP_REWARDS = (
    gym.Wrapper,
    gym.ObservationWrapper,
    gym.ActionWrapper,
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
)
_MOVES = {"FrozenLakeEnv": ((0, -1), (1, 0), (0, 1), (-1, 0)), "CliffWalkingEnv": ((-1, 0), (0, 1), (1, 0), (0, -1))}
_MOST_ACTIONS = 100_000


def make_env(source: Any, env_args: Mapping[str, Any] | None = None, also: type | tuple[()] = ()) -> Any:
    """From an environment, its id, or a function that makes one. The function may make an `also` instead."""
    env, arguments = source, env_args or {}
    try:
        if isinstance(source, str):
            env = gym.make(source, **{"disable_env_checker": True, **arguments})
        elif callable(source) and not isinstance(source, gym.Env):
            env = source(**arguments)
        elif arguments:
            raise TypeError("env_args need an id or a function, and this environment is already made")
    except Exception as error:
        name = getattr(source, "__qualname__", source)
        raise ScoutError(f"cannot make the environment {name}: {type(error).__name__}: {error}") from error
    if isinstance(env, also):
        return env
    if isinstance(env, gym.vector.VectorEnv):
        raise ScoutError("a vector environment invents transitions when it resets itself: pass one env, and workers=")
    if not isinstance(env, gym.Env):
        raise ScoutError(f"expected an MDP, a Gymnasium environment, its id or a function that makes one; got {env!r}")
    if missing := [name for name in ("observation_space", "action_space") if not hasattr(env, name)]:
        raise ScoutError(f"the environment {env} has no {missing[0]}")
    return env


def layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outermost in, then the environment itself."""
    yield env
    if isinstance(env, gym.Wrapper):
        yield from layers(env.env)


def horizon_of(env: Any, horizon: int | None) -> int:
    if horizon is not None:
        return whole_number("horizon", horizon)
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, wrappers.TimeLimit)]
    if isinstance(own := getattr(env.unwrapped, "max_steps", None), int):  # as MiniGrid keeps it
        limits.append(own)
    if not limits:
        raise ScoutError("the environment has no time limit: give a horizon")
    return whole_number("the time limit", min(limits))


def action_labels(env: Any) -> Labels:
    """Integers, or tuples of them for a space with several parts."""
    return Labels(_members(env.action_space), "action")


def action_values(env: Any) -> list[Any]:
    """Each action as `step` takes it."""

    def value(space: Any, label: Any) -> Any:
        if isinstance(space, spaces.Tuple):
            return tuple(map(value, space, label))
        return label if isinstance(space, spaces.Discrete) else np.array(label, space.dtype).reshape(space.shape)

    return [value(env.action_space, label) for label in action_labels(env)]


def count_states(space: Any) -> float:
    """The size of a discrete observation space; infinite where it is unbounded."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return math.prod(map(count_states, space.values() if isinstance(space, spaces.Dict) else space))
    if isinstance(space, spaces.Discrete):
        return float(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return math.prod(map(float, space.nvec.flat))
    if isinstance(space, spaces.MultiBinary):
        return math.prod([2.0] * math.prod(space.shape))
    if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iub":
        return math.prod((1.0 * space.high - space.low + 1).ravel().tolist()) if space.is_bounded() else math.inf
    if isinstance(space, spaces.Text):
        return math.inf
    kind = f"{space.dtype} Box" if isinstance(space, spaces.Box) else type(space).__name__
    raise ScoutError(f"observations in a {kind} are not discrete: pass state=, a function that gives a state's label")


def declared_rewards(env: Any) -> dict[str, tuple[float, float] | None]:
    """A name and range per reward. A declaration beneath a wrapper that may change rewards is not trusted."""
    for layer in layers(env):
        if isinstance(box := getattr(layer, "reward_space", None), spaces.Box):
            return _named([_finite(*ends) for ends in zip(box.low.flat, box.high.flat, strict=True)])
        if (ends := getattr(layer, "reward_range", None)) is not None:
            return _named([_finite(*ends)])
        if not any(type(layer).step is keeper.step for keeper in _KEEP_REWARDS):
            break
    if not any(hasattr(layer, "reward_space") for layer in layers(env)):
        return _named([None])
    env.reset(seed=0)  # only a step tells whether the wrapper leaves the reward a vector
    return _named([None] * np.size(env.step(action_values(env)[0])[1]))


def layout_of(env: Any) -> Layout | None:
    inner = env.unwrapped
    if (moves := _MOVES.get(type(inner).__name__)) is None or env.observation_space != inner.observation_space:
        return None
    cells = inner.desc.astype(str) if hasattr(inner, "desc") else np.where(inner._cliff, "H", ".")
    return Layout(tuple("".join(row) for row in cells), moves)


def _members(space: Any) -> Sequence[Any]:
    parts: list[Sequence[Any]]
    if isinstance(space, spaces.Discrete):
        parts = [range(int(space.start), int(space.start + space.n))]
    elif isinstance(space, spaces.MultiDiscrete):
        parts = [range(start, start + n) for start, n in zip(space.start.flat, space.nvec.flat, strict=True)]
    elif isinstance(space, spaces.MultiBinary):
        parts = [range(2)] * math.prod(space.shape)
    elif isinstance(space, spaces.Tuple):
        parts = [_members(part) for part in space]
    else:
        raise ScoutError(f"actions must be discrete, not {space}: wrap the environment to number its actions")
    if math.prod(map(len, parts)) > _MOST_ACTIONS:
        raise ScoutError(f"{space} has more than the limit of {_MOST_ACTIONS:,} actions")
    return parts[0] if isinstance(space, spaces.Discrete) else list(itertools.product(*parts))


def _named(ranges: list[tuple[float, float] | None]) -> dict[str, tuple[float, float] | None]:
    return {"reward" if len(ranges) == 1 else f"reward_{i}": ends for i, ends in enumerate(ranges)}


def _finite(low: float, high: float) -> tuple[float, float] | None:
    """A float32 bound also covers the decimal number that it was rounded from."""
    if not (math.isfinite(low) and math.isfinite(high)):
        return None
    return min(float(low), float(str(low))), max(float(high), float(str(high)))
