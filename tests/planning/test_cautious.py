import numpy as np
import polars as pl
import pytest
from support.textbook import random_model

import scoutrl as sr
from scoutrl.core.counts import Counts
from scoutrl.planning.smoothing import posterior, smoothed


def solve(data, tasks=None, **more):
    return sr.solve(data, tasks, certify=False, **more)


def collect(mdp, episodes, seed=0):
    return sr.explore(mdp, episodes=episodes, method="uniform", seed=seed)


def dense_rows(counts):
    """[rows, outcomes] without the novel part, which is beside it."""
    model = smoothed(counts)
    return model._replace(novel=0 * model.novel).mean(np.eye(len(model.anywhere))), model


def bandit(means, pulls, seed=0):
    """Logs of one step from one state, in which action a was taken pulls[a] times."""
    action = np.repeat(np.arange(len(means)), pulls)
    reward = (np.random.default_rng(seed).random(len(action)) < np.asarray(means)[action]) * 1.0
    return pl.DataFrame({"state": 0, "action": action, "next_state": 0, "reward": reward})


def read(frame, horizon, start=0, **more):
    names = {"state": "state", "action": "action", "next_state": "next_state", "rewards": ["reward"]}
    return sr.read_logs(frame, **names, horizon=horizon, start=start, **more)


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("episodes", [1, 6, 3000])
def test_rows_are_distributions_within_the_stated_departure(episodes, per_step):
    for seed in range(5):
        counts = Counts(collect(random_model(seed, per_step=per_step).mdp, episodes, seed), per_step)
        rows, model = dense_rows(counts)
        assert rows.min() > -1e-12
        np.testing.assert_allclose(rows.sum(axis=1) + model.novel, 1)
        observed = counts.empirical.rows.to_matrix(rows.shape[1]).toarray()
        departure = sr.planners.Cautious().departure(counts).ravel()
        assert ((rows - observed).clip(0).sum(axis=1) + model.novel <= departure + 1e-12).all()
        assert (departure * counts.visits.ravel()).max() < 30


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("discount", [1.0, 0.8])
def test_the_kernel_is_the_stated_recursion(per_step, discount):
    truth = random_model(1, per_step=per_step)
    data, rewards = collect(truth.mdp, 12), truth.rng.normal(size=(5, 5, 3))
    counts = Counts(data, per_step)
    rows, model = dense_rows(counts)
    rows, novel = rows.reshape(*counts.shape, -1), model.novel.reshape(counts.shape)
    values = np.zeros((rows.shape[-1], 5))
    for h in reversed(range(4)):
        unknown = np.minimum(model.anywhere @ values, values[:5])[:, None]
        after = rows[h % len(rows)] @ values + novel[h % len(rows), ..., None] * unknown
        values[:5] = np.where(truth.available[..., None], rewards.transpose(1, 2, 0) + discount * after, -99).max(1)
    found = solve(data, sr.Tasks.from_array(rewards), discount=discount).table["value"]
    np.testing.assert_allclose(found, counts.empirical.start @ values[:5])


def test_shared_probabilities_are_found_and_unshared_ones_lose_nothing():
    rng, n = np.random.default_rng(0), 30

    def error_ratio(p):
        k = np.array([rng.multinomial(n, row) for row in p])
        means, _ = posterior(k[k > 0] * 1.0, np.full((k > 0).sum(), n * 1.0))
        return np.mean((means - p[k > 0]) ** 2) / np.mean((k / n - p)[k > 0] ** 2)

    assert error_ratio(np.full((300, 3), 1 / 3)) < 0.1
    assert error_ratio(np.tile([0.8, 0.1, 0.1], (300, 1))) < 0.1
    assert error_ratio(rng.dirichlet(np.ones(3), 300)) < 1


def test_a_row_unlike_all_others_is_believed():
    k, n = np.r_[np.tile([90.0, 10.0], 1000), 60, 40], np.full(2002, 100.0)
    np.testing.assert_allclose(posterior(k, n)[0][-2:], [0.6, 0.4], atol=0.02)


def test_rows_pool_where_actions_are_alike_and_not_in_the_state_where_they_differ():
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.ones(20), (20, 1)).repeat(8, axis=1)
    p[0] = 0.5 * p[0] + 0.5 * np.eye(20)[:8]
    counts = Counts(collect(sr.MDP(p, start=np.full(20, 0.05), horizon=5), 1500))
    smooth, plain = (
        ((rows.reshape(p.shape) - p) ** 2).sum(axis=(1, 2))
        for rows in (dense_rows(counts)[0], counts.empirical.rows.to_matrix(20).toarray())
    )
    assert smooth[1:].mean() < 0.4 * plain[1:].mean()
    assert smooth[0] < 1.1 * plain[0]


@pytest.mark.parametrize("per_step", [False, True])
def test_values_and_policies_converge(per_step):
    truth = random_model(2, per_step=per_step)
    data, shape = collect(truth.mdp, 40_000), truth.p.shape
    for tasks in (
        sr.Tasks.reach(range(5)),
        sr.Tasks.from_array(truth.rng.normal(size=(3, 5, 3)) - 5),
        sr.Tasks.from_array(truth.rng.normal(size=(3, *shape)), axes="task,step,state,action,next"),
        sr.Tasks.bernoulli(truth.rng.random((3, 5, 3))),
    ):
        solution = solve(data, tasks)
        exact = sr.evaluate(truth.mdp, solution)
        assert exact["gap"].max() < 0.03
        np.testing.assert_allclose(solution.table["value"], exact["value"], atol=0.08)


def test_values_are_honest_where_the_plug_in_flatters():
    mdp, rng, errors = sr.envs.slippery_grid(5, horizon=10), np.random.default_rng(0), {"plugin": [], "cautious": []}
    for seed in range(10):
        data, tasks = collect(mdp, 100, seed), sr.Tasks.bernoulli(rng.random((16, 25, 4)), seed)
        for planner, found in errors.items():
            solution = solve(data, tasks, planner=planner)
            found.append((solution.table["value"] - sr.evaluate(mdp, solution)["value"]).mean())
    assert abs(np.mean(errors["cautious"])) < np.mean(errors["plugin"]) / 3


def test_of_equally_good_routes_it_takes_the_shortest():
    mdp = sr.envs.slippery_grid(3, slip=0, horizon=12)
    solution = solve(collect(mdp, 200), sr.Tasks.reach([2]))
    assert solution.table["value"][0] == pytest.approx(1, abs=1e-9)
    assert [solution.policy(0).act(0, 0), solution.policy(0).act(1, 1)] == [2, 2]


def test_one_lucky_pull_does_not_beat_a_proven_action():
    frame = bandit([0.2, 0.3, 0.4, 0.3, 0.2, 0.6, 1.0], [200] * 6 + [1])
    assert solve(read(frame, 1), planner="plugin").policy(0).act(0, 0) == 6
    assert solve(read(frame, 1)).policy(0).act(0, 0) == 5


def test_a_reward_never_seen_in_a_row_is_not_imagined():
    """State 0 pays nothing and cannot be left, whatever the noisy rewards elsewhere."""
    elsewhere = bandit([0.5, 0.6], [50, 50]).with_columns(state=1, next_state=1)
    frame = pl.concat([bandit([0, 0], [3, 3]), elsewhere])
    assert solve(read(frame, 5)).table["value"][0] == 0


def test_a_reward_for_an_outcome_is_not_paid_twice():
    """Only the winning end pays, so no value passes 1, though thin rows are smoothed towards going on."""
    rng, p, rewards = np.random.default_rng(0), np.zeros((12, 6, 12)), np.zeros((12, 6, 12))
    p[:] = np.r_[np.full(10, 0.07), 0.1, 0.2]
    rewards[..., 11], start = 1, np.r_[rng.dirichlet(np.ones(10)), 0, 0]
    mdp = sr.MDP(p, start=start, horizon=30, terminal=[10, 11], rewards=rewards, reward_axes="state,action,next")
    for tasks in (None, mdp.rewards):
        values = [solve(collect(mdp, 40, seed), tasks).table["value"][0] for seed in range(5)]
        assert max(values) <= 1.01
        assert np.mean(values) == pytest.approx(2 / 3, abs=0.25)


def test_rewards_on_steps_with_no_outcome_are_kept():
    frame = pl.DataFrame(
        {"episode": np.repeat(np.arange(50), 2), "state": ["a", "b"] * 50, "action": 0, "reward": [0.0, 7.0] * 50}
    )
    data = sr.read_logs(frame, state="state", action="action", rewards=["reward"], episode="episode", ends="truncated")
    assert solve(data).table["value"][0] == pytest.approx(7)


def test_memory_follows_the_edges_seen():
    counts = Counts(collect(sr.envs.garnet(200, n_actions=50, successors=40, horizon=5), 4000))
    model = smoothed(counts)
    assert len(model.rows.weight) + len(model.pools.weight) <= 2 * len(counts.rows.weight)


def test_a_prize_seen_once_is_not_collected_again_and_again():
    """Moves slip a lot, so the one try that won might have stayed put instead. It would not have won then."""
    rng = np.random.default_rng(0)
    moves = {"state": rng.integers(3, size=60), "action": 0, "next_state": rng.integers(3, size=60), "reward": 0.0}
    win = {"state": [0], "action": 1, "next_state": 3, "reward": 1.0}
    data = read(pl.concat([pl.DataFrame(moves), pl.DataFrame(win)], how="vertical_relaxed"), 30, terminal=[3])
    assert 0.5 < solve(data).table["value"][0] < 1.1


@pytest.mark.parametrize(
    ("env", "options", "episodes", "slack"),
    [("Taxi-v4", {"is_rainy": True}, 500, 1.2), ("CliffWalkingSlippery-v1", {}, 300, 3)],
)
def test_values_of_recorded_costs_and_prizes_are_honest(env, options, episodes, slack):
    mdp = sr.MDP.from_gymnasium(env, 40, env_args=options)
    data = sr.explore(mdp, episodes=episodes, seed=0)
    solution = solve(data)
    assert solution.table["value"][0] == pytest.approx(sr.evaluate(mdp, solution)["value"][0], abs=slack)
    assert solve(data.head(20)).table["value"][0] <= (20 if env == "Taxi-v4" else -1)
