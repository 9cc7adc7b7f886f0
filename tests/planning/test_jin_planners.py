"""RF-RL-Plan and ZeroRMax's planning phase against backward induction on dense counts."""

from types import SimpleNamespace

import numpy as np
import pytest
from support.textbook import random_model, textbook_value

import scoutrl as sr
from scoutrl.core.errors import ScoutError
from scoutrl.exploration.explorers import RFRLExplore, ZeroRMax
from scoutrl.planning.planners import NPG, RFRLPlan, ZeroRMaxPlan

MODEL = random_model(5, n_states=3, n_actions=2, horizon=3, per_step=True, masked=False)
REWARDS = MODEL.rng.random((1, 3, 2))


def value_on(record, start, m=1):
    """The best value on the per-step frequencies, where a state with an action tried under m times stays put."""
    moves = np.zeros((2, 3, 3, 2, 3))
    np.add.at(moves, (record.terminated * 1, record.steps(), record.state, record.action, record.next_state), 1)
    visits = moves.sum(axis=(0, 4))[..., None]
    known = visits.min(axis=2, keepdims=True) >= m
    p = np.where(known, moves.sum(axis=0) / np.maximum(visits, 1), np.eye(3)[:, None])
    model = SimpleNamespace(p=p, ends=known * moves[1] / np.maximum(visits, 1), start=start, available=True)
    return textbook_value(model, REWARDS[..., None]), known.mean()


def starts(record):
    return np.bincount(record.state[record.offsets[:-1]], minlength=3) / record.size


def test_rf_rl_plan_uses_the_second_phase_alone_also_after_loading(tmp_path):
    sr.explore(MODEL.mdp, episodes=2000, method=RFRLExplore(n0=100), seed=0).save(tmp_path / "run.parquet")
    data, tasks = sr.load(tmp_path / "run.parquet"), sr.Tasks.from_array(REWARDS)
    second = data.record.part(900, 2000)
    expected, known = value_on(second, starts(second))
    assert known == 1 and expected != pytest.approx(value_on(data.record, starts(data.record))[0])
    assert sr.solve(data, tasks, planner="rf-rl-plan", certify=False).value[0] == pytest.approx(expected)
    by_npg = sr.solve(data, tasks, planner=RFRLPlan(NPG(eta=5.0, iterations=200)), certify=False)
    assert by_npg.policy(0).stochastic and by_npg.value[0] == pytest.approx(expected, abs=0.01)


def test_zerormax_plans_on_the_model_of_a_drawn_episode():
    data, tasks = sr.explore(MODEL.mdp, episodes=60, method=ZeroRMax(m=3), seed=0), sr.Tasks.from_array(REWARDS)
    shares = set()
    for seed in range(30):
        drawn = np.random.default_rng(seed).integers(60)
        expected, known = value_on(data.record.part(0, drawn), starts(data.record), m=3)
        assert sr.solve(data, tasks, planner=ZeroRMaxPlan(seed=seed), certify=False).value[0] == pytest.approx(expected)
        shares.add(known)
    assert len(shares) > 3


@pytest.mark.parametrize(("method", "planner"), [("rf-rl-explore", "rf-rl-plan"), ("zerormax", "zerormax-plan")])
def test_sampled_and_reach_tasks_are_solved(method, planner):
    data = sr.explore(MODEL.mdp, episodes=5000, method=method, seed=0)
    for tasks in sr.Tasks.bernoulli(REWARDS), sr.Tasks.reach([1, 2]):
        assert sr.evaluate(MODEL.mdp, sr.solve(data, tasks, planner=planner, certify=False))["gap"].max() < 0.05


@pytest.mark.parametrize(("planner", "message"), [("rf-rl-plan", "no second phase"), ("zerormax-plan", "m=")])
def test_data_from_another_explorer_is_refused(planner, message):
    with pytest.raises(ScoutError, match=message):
        sr.solve(sr.explore(MODEL.mdp, episodes=10, method="uniform"), sr.Tasks.reach([1]), planner=planner)
