import math

import numpy as np
import pytest
from support.dense import random_model
from support.zhang2020 import acts_greedily, episodes_of, first_bonus, optimistic_q

import scoutrl as sr
from scoutrl.core.jit import kernel
from scoutrl.exploration.explorers.ucbh import UCBH
from scoutrl.exploration.explorers.ucbzero import UCBZero


@pytest.mark.parametrize("c", [0.003, 0.05, 1.0])
@pytest.mark.parametrize("awkward", [False, True])
def test_ucbzero_explores_as_the_paper_prints(c, awkward):
    mdp = random_model(0, per_step=awkward, terminating=awkward, masked=awkward).mdp
    data = sr.explore(mdp, episodes=400, method=UCBZero(c=c, p=0.1, n_tasks=7), seed=1)
    b_1, episodes = first_bonus(c, 0.1, 7, (4, 4, 3), 400), episodes_of(data)
    assert data.origin["first_bonus"] == pytest.approx(b_1)
    assert acts_greedily(episodes, optimistic_q(episodes, mdp.space.available, 4, 2 * b_1))
    assert not acts_greedily(episodes, optimistic_q(episodes, mdp.space.available, 4, b_1))


def test_ucbzero_explores_an_environment_as_the_paper_prints():
    data = sr.explore("FrozenLake-v1", horizon=6, episodes=300, method="ucbzero", seed=0)
    episodes, b_1 = episodes_of(data), first_bonus(0.01, 0.05, 1, (6, 16, 4), 300)
    assert acts_greedily(episodes, optimistic_q(episodes, data.space.available, 6, 2 * b_1))


def test_log_tasks_stands_for_n_tasks():
    mdp = random_model(0).mdp
    runs = [sr.explore(mdp, episodes=9, method=m) for m in (UCBZero(n_tasks=50), UCBZero(log_tasks=math.log(50)))]
    assert runs[0].origin["first_bonus"] == runs[1].origin["first_bonus"]


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, 2)])
def test_ucbh_is_q_learning_on_its_scaled_reward(low, high):
    rewards = np.random.default_rng(0).uniform(low, high, (2, 4, 3))
    mdp = random_model(2, terminating=True).mdp.with_rewards(sr.Tasks.from_array(rewards, ["x", "y"]))
    data = sr.explore(mdp, episodes=300, method=UCBH(reward="y", reward_range=(low, high)), seed=0)
    episodes = episodes_of(data, (data.record.rewards[:, 1] - low) / (high - low))
    b_1 = first_bonus(0.01, 0.05, 1, (4, 4, 3), 300)
    assert acts_greedily(episodes, optimistic_q(episodes, mdp.space.available, 4, b_1, idle=-low / (high - low)))


@pytest.mark.parametrize(
    ("source", "method", "cause"),
    [
        (sr.envs.slippery_grid(2), UCBH(), "has none"),
        (sr.envs.river_swim(), UCBH(reward="clicks"), "no task 'clicks'"),
        (sr.envs.river_swim(), UCBH(reward_range=(1, 0)), "low <= high"),
        (sr.envs.river_swim(), UCBZero(c=-1), "c must be"),
        (sr.envs.river_swim(), UCBZero(n_tasks=0), "n_tasks must be"),
    ],
)
def test_bad_settings_are_named(source, method, cause):
    with pytest.raises(sr.ScoutError, match=cause):
        sr.explore(source, episodes=5, method=method)


@kernel
def ten_episodes(tables, available, tape, k):
    return k == 9


def test_a_subclass_with_its_own_learn_is_obeyed():
    class Brief(sr.explorers.UCBZero):
        learn = ten_episodes

    assert sr.explore(sr.envs.river_swim(), episodes=50, method=Brief(), seed=0).episodes == 10
