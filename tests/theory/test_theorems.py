import math

import numpy as np
import pytest
from support.dense import random_model
from support.zhang2020 import episodes_of, optimistic_q

import scoutrl as sr
from scoutrl import theory
from scoutrl.planning.evaluation import policy_values


def test_theorem_4s_estimate_is_the_ratio_of_two_average_values():
    mdp = random_model(0, terminating=True, shape=(3, 3, 2)).mdp
    data = sr.explore(mdp, episodes=200, method="ucbzero", seed=0)
    record = data.record

    def average(paid):
        q = optimistic_q(episodes_of(data, paid * 1.0), mdp.space.available, 3, data.origin["first_bonus"])
        return np.minimum(3, q[np.arange(200), 0, record.state[record.offsets[:-1]]].max(axis=1)).mean()

    estimate = theory.ucbzero_transitions(data)
    for h, s, a, arrival in [(0, 1, 1, 2), (2, 2, 0, 0), (1, 0, 1, 1)]:
        there = (record.steps() == h) & (record.state == s)
        moved = there & (record.action == a) & (record.next_state == arrival)
        assert estimate[h, s, a, arrival] == pytest.approx(average(moved) / average(there))


def test_counted_transitions_are_frequencies():
    model = random_model(1, per_step=True, terminating=True, shape=(3, 3, 2))
    estimate = theory.counted_transitions(sr.explore(model.mdp, episodes=50_000, method="uniform", seed=0))
    assert np.isnan(estimate[0, 2]).all()
    assert np.nanmax(np.abs(estimate - model.moves)) < 0.05


def test_the_grids_centre_stands_for_its_cell():
    mdp, rewards = random_model(2).mdp, np.random.default_rng(0).random((200, 4, 3))
    grid = theory.RewardGrid(4, 3, 4, epsilon=3.0)
    assert (grid.levels, grid.log_size) == (4, pytest.approx(math.log(4**48)))
    assert list(grid.snap([0, 0.26, 1])) == [0.125, 0.375, 0.875]
    tasks, policies = sr.Tasks.from_array(rewards), sr.solve(mdp, sr.Tasks.from_array(grid.snap(rewards))).policies
    assert 0 < (sr.solve(mdp, tasks).value - policy_values(mdp, tasks, policies)).max() <= 2 * 3.0 / 3


def test_table_1_gives_each_bounds_episodes():
    table = theory.episode_bounds(5, 2, 5, 0.1, n_tasks=30, p=0.1, constant=3)
    episodes = dict(zip(table["formula"], table["episodes"], strict=True))
    k = episodes["(log N + iota) H^5 SA/eps^2"]
    assert k == pytest.approx(3 * math.log(30 * 50 * k / 0.1) * 5**5 * 10 / 0.01)
    assert episodes["H^2 S^2 A/eps^2"] == pytest.approx(3 * 125_000)
    assert episodes["log(N/p) H^2 SA/eps^2"] == pytest.approx(3 * math.log(300) * 25_000)
    assert table.filter(setting="task-agnostic", tasks="any")["episodes"].is_infinite().all()
    with pytest.raises(sr.ScoutError, match="epsilon"):
        theory.episode_bounds(5, 2, 5, 0)
