import numpy as np
import pytest
from support.textbook import random_model

import scoutrl as sr
from scoutrl.core.counts import Counts
from scoutrl.core.lanes import aligned_zeros
from scoutrl.core.tasks.base import Payoff
from scoutrl.exploration.random_tasks import NOISE_ROWS, Observed, RandomTasks, add_occupancy, best_actions
from scoutrl.planning.backward import induct
from scoutrl.planning.occupancy import occupancy


def tried(data):
    return Counts(data).visits[0] > 0


@pytest.mark.parametrize("per_step", [False, True])
def test_the_policy_visits_what_the_tasks_best_policies_do(per_step):
    truth = random_model(3, per_step=per_step)
    counts = Counts(sr.explore(truth.mdp, episodes=3000, method="uniform", seed=0), per_step)
    model, size, noise = counts.empirical, truth.rng.random(counts.visits.size), truth.rng.random((NOISE_ROWS, 8))
    observed, shifts = (
        Observed(counts.rows, counts.visits.ravel(), truth.available, model.start, np.arange(5)),
        np.arange(4) * 100,
    )
    actions, room = np.empty((4, 5, 8), np.int8), aligned_zeros(2, 10, 8)
    policy, taken = np.zeros((4, 5, 3)), np.zeros(counts.shape)
    best_actions(observed, RandomTasks(size, noise, shifts, 0.0), room, actions)
    add_occupancy(observed, actions, room, policy, taken)

    rows = np.arange(4 * 15).reshape(4, 15) % len(size)
    best = induct(model, Payoff(size[rows, None] * noise[rows + shifts[:, None]])).actions
    mixture = np.mean([occupancy(model, best[:, :, j]) for j in range(8)], axis=0)
    np.testing.assert_allclose(occupancy(model, policy / policy.sum(axis=2, keepdims=True)), mixture, atol=1e-6)
    np.testing.assert_allclose(taken.sum(axis=0), mixture.sum(axis=0))


def test_it_opens_a_lock_that_chance_cannot():
    lock = sr.envs.combination_lock()
    assert all(tried(sr.explore(lock, episodes=50, seed=seed)).all() for seed in range(5))
    assert not tried(sr.explore(lock, episodes=5000, method="uniform", seed=0)).all()


def test_long_episodes_are_not_spent_on_one_action():
    """A single state with 30 actions: a fixed table that repeats the rarest one would need 30 episodes."""
    mdp = sr.MDP(np.ones((1, 30, 1)), start=0, horizon=200)
    visits = Counts(sr.explore(mdp, episodes=8, seed=0)).visits
    assert visits.min() >= 10


def test_large_batches_keep_every_action_covered():
    visits = Counts(sr.explore(sr.envs.slippery_grid(6, horizon=20), episodes=50_000, seed=0)).visits
    assert visits.min() > visits.mean() / 5


def test_a_longer_run_begins_as_a_shorter_one():
    short, long = (sr.explore(sr.envs.garnet(), episodes=k, seed=1).to_frame() for k in (150, 400))
    assert short.equals(long.head(len(short)))


@pytest.mark.parametrize(
    ("env", "horizon", "episodes", "best"), [("CliffWalking-v1", 100, 60, -13), ("Taxi-v4", 40, 600, 7.93)]
)
def test_costs_and_endings_come_out_right_through_step(env, horizon, episodes, best):
    solution = sr.solve(sr.explore(env, horizon=horizon, episodes=episodes, seed=0), certify=False)
    assert sr.evaluate(sr.MDP.from_gymnasium(env, horizon), solution)["value"][0] == pytest.approx(best, abs=0.02)
    assert solution.table["value"][0] == pytest.approx(best, abs=1e-9 if best < 0 else 0.3)  # Taxi's starts are drawn


def test_five_thousand_episodes_reach_every_cell_of_the_frozen_lake():
    data = sr.explore("FrozenLake8x8-v1", horizon=100, episodes=5000, seed=0)
    solution = sr.solve(data, sr.Tasks.reach(range(64)), certify=False)
    assert sr.evaluate(sr.MDP.from_gymnasium("FrozenLake8x8-v1", 100), solution)["gap"].max() < 0.03


def test_growth_is_checked():
    with pytest.raises(sr.ScoutError, match="growth"):
        sr.explore(sr.envs.garnet(), episodes=5, method=sr.explorers.Scout(growth=-1))
