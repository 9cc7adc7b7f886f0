"""A Gymnasium environment as a source, through `reset` and `step` alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from scoutrl.core.arrays import Array, Floats
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.jit import kernel
from scoutrl.core.labels import Labels, as_label
from scoutrl.core.randomness import bits, key_of, uniform
from scoutrl.core.recorder import Recorder
from scoutrl.core.space import Space
from scoutrl.envs.gym.making import action_labels, count_states, declared_rewards, horizon_of, layout_of
from scoutrl.envs.source import Source, choose

_MOST_LISTED = 2**16  # a Discrete space up to this size is listed in advance


class GymPlayer(Source):
    """`state(observation, env)` or `state(observation)` gives a state's label, where the observation is not one."""

    def __init__(
        self, env: Any, seed: int, horizon: int | None, state: Callable[..., Any] | None, n_states: int | None
    ) -> None:
        self.env, self._state, self._key = env, state, key_of(seed, 0)
        actions, observations, states = action_labels(env), env.observation_space, Labels(0)
        self.space_size = count_states(observations) if state is None else None
        declared = None if n_states is None else whole_number("n_states", n_states)
        if state is None and isinstance(observations, spaces.Discrete) and declared in (None, observations.n):
            declared = int(observations.n)
            if declared <= _MOST_LISTED:
                states = Labels(range(int(observations.start), int(observations.start) + declared))
        available = np.ones((len(states), len(actions)), dtype=bool)
        space = Space(states, actions, available, horizon_of(env, horizon), declared, None if state else layout_of(env))
        rewards = declared_rewards(env)
        self.blank = Dataset(space, Episodes.empty(0, 0, len(rewards)), rewards)
        self._draws = np.empty(space.horizon)
        self._masks: dict[int, Any] = {}

    def play(self, policy: Array, recorder: Recorder, stop: int) -> None:
        tape, step, labels = recorder.tape, self.env.step, list(self.blank.actions)
        table, known = (policy.data, policy.shape[1]) if policy.ndim == 2 else (None, 0)
        for k in range(recorder.size, stop):
            observation, info = self.env.reset(seed=_draw_episode(self._key, k, self._draws))
            s = self._observe(recorder, observation, info, False)
            t = int(tape.offsets[k])
            for h in range(self.blank.horizon):
                a = table[h, s] if s < known else -1  # type: ignore[index]
                if a < 0 or not recorder.available[s, a]:
                    a = choose(policy, recorder.available, h, s, self._draws[h])
                observation, reward, terminated, truncated, info = step(labels[a])
                tape.state[t], tape.action[t], tape.terminated[t], tape.rewards[t] = s, a, terminated, reward
                s = tape.next_state[t] = self._observe(recorder, observation, info, terminated)
                t += 1
                if terminated or truncated:
                    break
            tape.offsets[k + 1] = t
            recorder.size = k + 1

    def _observe(self, recorder: Recorder, observation: Any, info: dict[str, Any], terminated: bool) -> int:
        label = as_label(observation if self._state is None else self._state(observation, self.env))
        s = recorder.indices.get(label)
        if s is None:
            s = recorder.add_state(label)
        if not terminated and (mask := self._mask(info)) is not None:
            if s not in self._masks:
                if not any(mask):
                    raise ScoutError(f"the environment allows no action in state {label!r}, and does not terminate")
                self._masks[s] = recorder.available[s] = mask
            elif mask != self._masks[s]:
                if not recorder.objections:
                    recorder.objections.append(f"The action mask varies within state {label!r}: it is not Markov.")
                self._masks[s] = recorder.available[s] = mask
        return s

    def _mask(self, info: dict[str, Any]) -> list[bool] | None:
        if "action_mask" in info:
            return [bool(flag) for flag in info["action_mask"]]
        if "admissible_actions" in info:
            return [action in info["admissible_actions"] for action in self.blank.actions]
        return None


@kernel
def _draw_episode(key: np.uint64, k: int, draws: Floats) -> int:
    """Fill in episode k's draws for its actions, and return the seed of its reset."""
    stream = bits(key, k)
    for h in range(len(draws)):
        draws[h] = uniform(stream, h)
    return stream >> np.uint64(1)
