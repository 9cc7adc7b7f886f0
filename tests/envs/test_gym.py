"""Gymnasium environments as sources."""

import random

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from gymnasium import spaces, wrappers
from support.simulators import Altered, Walk, raising
from support.stored import assert_same_episodes

import scoutrl as sr
from scoutrl.api.exploring import ExplorationError
from scoutrl.core.randomness import key_of
from scoutrl.envs.gym.seeding import draw_episode


def run(env, **more):
    return sr.explore(env, **{"episodes": 30, "horizon": 8, "method": "uniform", "seed": 0} | more)


def test_the_record_is_what_step_returned():
    seen = []
    env = Altered(Walk(), lambda *result: seen.append((tuple(result[0]), result[1], result[2])) or result)
    data = run(env, method="scout")
    rows = data.to_frame().select("next_state", "reward", "terminated").rows()
    assert [(tuple(state), reward, ended) for state, reward, ended in rows] == seen
    assert len(data.states) > 5 and any(ended for *_, ended in seen)
    for label, allowed in zip(data.states, data.space.available, strict=True):
        assert allowed.tolist() == [True, True, label[0] % 2 == 1]


def test_seeds_differ_between_episodes_and_repeat_between_runs():
    data = run("FrozenLake-v1", episodes=200)
    first_moves = data.to_frame().filter(pl.col("step") == 0, pl.col("action") == 1)
    assert set(first_moves["next_state"]) == {0, 1, 4}
    assert_same_episodes(data, run(gym.make("FrozenLake-v1"), episodes=200))
    seeds = [draw_episode(key_of(0, 0), k, np.empty(0)) for k in range(150_000)]
    assert len(set(seeds)) == len(seeds) and 0 <= min(seeds) <= max(seeds) < 2**31


@pytest.mark.parametrize(
    "draw",
    [
        lambda env: random.random(),
        lambda env: np.random.rand(),
        lambda env: env.own.random(),
        lambda env: env.action_space.sample() / 3,
    ],
)
def test_generators_that_reset_does_not_seed_follow_the_seed_too(draw):
    def make():
        env = type("Stray", (Walk,), {"draw": draw})()
        env.own = np.random.default_rng()
        return env

    before = random.getstate(), np.random.get_state()[1].copy()
    data = run(make)
    assert random.getstate() == before[0] and (np.random.get_state()[1] == before[1]).all()
    random.random(), np.random.rand()
    assert_same_episodes(data, run(make))
    assert data.to_frame().filter(step=0, action=1)["next_state"].n_unique() == 2


@pytest.mark.parametrize(
    ("space", "observe", "label"),
    [
        (spaces.Discrete(12, start=5), lambda x: x[0] + 5, 5),
        (spaces.Tuple([spaces.Discrete(12), spaces.Discrete(2)]), lambda x: (x[0], True), (0, 1)),
        (
            spaces.Dict(b=spaces.MultiBinary(1), a=spaces.Discrete(12)),
            lambda x: {"b": x * 0, "a": x[0]},
            {"a": 0, "b": [0]},
        ),
        (spaces.MultiDiscrete([12, 12]), lambda x: x.repeat(2), (0, 0)),
        (spaces.Box(0, 255, (40, 40), np.uint8), lambda x: np.full((40, 40), x[0], np.uint8), np.zeros((40, 40), int)),
    ],
)
def test_discrete_observations(space, observe, label):
    data = run(wrappers.TransformObservation(Walk(), observe, space), episodes=5)
    assert data.states.index(label) == data.record.state[0]
    assert data.record.action.tolist() == run(Walk(), episodes=5).record.action.tolist()


@pytest.mark.parametrize(
    "state", [lambda x: f"at {x[0]}", lambda x, env: f"at {env.place[0]}", lambda x, to="at": f"{to} {x[0]}"]
)
def test_state_functions(state):
    assert list(run(Walk(), state=state).states) == [f"at {label[0]}" for label in run(Walk()).states]


def test_actions_with_several_parts():
    space = spaces.Tuple([spaces.MultiDiscrete([2, 1], start=[0, 7]), spaces.MultiBinary(1)])
    env = wrappers.TransformAction(
        gym.make("FrozenLake-v1"), lambda a: int(2 * a[0][0] + a[1][0]) * space.contains(a), space
    )
    data = run(env)
    assert data.actions[3] == ((1, 7), (1,))
    assert data.record.next_state.tolist() == run("FrozenLake-v1").record.next_state.tolist()


def test_time_limits():
    assert run("FrozenLake-v1", horizon=None).horizon == 100
    cut = run(wrappers.TimeLimit(gym.make("CliffWalking-v1"), 3))
    assert np.diff(cut.record.offsets).max() == 3 and not cut.record.terminated.any() and "cut off" in cut.notes[0]
    both = run("FrozenLake-v1", episodes=300, horizon=None, env_args={"max_episode_steps": 2})
    assert set(both.to_frame().filter("terminated")["next_state"]) == {5}


@pytest.mark.parametrize(("horizon", "ends_at_5", "per_step"), [(6, False, None), (9, False, True), (6, True, True)])
def test_a_clock_reported_as_termination_is_not_pooled(horizon, ends_at_5, per_step):
    limited = wrappers.TimeLimit(Walk(), 6)
    env = Altered(limited, lambda x, r, ended, cut, info: (x, r, cut or (ended and ends_at_5), cut, info))
    data = run(env, horizon=horizon, episodes=100)
    assert data.per_step is per_step and data.record.terminated.any() == bool(per_step)


def test_terminations_at_a_fixed_depth_are_no_clock():
    mo = pytest.importorskip("mo_gymnasium")
    data = run(mo.make("fruit-tree-v0"), horizon=6)
    assert data.record.terminated.sum() == 30 and data.per_step is None


def test_fishwood_is_worth_its_horizon():
    pytest.importorskip("mo_gymnasium")
    data = run("mo_gymnasium:fishwood-v0", horizon=200, episodes=20)
    assert not data.record.terminated.any()
    assert sr.solve(data, certify=False).value[1] == pytest.approx(0.9 * 200, rel=0.04)


def test_vector_rewards_and_their_ranges():
    mo = pytest.importorskip("mo_gymnasium")
    ranges = run("mo_gymnasium:deep-sea-treasure-v0").reward_ranges
    assert ranges == {"reward_0": (0, pytest.approx(23.7)), "reward_1": (-1, -1)}
    assert run(mo.make("breakable-bottles-v0")).reward_ranges["reward_0"] is None
    assert run(mo.wrappers.LinearReward(mo.make("fishwood-v0"), np.ones(2))).reward_ranges == {"reward": None}
    assert run(Altered(mo.make("fishwood-v0"), lambda *r: r)).reward_ranges == {"reward_0": None, "reward_1": None}


def test_a_false_or_wrapped_reward_range_gives_no_bounds():
    false = run(Altered(Walk(), lambda x, r, *rest: (x, 5 * r, *rest), reward_range=(0, 1)))
    wrapped = run(wrappers.TransformReward(Walk(), lambda r: r / 2))
    assert "spans [0, 5]" in false.notes[0] and run(Walk()).reward_ranges == {"reward": (0, 1)}
    for data in (false, wrapped):
        assert sr.solve(data).table["gap_bound"].is_null().all()


def test_a_violated_space_is_not_relied_on():
    data = run(wrappers.TransformObservation(Walk(), lambda x: x[0], spaces.Discrete(4)))
    assert data.space.declared_states is None and "past the 4 declared" in data.notes[0]
    assert run(Walk(), n_states=3).space.declared_states is None
    assert run(Walk()).space.declared_states is None  # a Box is never relied on
    with pytest.raises(sr.ScoutError, match="n_states"):
        run(Walk(), n_states=3, method="ucbzero")


def test_a_mask_that_varies_within_a_state_is_obeyed_and_withholds_bounds():
    data = run(Walk(), state=lambda x: min(x[0], 1), method="scout")
    assert "mask varies within state 1" in data.objections[0]
    assert sr.solve(data).table["gap_bound"].is_null().all()


def test_admissible_actions_are_a_mask():
    env = Altered(
        gym.make("FrozenLake-v1"), lambda x, *rest: (x, *rest[:3], {"admissible_actions": [1, 2] if x else range(4)})
    )
    assert set(run(env).to_frame().filter(pl.col("state") > 0)["action"]) == {1, 2}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (raising(RuntimeError("no power")), r"RuntimeError: no power \(simulators.py, line"),
        (lambda x, r, *rest: (x, np.nan, *rest), "reward is nan"),
        (lambda x, r, *rest: (x, None, *rest), "reward is None"),
        (lambda x, r, *rest: (x, [1, 2], *rest), "reward_space"),
        (lambda x, *rest: (np.array([np.nan]), *rest), "never be recognised"),
        (lambda x, r, *rest: (x, r, False, {}), "step .observation, reward, terminated"),
        (lambda x, r, *rest: (x, r, False, False, {"action_mask": [0, 0, 0]}), "allows no action"),
        (lambda x, r, *rest: (x, r, False, False, {"action_mask": [1]}), "mask has shape"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_episodes_before_it(change, message):
    whole = run(Walk())
    with pytest.raises(ExplorationError, match=f"episode 7 failed at step 1: .*{message}") as caught:
        run(Altered(Walk(), change, after=whole.record.offsets[7] + 1))
    assert caught.value.data.to_frame().equals(whole.head(7).to_frame())


@pytest.mark.parametrize(
    ("source", "more", "message"),
    [
        ("Taxi-v3", {}, "Taxi-v4"),
        ("CartPole-v1", {}, "state="),
        ("Pendulum-v1", {}, "actions must be discrete"),
        ("CliffWalking-v1", {"horizon": None}, "give a horizon"),
        (lambda: gym.make_vec("FrozenLake-v1", 2), {}, "vector"),
        ("FrozenLake-v1", {"env_args": {"colour": 1}}, "colour"),
        ("FrozenLake-v1", {"state": 3}, "must be a function"),
        ("FrozenLake-v1", {"state": lambda x: object()}, "never be recognised"),
        (3, {}, "expected an MDP"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_refusals(source, more, message):
    with pytest.raises(sr.ScoutError, match=message):
        run(source, **more)


def test_states_that_never_repeat_are_refused(monkeypatch):
    monkeypatch.setattr("scoutrl.api.runs.run._MOST_UNREPEATED", 500)
    with pytest.raises(ExplorationError, match="do not repeat"):
        run("CartPole-v1", state=tuple, episodes=10**6)


def test_frozen_lake_is_solved_for_every_cell():
    data = sr.explore("FrozenLake8x8-v1", horizon=100, episodes=5_000, seed=0)
    solution = sr.solve(data, sr.Tasks.reach(range(64)), certify=False)
    assert sr.evaluate(sr.MDP.from_gymnasium("FrozenLake8x8-v1", 100), solution)["gap"].max() <= 0.03
