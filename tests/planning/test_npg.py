import math
from itertools import islice

import numpy as np
import pytest
from support.dense import action_values, random_model

import scoutrl as sr
from scoutrl.planning.planners.npg import NPG, iterates


@pytest.mark.parametrize("awkward", [False, True])
def test_npg_is_the_papers_update(awkward):
    model = random_model(1, per_step=awkward, terminating=awkward, masked=awkward)
    rewards = np.random.default_rng(0).random((1, 4, 4, 3))
    chances = np.tile(model.mdp.space.available * 1.0, (4, 1, 1))
    chances /= chances.sum(axis=2, keepdims=True)
    for _ in range(5):
        q = action_values(model, rewards[0, ..., None], chances)
        chances = chances * np.exp(0.7 * (q - (chances * q).sum(axis=2, keepdims=True)))
        chances /= chances.sum(axis=2, keepdims=True)
    tasks = sr.Tasks.from_array(rewards, axes="step,state,action")
    solution = sr.solve(model.mdp, tasks, planner=NPG(eta=0.7, iterations=5), certify=False)
    assert solution.policy().table == pytest.approx(chances)
    assert solution.value == pytest.approx(sr.evaluate(model.mdp, solution)["value"].to_numpy())


@pytest.mark.parametrize("eta", [0.01, 1, 1e6])
@pytest.mark.parametrize("seed", range(5))
def test_values_rise_and_meet_the_bound(eta, seed):
    mdp = random_model(seed, terminating=True).mdp
    tasks = sr.Tasks.from_array(np.random.default_rng(seed).random((1, 4, 3)))
    values = np.array([v[0] for v, _ in islice(iterates(mdp, tasks.payoff(mdp, np.array([0])), eta), 40)])
    assert (np.diff(values) > -1e-12).all()
    assert (sr.solve(mdp, tasks).value[0] - values <= (4 * math.log(3) / eta + 4**2) / np.arange(1, 41)).all()


def test_the_defaults_solve_reach_tasks_on_a_model_and_on_data():
    mdp = sr.envs.slippery_grid(3, horizon=6)
    tasks = sr.Tasks.reach(range(9))
    assert sr.evaluate(mdp, sr.solve(mdp, tasks, planner=NPG(), discount=0.9))["gap"].max() < 1e-3
    data = sr.explore(mdp, episodes=5000, method="uniform", seed=0)
    assert sr.evaluate(mdp, sr.solve(data, tasks, planner=NPG(), certify=False))["gap"].max() < 0.05


def test_bad_settings_are_named():
    with pytest.raises(sr.ScoutError, match="eta must be"):
        sr.solve(sr.envs.river_swim(), planner=NPG(eta=0))


def test_an_unfinished_run_on_a_known_model_is_not_certified_as_optimal():
    mdp = sr.envs.river_swim(4, horizon=8)
    solution = sr.solve(mdp, planner=NPG(eta=0.1, iterations=1))
    assert solution.bounds.gap_bound[0] == pytest.approx(sr.evaluate(mdp, solution)["gap"][0])
