import numpy as np
import polars as pl
import pytest
from support.textbook import random_model, textbook_value

import scoutrl as sr
from scoutrl.core.counts import Counts

LABELLED = sr.MDP(
    [[[0, 1, 0], [1, 0, 0]], [[0, 0, 1], [0, 1, 0]], [[0, 0, 1], [1, 0, 0]]],
    start="home",
    horizon=3,
    states=["home", "road", "shop"],
    actions=["go", "rest"],
)


@pytest.fixture(scope="module")
def data():
    return sr.explore(LABELLED, episodes=60, method="uniform", seed=0)


def test_functions_get_labels_by_name_or_position():
    tasks = sr.Tasks.from_function(
        {
            "shopping": lambda s: s == "shop",
            "resting": lambda s, a: 2.0 * (a == "rest"),
            "arriving": lambda next_state: next_state == "shop",
            "late": lambda step, action: step * (action == "go"),
        }
    )
    assert sr.solve(LABELLED, tasks).value.tolist() == [1, 6, 2, 3]


def test_one_function_can_return_every_reward(data):
    tasks = sr.Tasks.from_function(lambda state, action: [len(action), -(state == "home")], names=["a", "b"])
    assert sr.solve(LABELLED, tasks).value.tolist() == [12, -1]
    assert tasks.ranges(data).tolist() == [[2, 4], [-1, 0]]


def test_an_array_follows_its_own_order_of_labels():
    tasks = sr.Tasks.from_array([[[5, 0], [0, 0], [0, 1]]], states=["shop", "road", "home"], actions=["rest", "go"])
    solution = sr.solve(LABELLED, tasks)
    assert (solution.value[0], solution.policy(0).act("shop", 2)) == (6, "rest")


def test_a_blend_is_the_weighted_reward():
    model = random_model(0)
    rewards = model.rng.normal(size=(3, 5, 3, 5))
    base = sr.Tasks.from_array(rewards, ["a", "b", "c"], axes="state,action,next")
    blends = base.blend([{"a": 1, "c": -2}, {"b": 0.5}]).blend([[1, 0], [1, 2]])
    expected = [textbook_value(model, rewards[0] - 2 * rewards[2] + extra) for extra in (0, rewards[1])]
    assert sr.solve(model.mdp, blends).value == pytest.approx(expected)
    assert base.blend([1, 0, -2]).names == ["1 a - 2 c"]


def test_a_blend_of_ranges_ignores_tasks_without_weight(data):
    base = sr.Tasks.from_samples(np.zeros((2, data.transitions)), reward_range=[(0, 1), (-1, 3)])
    assert base.blend([[2, -1], [0, 1]]).ranges(data).tolist() == [[-3, 3], [-1, 3]]


def test_sampled_rewards_are_averaged_by_row(data):
    draws = np.random.default_rng(0).random(data.transitions)
    means = data.to_frame().with_columns(r=draws).group_by("state", "action").agg(pl.col("r").mean())
    found = sr.Tasks.from_samples([draws]).payoff(Counts(data).empirical, np.arange(1)).row.reshape(3, 2)
    for state, action, mean in means.rows():
        assert found[data.states.index(state), data.actions.index(action)] == pytest.approx(mean)


def test_bernoulli_draws_have_their_means_and_never_change(data):
    tasks = sr.Tasks.bernoulli([0.2, 0.7], axes="task")
    draws = tasks.samples(data, np.arange(2), slice(0, 180))
    assert draws.mean(axis=0) == pytest.approx([0.2, 0.7], abs=0.1)
    assert (tasks.samples(data.head(20), np.array([1]), slice(30, 60))[:, 0] == draws[30:60, 1]).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sr.Tasks.from_array(np.zeros((3, 2))), r"\[N,S,A\]"),
        (lambda: sr.Tasks.from_array(np.zeros((1, 3, 2))), "no entry for the state 'home'.*states="),
        (lambda: sr.Tasks.from_array(np.zeros((2, 3, 2)), ["a"]), "names"),
        (lambda: sr.Tasks.from_array([[[0, np.inf]]]), "finite.*'action': 1"),
        (lambda: sr.Tasks.from_array(np.zeros((1, 2)), axes="task,step"), "2 steps.*horizon is 3"),
        (lambda: sr.Tasks.from_function(lambda state: 1 / 0), "failed on.*home.*ZeroDivisionError"),
        (lambda: sr.Tasks.from_function(lambda state: [1, 2]), "returned"),
        (lambda: sr.Tasks.reach(["moon"]), "no state 'moon'"),
        (lambda: sr.Tasks.reach("shop"), "list of states"),
        (lambda: sr.Tasks.reach([]), "no tasks"),
        (lambda: sr.Tasks.reach(["shop", "shop"]), "two tasks"),
        (lambda: sr.Tasks.reach(["shop"], 4), "past the horizon"),
        (lambda: sr.Tasks.reach(["shop", "home"]).blend([1, 1]), "do not blend"),
        (lambda: sr.Tasks.from_samples([[1, 2]]), "2 samples for 180"),
        (lambda: sr.Tasks.recorded("clicks"), "no reward named 'clicks'"),
        (lambda: sr.Tasks.recorded(reward_range=(1, 0)), "low <= high"),
    ],
)
def test_bad_tasks_name_their_cause(data, make, cause):
    with pytest.raises(sr.ScoutError, match=cause):
        sr.solve(data, make())
