from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.handmade import dataset
from support.textbook import random_model, textbook_value

import scoutrl as sr
from scoutrl.certification import estimate
from scoutrl.certification.estimate import estimate_gaps
from scoutrl.certification.posterior import Posterior, concentration
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import MISSING
from scoutrl.core.threads import one_thread


def always(action, data):
    return sr.Policy(data.space, np.full((data.horizon, data.n_states), action, np.int8))


def gap_of(data, tasks, action=0):
    return estimate_gaps(Counts(data), tasks, [always(action, data)], 1.0)[0]


@pytest.mark.parametrize("kind", ["reach", "sampled"])
def test_two_arms_give_an_upper_quantile_of_the_beta_posterior(kind):
    quantiles = []
    for n, wins in enumerate(range(190, 210), start=390):
        arms = [(0, wins), (1, 200)]
        steps = [(0, a, 1 + (i < w and kind == "reach"), 1, i < w) for a, w in arms for i in range(n)]
        tasks = sr.Tasks.reach([2]) if kind == "reach" else sr.Tasks.recorded()
        spread = np.hypot(stats.beta(wins, n - wins).std(), stats.beta(200, n - 200).std())
        gap = gap_of(dataset([[step] for step in steps], 3), tasks)
        quantiles.append(stats.norm((200 - wins) / n, spread).cdf(gap))
    assert 0.95 < np.mean(quantiles) < 0.99


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("axes", ["state,action", "step,state,action", "step,state,action,next", "sampled"])
def test_it_covers_the_true_gap_and_is_not_far_above_it(axes, per_step):
    gaps, estimates = [], []
    for seed in range(8):
        model = random_model(seed, per_step=per_step)
        shape = (16, 4 if "step" in axes else 1, 5, 3, 5 if "next" in axes else 1)
        rewards = model.rng.random(shape) - (axes != "sampled")
        known = sr.Tasks.from_array(rewards.squeeze(), axes=axes.replace("sampled", "state,action"))
        tasks = sr.Tasks.bernoulli(known, seed) if axes == "sampled" else known
        data = sr.explore(model.mdp, episodes=500, method="uniform", seed=seed)
        solution = sr.solve(data, tasks, planner="plugin", per_step=per_step, discount=0.9, certify=False)
        gaps += sr.evaluate(model.mdp, solution)["gap"].to_list()
        estimates += estimate_gaps(Counts(data, per_step), tasks, solution.policies, 0.9).tolist()
    assert np.mean(np.array(gaps) <= np.array(estimates) + 1e-9) >= 0.9
    assert np.mean(estimates) < 0.15


def test_with_much_data_it_nears_the_gap_of_a_stochastic_policy():
    model = random_model(3)
    rewards, data = model.rng.random((5, 3, 5)), sr.explore(model.mdp, episodes=50_000, method="uniform", seed=0)
    chances = np.tile(model.available / model.available.sum(axis=1, keepdims=True), (4, 1, 1))
    gap = textbook_value(model, rewards, 0.8) - textbook_value(model, rewards, 0.8, chances)
    tasks = sr.Tasks.from_array(rewards, axes="state,action,next")
    assert gap > 0.1
    assert gap < estimate_gaps(Counts(data), tasks, [sr.Policy(data.space, chances)], 0.8)[0] < gap + 0.02


def test_an_untried_action_may_be_better():
    tried = [[(0, 0, 1 + (i < 10), 1, 0)] for i in range(100)]
    assert gap_of(dataset(tried, 3), sr.Tasks.reach([2])) > 0.8
    assert gap_of(dataset(tried + [[(0, 1, 1, 1, 0)]] * 500, 3), sr.Tasks.reach([2])) < 0.05


@pytest.mark.parametrize("declared", [True, False])
def test_a_target_never_seen_may_lie_behind_an_untried_action(declared):
    data = dataset([[(0, 0, 1, 0, 0), (1, 0, 0, 0, 0)]] * 50, 2 + declared, horizon=2, declared=declared)
    assert gap_of(data, sr.Tasks.reach([2])) > 0.9


def test_short_runs_on_a_lock_allow_for_the_part_not_reached():
    lock, covered, gaps = sr.envs.combination_lock(), [], []
    tasks = sr.Tasks.from_array(np.eye(12)[-1:], axes="task,state")
    for seed in range(20):
        data = sr.explore(lock, episodes=10, method="uniform", seed=seed)
        solution = sr.solve(data, tasks, certify=False)
        gaps.append(sr.evaluate(lock, solution)["gap"][0])
        covered.append(gaps[-1] <= estimate_gaps(Counts(data), tasks, solution.policies, 1.0)[0])
    assert min(gaps) > 5
    assert np.mean(covered) >= 0.9


def test_missing_outcomes_may_have_been_endings():
    """Action 0 reaches the paying state whenever its outcome is known, and action 1 in 80% of all tries."""
    paid = (1, 0, 1, 1, 1)
    episodes = [[(0, 0, 1, 0, 0), paid]] * 500 + [[(0, 1, 1, 0, 0), (1, 1, 1, 1, 1)]] * 800 + [[(0, 1, 0, 1, 0)]] * 200
    assert gap_of(dataset(episodes, 2, horizon=2), sr.Tasks.recorded()) < 0.02
    left = dataset(episodes + [[(0, 0, MISSING, 0, 0)]] * 500, 2, horizon=2)
    assert 0.25 < gap_of(left, sr.Tasks.recorded()) < 0.4


def test_a_reward_that_ends_the_episode_is_not_paid_twice():
    lake = sr.explore("FrozenLake-v1", episodes=300, seed=0)
    solution = sr.solve(lake, certify=False)
    assert lake.record.rewards.any()
    assert 0 < estimate_gaps(Counts(lake), solution.tasks, solution.policies, 1.0)[0] <= 1


def test_a_reward_that_was_always_zero_has_no_estimate():
    episodes = [[(0, 0, 0, 0, 0)]] * 5
    assert np.isnan(gap_of(dataset(episodes, 1), sr.Tasks.recorded()))


def test_a_state_never_seen_may_pay_the_top_of_the_range_once_if_only_endings_pay():
    episodes = [[(0, 0, 1, 0, 0), (1, 0, 2, 1, 1)]] * 50
    assert gap_of(
        dataset(episodes, 3, horizon=20, declared=False, reward_range=(0, 5)), sr.Tasks.recorded()
    ) == pytest.approx(4, abs=0.1)


def test_the_estimate_ignores_other_tasks_threads_and_memory_limits(monkeypatch):
    data = sr.explore(sr.envs.garnet(12), episodes=50, seed=0)
    rewards = np.random.default_rng(0).random((40, data.transitions))
    tasks = sr.Tasks.from_samples(rewards)
    policies = sr.solve(data, tasks, certify=False).policies
    together = estimate_gaps(Counts(data), tasks, policies, 1.0)
    assert estimate_gaps(Counts(data), sr.Tasks.from_samples(rewards[7]), policies[7:8], 1.0) == pytest.approx(
        together[7]
    )
    monkeypatch.setattr(estimate, "_GROUP_BYTES", 0)
    with one_thread():
        assert estimate_gaps(Counts(data), tasks, policies, 1.0).tolist() == together.tolist()


def test_drawn_rows_are_distributions_around_the_frequencies():
    model = random_model(1, masked=False)
    counts = Counts(sr.explore(model.mdp, episodes=5000, method="uniform", seed=0))
    drawn = Posterior(counts).draw(0).model.rows.to_matrix(12).toarray()[:15]
    assert drawn.sum(axis=1) == pytest.approx(1)
    assert drawn[:, 6:11] == pytest.approx(model.ends[0].reshape(15, 5), abs=0.1)


def test_rewards_are_averaged_by_edge_and_steps_past_the_horizon_are_left_out():
    data = sr.explore(sr.envs.garnet(9, successors=7, horizon=6), episodes=300, seed=0)
    counts = Counts(replace(data, space=replace(data.space, horizon=4)), per_step=True)
    tasks = sr.Tasks.from_samples(data.record.next_state + 10.0 * data.record.steps())
    means, error = estimate._edge_means(Posterior(counts), tasks, np.arange(1))
    step, _, _, arrival = counts.empirical.edges()
    assert means[:, 0] == pytest.approx(arrival + 10 * step)
    assert not error.any()


@pytest.mark.parametrize("alpha", [0.2, 1.0, 10.0])
def test_the_concentration_of_a_chinese_restaurant_is_recovered(alpha):
    tables = np.random.default_rng(0).random((2000, 30)) < alpha / (alpha + np.arange(30))
    assert concentration(np.full(2000, 30), tables.sum()) == pytest.approx(alpha, rel=0.1)


def test_a_cost_per_step_may_end_behind_an_untried_action():
    data = dataset([[(0, 0, 0, 0, -1)] * 10] * 20, 1, horizon=10, declared=False)
    assert gap_of(data, sr.Tasks.recorded()) == pytest.approx(9, abs=0.1)
