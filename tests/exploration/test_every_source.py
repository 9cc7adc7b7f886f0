"""The methods of Jin et al. and after, on every kind of source, and their refusals."""

import gymnasium as gym
import numpy as np
import pytest

import scoutrl as sr
from scoutrl.core.errors import ScoutError
from scoutrl.exploration.explorers import EULER, RFUCRL, MaxEnt, RFExpress, RFRLExplore, ZeroRMax

NAMES = ["euler", "maxent", "pooled-rf-express", "pooled-rf-ucrl", "rf-express", "rf-rl-explore", "rf-ucrl", "zerormax"]


class Corridor(gym.Env):
    """Left, right or jump off. Moves into a wall are masked, and the observations are not listed in advance."""

    action_space, observation_space = gym.spaces.Discrete(3), gym.spaces.Box(0, 2**40, (1,), np.int64)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return self._look()

    def step(self, action):
        assert self._look()[1]["action_mask"][action]
        self.cell += (-1, 1, 0)[action]
        observation, info = self._look()
        return observation, -3.0, action == 2, False, info

    def _look(self):
        return np.array([100 * self.cell]), {"action_mask": np.array([self.cell > 0, self.cell < 3, 1], np.int8)}


@pytest.mark.parametrize("name", NAMES)
def test_masks_termination_and_unlisted_states(name):
    data = sr.explore(Corridor(), horizon=5, episodes=300, method=name, n_states=6, seed=0)
    assert data.episodes == 300
    assert data.to_frame().select("state", "action").n_unique() == 10


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_fixes_the_data(name):
    chain = sr.envs.double_chain(5, horizon=4)
    frames = [sr.explore(chain, episodes=100, method=name, seed=seed).to_frame() for seed in (0, 0, 1)]
    assert frames[0].equals(frames[1]) and not frames[0].equals(frames[2])


@pytest.mark.parametrize("name", NAMES)
def test_one_state_one_action_and_one_step(name):
    mdp = sr.MDP(np.ones((1, 1, 1)), start=0, horizon=1)
    assert sr.explore(mdp, episodes=50, method=name, seed=0).transitions == 50


@pytest.mark.parametrize(("n_states", "message"), [(None, "pass n_states="), (2, "n_states=")])
def test_the_tables_need_a_true_bound_on_the_states(n_states, message):
    with pytest.raises(ScoutError, match=message):
        sr.explore(Corridor(), horizon=5, episodes=100, method="pooled-rf-ucrl", n_states=n_states, seed=0)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (RFUCRL(scale=0), "scale"),
        (RFUCRL(epsilon=0), "epsilon"),
        (RFUCRL(growth=float("nan")), "growth"),
        (RFUCRL(discount=1.5), "discount"),
        (RFExpress(delta=1), "delta"),
        (EULER(target=3), r"\(state, step\)"),
        (EULER(target=(9, 1)), "no state 9"),
        (EULER(target=(1, 4)), "past the horizon"),
        (RFRLExplore(n0=5), "100 episodes on its first phase"),
        (ZeroRMax(m=0), "m must"),
        (MaxEnt(objective="sum"), "'entropy' or 'log'"),
        (MaxEnt(smoothing=0), "smoothing"),
    ],
)
def test_bad_constants_are_refused(method, message):
    with pytest.raises(ScoutError, match=message):
        sr.explore(sr.envs.double_chain(5, horizon=4), episodes=100, method=method, seed=0)
