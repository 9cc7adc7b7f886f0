"""Small simulators with the habits of real ones."""

import os
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Walk(gym.Env):
    """A slippery walk on a ring, with labels that appear as it goes. It reuses its observation and its mask.

    It pays 1 on arriving at 3, cannot jump from an even place, and sometimes ends at 5.
    """

    reward_range = (0, 1)

    def __init__(self, size=12, slip=0.2, delay=0.0, marks=None):
        self.size, self.slip, self.delay, self.marks = size, slip, delay, marks
        self.observation_space, self.action_space = spaces.Box(0, size - 1, (1,), np.int64), spaces.Discrete(3)
        self.place, self.mask = np.zeros(1, np.int64), np.ones(3, np.int8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.marks is not None:
            Path(self.marks, str(os.getpid())).touch()
        self.place[0] = self.mask[2] = 0
        return self.place, {"action_mask": self.mask}

    def draw(self):
        return self.np_random.random()

    def step(self, action):
        assert self.mask[action]
        if self.delay:
            time.sleep(self.delay)
        move = (-1, 1, 3)[action]
        place = self.place[0] = (self.place[0] + (-move if self.draw() < self.slip else move)) % self.size
        self.mask[2] = place % 2
        return self.place, float(place == 3), place == 5 and self.draw() < 0.5, False, {"action_mask": self.mask}


class Altered(gym.Wrapper):
    """From the `after`-th step of the whole run on, `change` rewrites what `step` returns, or raises."""

    def __init__(self, env, change, after=0, **declared):
        super().__init__(env)
        self.change, self.left = change, after
        vars(self).update(declared)

    def step(self, action):
        result = self.env.step(action)
        self.left -= 1
        return self.change(*result) if self.left < 0 else result


def raising(error):
    def change(*_):
        raise error

    return change
