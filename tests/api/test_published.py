import gymnasium as gym
import numpy as np
import pytest

import scoutrl as sr


@pytest.mark.parametrize(
    ("name", "horizon", "arguments", "optimum"),
    [
        ("FrozenLake-v1", 100, {}, 0.7441902878),
        ("FrozenLake8x8-v1", None, {}, 0.9132201502),
        ("Taxi-v4", 200, {}, 7.93),
        ("Taxi-v4", 200, {"is_rainy": True}, 3.9545745166),
        ("CliffWalking-v1", 100, {}, -13),
    ],
)
def test_optimal_values(name, horizon, arguments, optimum):
    mdp = sr.MDP.from_gymnasium(name, horizon, env_args=arguments)
    assert sr.solve(mdp).value[0] == pytest.approx(optimum, abs=1e-9)


def test_a_move_listed_with_two_rewards_pays_their_mean():
    env = gym.make("CliffWalking-v1", is_slippery=True)
    table = env.unwrapped.P
    values = np.zeros(48)
    for _ in range(40):
        q = [
            [sum(p * (r + (0 if end else values[n])) for p, n, r, end in table[s][a]) for a in range(4)] for s in table
        ]
        values = np.max(q, axis=1)
    assert sr.solve(sr.MDP.from_gymnasium(env, 40)).value[0] == pytest.approx(values[36])


def test_the_model_has_the_masks_that_step_gives():
    env = gym.make("Taxi-v4")
    state, info = env.reset(seed=0)
    assert sr.MDP.from_gymnasium(env).space.available[state].tolist() == info["action_mask"].astype(bool).tolist()


class Tipping(gym.Wrapper):
    def step(self, action):
        state, reward, *rest = self.env.step(action)
        return state, reward + 0.5, *rest


class Gripping(gym.Wrapper):
    """Slips less often than the table says, to the same places."""

    def step(self, action):
        before = self.unwrapped.s
        result = self.env.step(action)
        if result[0] != self.unwrapped.P[before][action][1][1]:
            self.unwrapped.s = before
            return self.env.step(action)
        return result


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "rules that out"),
        (lambda: gym.wrappers.TransformReward(gym.make("FrozenLake8x8-v1"), lambda r: 2 * r), "TransformReward"),
        (lambda: Tipping(gym.make("FrozenLake-v1")), "paid 0.5"),
        (lambda: Gripping(gym.make("FrozenLake-v1")), "other probabilities"),
        (lambda: gym.make("Blackjack-v1"), "publishes no table"),
    ],
)
def test_a_table_that_step_contradicts_is_refused(make, cause):
    with pytest.raises(sr.ScoutError, match=cause):
        sr.MDP.from_gymnasium(make, 100)
