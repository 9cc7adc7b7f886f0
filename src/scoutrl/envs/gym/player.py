"""A Gymnasium environment as a source, through `reset` and `step` alone."""

import inspect
import traceback
from collections.abc import Callable, Hashable
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

import numba
import numpy as np
from gymnasium import spaces

from scoutrl.core.arrays import Array, Flags
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import Labels, as_label
from scoutrl.core.randomness import key_of
from scoutrl.core.recorder import Recorder
from scoutrl.core.space import Space
from scoutrl.envs.gym.making import action_labels, action_values, count_states, declared_rewards, horizon_of, layout_of
from scoutrl.envs.gym.seeding import StrayGenerators, draw_episode
from scoutrl.envs.source import Source, choose

_MOST_LISTED = 2**20  # a Discrete space up to this size is listed in advance

# A state's index, then its latest mask: as the environment gave it, as a list, and repeated in rows for `choose`.
_Place = tuple[int, Any, list[bool], Flags]


class GymPlayer(Source):
    """`state(observation, env)` or `state(observation)` gives a state's label, where the observation is not one."""

    def __init__(
        self, env: Any, seed: int, horizon: int | None, state: Callable[..., Any] | None, n_states: int | None
    ) -> None:
        self.env, self._key, self._stray = env, key_of(seed, 0), StrayGenerators(env)
        self._state, self._state_takes_env = state, state is not None and _takes_env(state)
        actions, observations, states = action_labels(env), env.observation_space, Labels(0)
        size = count_states(observations) if state is None else np.inf
        self.space_size = int(size) if size < 2**53 else None  # enough for a table, and not trusted for bounds
        declared = None if n_states is None else whole_number("n_states", n_states)
        if isinstance(observations, spaces.Discrete) and size <= _MOST_LISTED and declared in (None, size):
            declared = int(size)
            states = Labels(range(int(observations.start), int(observations.start) + declared))
        available = np.ones((len(states), len(actions)), dtype=bool)
        space = Space(states, actions, available, horizon_of(env, horizon), declared, None if state else layout_of(env))
        rewards = declared_rewards(env)
        self.blank = Dataset(space, Episodes.empty(0, 0, len(rewards)), rewards, ordered=True)
        self.stride = max(1, 2**20 // space.horizon)
        self._actions, self._draws, self._steps = action_values(env), np.empty(space.horizon), range(space.horizon)
        self._recorder: Recorder | None = None
        self._tape: Episodes | None = None
        self._places: dict[Hashable, _Place] = {}
        self._masks: dict[Hashable, tuple[list[bool], Flags]] = {}

    def play(self, policy: Array, recorder: Recorder, stop: int) -> None:
        self.play_episodes(policy, recorder, range(recorder.size, stop))

    def play_episodes(self, policy: Array, recorder: Recorder, numbers: range) -> None:
        """Append the episodes with these numbers. The inner loop keeps to local names and plain Python values."""
        if recorder.tape is not self._tape:
            self._attach(recorder)
        offsets, states, actions, arrivals, endings, rewards = self._views
        step, values, places, draws = self.env.step, self._actions, self._places, self._draws.data
        pick, table, listed = _chooser(policy.dtype, policy.ndim), policy.data, policy.shape[1] * (policy.ndim == 2)
        as_it_is, ndarray = int if self._state is None else None, np.ndarray
        for k in numbers:
            first, h = offsets[recorder.size], 0
            try:
                s, _, allowed, rows = self._reset(recorder, k)
                states[first] = s
                for h in self._steps:
                    if s >= listed or (a := table[h, s]) < 0 or not allowed[a]:
                        a = pick(policy, rows, h, s, draws[h])
                    label, reward, terminated, truncated, info = step(values[a])
                    t = first + h
                    actions[t] = a
                    try:
                        rewards[t] = reward
                        if not isfinite(reward):
                            raise ValueError
                    except (TypeError, ValueError):
                        recorder.tape.rewards[t] = self._checked(reward)
                    if type(label) is not as_it_is:
                        label = self._label(label)
                    place = places.get(label)
                    if terminated:
                        arrivals[t] = place[0] if place else _index(recorder, label)
                        break
                    if "action_mask" in info or "admissible_actions" in info:
                        mask = info.get("action_mask")
                        mask = mask.tobytes() if type(mask) is ndarray else _signature(info)
                    else:
                        mask = None
                    if place is None or place[1] != mask:
                        place = self._meet(recorder, label, info)
                    s, _, allowed, rows = place
                    arrivals[t] = s
                    if truncated:
                        break
            except Exception as error:
                raise ScoutError(f"episode {k:,} failed at step {h:,}: {_cause(error)}") from error
            states[first + 1 : t + 1] = arrivals[first:t]
            endings[first:t], endings[t] = self._continuing[: t - first], terminated
            offsets[recorder.size + 1] = t + 1
            recorder.size += 1

    def close(self) -> None:
        self._stray.restore()

    def __getstate__(self) -> dict[str, Any]:
        """A copy for a worker leaves the recording behind."""
        return vars(self) | {
            "_recorder": None,
            "_tape": None,
            "_views": (),
            "_continuing": None,
            "_places": {},
            "_masks": {},
        }

    def _attach(self, recorder: Recorder) -> None:
        if recorder is not self._recorder:
            self._recorder, self._places = recorder, {}
        tape = self._tape = recorder.tape
        scalars = tape.rewards[:, 0].data if tape.rewards.shape[1] == 1 else None
        self._continuing = np.zeros(self.blank.horizon, dtype=bool).data
        self._views: tuple[Any, ...] = (*(column.data for column in tape[:-1]), scalars)

    def _reset(self, recorder: Recorder, k: int) -> _Place:
        seed = draw_episode(self._key, k, self._draws)
        if self._stray:
            self._stray.seed(seed)
        observation, info = self.env.reset(seed=seed)
        place = self._places.get(label := self._label(observation))
        return place if place and place[1] == _signature(info) else self._meet(recorder, label, info)

    def _label(self, observation: Any) -> Hashable:
        """A copy in plain values, so the simulator may reuse its observation."""
        if self._state is None:
            return as_label(observation)
        return as_label(self._state(observation, self.env) if self._state_takes_env else self._state(observation))

    def _checked(self, reward: Any) -> Any:
        values, count = np.asarray(reward), len(self.blank.reward_ranges)
        if values.size != count or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            advice = "; declare a vector with reward_space" if values.size > count == 1 else ""
            expected = "a finite number" if count == 1 else f"{count} finite numbers"
            raise ScoutError(f"the reward is {reward!r}, not {expected}{advice}")
        return values.ravel()

    def _meet(self, recorder: Recorder, label: Hashable, info: dict[str, Any]) -> _Place:
        """For a state that is new here, or whose mask has changed."""
        if (signature := _signature(info)) not in self._masks:
            allowed = self._allowed(info)
            if not allowed.any():
                raise ScoutError(f"the environment allows no action in state {label!r}, and does not terminate")
            self._masks[signature] = allowed.tolist(), np.ndarray((2**31, len(allowed)), bool, allowed, strides=(0, 1))
        place = self._places[label] = (_index(recorder, label), signature, *self._masks[signature])
        recorder.see_mask(place[0], place[3][0])
        return place

    def _allowed(self, info: dict[str, Any]) -> Flags:
        labels = self.blank.actions
        if (mask := info.get("action_mask")) is not None:
            if np.shape(mask) != (len(labels),):
                raise ScoutError(f"the action mask has shape {np.shape(mask)}, and there are {len(labels)} actions")
            return np.array(mask, dtype=bool)
        listed = info.get("admissible_actions")
        return np.isin(
            np.arange(len(labels)), [labels.index(action) for action in (labels if listed is None else listed)]
        )


@cache
def _chooser(dtype: Any, ndim: int) -> Any:
    """`choose` for one kind of table. Numba would take as long to work out the types at each call as to choose."""
    table = numba.types.Array(numba.from_dtype(dtype), ndim, "A", readonly=True)
    return choose.compile((table, numba.boolean[:, :], numba.int64, numba.int64, numba.float64))


def _signature(info: dict[str, Any]) -> Any:
    """A copy of the mask that is quick to compare."""
    if (mask := info.get("action_mask")) is not None:
        return mask.tobytes() if type(mask) is np.ndarray else tuple(mask)
    return None if (listed := info.get("admissible_actions")) is None else frozenset(listed)


def _index(recorder: Recorder, label: Hashable) -> int:
    if label not in recorder.indices and not _recurs(label):
        raise ScoutError(f"the state {label!r} would never be recognised again: use numbers, strings or tuples of them")
    return recorder.index_of(label)


def _recurs(label: Any) -> bool:
    """False for NaN, and for an object that equals only itself."""
    if isinstance(label, tuple):
        return all(type(part) is int or _recurs(part) for part in label)
    return label is None or (label == label and type(label).__eq__ is not object.__eq__)


def _takes_env(state: Any) -> bool:
    if not callable(state):
        raise ScoutError(f"state must be a function of (observation) or of (observation, env), not {state!r}")
    try:
        parameters = list(inspect.signature(state).parameters.values())
    except ValueError:  # a built-in such as `int`
        return False
    return any(p.name == "env" or (p.default is p.empty and p.kind < p.VAR_POSITIONAL) for p in parameters[1:2])


def _cause(error: Exception) -> str:
    if isinstance(error, ScoutError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    if frame.filename == __file__:
        place = "reset must return (observation, info), and step (observation, reward, terminated, truncated, info)"
    return f"{type(error).__name__}: {error} ({place})"
