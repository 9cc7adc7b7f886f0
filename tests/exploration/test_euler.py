"""EULER and RF-RL-Explore against their formulas on dense arrays."""

import gymnasium as gym
import numpy as np
import pytest
from support.textbook import random_model
from support.watching import assert_greedy, watch

import scoutrl as sr
from scoutrl import theory
from scoutrl.exploration.explorers import EULER, RFRLExplore


def euler_table(now, available, method, episodes, low=0.0, high=1.0):
    """Q [H,S,A], and the cap at each step."""
    horizon, n_states, n_actions = now.visits.shape
    cells = n_states * (1 if method.pooled else horizon)
    log = np.log(4 * cells * n_actions * episodes * horizon / (method.delta / 7))
    state, last = method.target or (-1, horizon)
    upper = lower = (np.arange(n_states) == state) * 1.0
    table, caps, span = np.ones(now.visits.shape), np.ones((horizon, 1, 1)), high - low
    for h in reversed(range(last)):
        n, less = np.maximum(now.visits[h], 1), np.maximum(now.visits[h] - 1, 1)
        p, tried = now.p[h], now.visits[h] > 0
        reward, square = now.rewards[:, h] / n
        b_r = np.sqrt(2 * (square - reward**2).clip(0) * log / n) + span * 7 * log / (3 * less)
        floor, caps[h] = (horizon - h) * low, (horizon - h) * high
        if method.target:
            reward, b_r, caps[h] = 0, 0, 1
        w = np.sqrt(p @ (upper - lower) ** 2)
        rest = span * (4 * horizon * log / 3 + horizon * np.sqrt(2 * log)) / n + np.sqrt(2 * log) * w / np.sqrt(n)
        b_upper, b_lower = (
            np.sqrt(2 * (p @ v**2 - (p @ v) ** 2).clip(0) * log / n) + span * horizon * log / (3 * less) + rest
            for v in (upper, lower)
        )
        table[h] = np.where(tried, np.minimum(caps[h], reward + p @ upper + method.scale * (b_r + b_upper)), caps[h])
        below = np.where(tried, np.maximum(floor, reward + p @ lower - method.scale * (b_r + b_lower)), floor)
        upper = np.where(available, table[h], -np.inf).max(axis=1)
        lower = np.where((now.policy[h] > 0) & available, below, np.inf).min(axis=1)
    return table, caps, upper, lower


@pytest.mark.parametrize(
    ("method", "n_actions"),
    [(EULER(scale=0.01), 3), (EULER(scale=0.003, pooled=False), 6), (EULER(target=(2, 3), scale=0.01), 3)],
)
def test_every_policy_is_greedy_for_the_papers_table(method, n_actions):
    model = random_model(2, n_actions=n_actions)
    paid = model.rng.uniform(-1, 2, model.p.shape[1:])
    more = {"rewards": paid, "reward_axes": "state,action,next", "axes": "state,action,next"}
    mdp = sr.MDP(model.p[0], terminating=model.ends[0], start=0, horizon=4, available=model.available, **more)
    for now in watch(mdp, method, 300, pooled=method.pooled):
        limits = (0, 1) if method.target else now.history.recorder.blank.reward_ranges["reward"]
        table, caps, upper, lower = euler_table(now, model.available, method, 300, *limits)
        assert_greedy(now.policy, table, model.available, caps)
        np.testing.assert_allclose(method.tables.values[0, :, :2].T, [upper, lower], atol=1e-6)
    assert 0 < lower[0] < upper[0] < caps[0]


def test_its_values_bracket_the_optimum_at_the_published_scale():
    chain = sr.envs.double_chain(3, horizon=3)
    best = sr.solve(chain).value[0]
    for _ in watch(chain, method := EULER(), 3000):
        upper, lower = method.tables.values[0, 1, :2]
        assert lower <= best <= upper
    assert upper - lower < 2.5


def test_a_target_is_found_by_its_label_once_it_appears():
    method = EULER(target=("cell 8", 2), scale=1e-3)
    lake, name = gym.make("FrozenLake-v1", is_slippery=False), lambda cell, _: f"cell {cell}"
    steps = sr.explore(lake, horizon=4, episodes=200, method=method, state=name, n_states=16, seed=0).to_frame()
    assert steps.filter(step=2, state="cell 8").height > 150


def test_the_second_phase_replays_policies_of_the_first_drawn_uniformly():
    model, n0 = random_model(3, n_states=3, n_actions=2, horizon=3, masked=False), 20
    method, first = RFRLExplore(n0=n0, scale=1e-3), 9 * n0
    policies = [np.ones((3, 3, 2))] + [now.policy for now in watch(model.mdp, method, first + 2000)][:-1]
    played, replayed = np.array(policies[:first]), np.array(policies[first:])
    for target in range(9):
        state, step = divmod(target, 3)
        assert played[target * n0].all()  # a fresh learner
        assert played[target * n0 : (target + 1) * n0, step, state].all()  # a uniform action in its target
    members, counts = np.unique(played, axis=0, return_counts=True)
    matches = (replayed[:, None] == members).all(axis=(2, 3, 4))
    assert len(members) > 10 and matches.any(axis=1).all()
    expected = 2000 * counts / first
    assert (np.abs(matches.sum(axis=0) - expected) < 4.5 * np.sqrt(expected)).all()


def test_it_covers_a_lock_within_2sah_where_uniform_actions_do_not():
    lock = sr.envs.combination_lock(6, horizon=6)
    data = sr.explore(lock, episodes=36 * 300 + 20_000, method=RFRLExplore(n0=300, scale=1e-3), seed=0)
    assert data.origin["second_phase"] == 36 * 300
    uniform = sr.explore(lock, episodes=20_000, method="uniform", seed=0)
    ratios = [theory.coverage_ratio(episodes, lock, 0.1) for episodes in (theory.second_phase(data), uniform)]
    assert ratios[0] <= 2 * 6 * 4 * 6 < ratios[1]
