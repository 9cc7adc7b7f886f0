"""Each row's share of a bound, and the explorer that follows the shares."""

import numpy as np
import pytest

import scoutrl as sr
from scoutrl.api.stopping import certified_gap, explorer_for
from scoutrl.certification.aimed import Aimed
from scoutrl.certification.shares import width_shares


@pytest.fixture(scope="module")
def chain():
    return sr.envs.double_chain(9, horizon=6)


@pytest.mark.parametrize("kind", ["reach", "known", "by outcome", "sampled"])
def test_shares_add_up_to_about_the_bound(kind):
    """Two ways to the far corner are as good, so no disadvantage offsets the shares."""
    mdp, rewards = sr.envs.slippery_grid(3, horizon=5), np.zeros((1, 9, 4, 9))
    rewards[0, 8], rewards[..., 8] = 0.8, 0.8
    tasks = {
        "reach": sr.Tasks.reach([8]),
        "known": sr.Tasks.from_array(rewards[..., 0]),
        "by outcome": sr.Tasks.from_array(rewards, axes="task,state,action,next"),
        "sampled": sr.Tasks.bernoulli(rewards[..., 0]),
    }[kind]
    solution = sr.solve(sr.explore(mdp, episodes=10_000, seed=0), tasks, discount=0.95)
    shares = width_shares(solution.certifier, tasks, 0, solution.policy(), 0.95)
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(solution.bounds.gap_bound[0], rel=0.3)


def test_rows_that_cannot_matter_have_no_share(chain):
    tasks = sr.Tasks.reach([6])
    solution = sr.solve(sr.explore(chain, episodes=2000, seed=0), tasks)
    shares = width_shares(solution.certifier, tasks, 0, solution.policy())[0]
    assert shares[4:6].sum() > 0 == shares[6:].sum()


def test_aiming_narrows_the_bound_of_its_task():
    mdp, tasks = sr.envs.slippery_grid(5, horizon=8), sr.Tasks.reach([4])
    blind, aimed = (
        sr.explore(mdp, episodes=4000, tasks=tasks, method=m, seed=0) for m in (sr.explorers.Scout(), Aimed())
    )
    assert certified_gap(aimed, tasks, 0.05) < 0.6 * certified_gap(blind, tasks, 0.05)


@pytest.mark.parametrize(
    "tasks",
    [sr.Tasks.reach([11]), sr.Tasks.from_function(lambda state, next_state: 1 / (abs(state - next_state) < 2))],
    ids=["a useless bound", "no range"],
)
def test_it_explores_blind_while_the_bound_says_nothing(tasks):
    methods, river = (sr.explorers.Scout(), Aimed()), sr.envs.river_swim()
    blind, aimed = (sr.explore(river, episodes=40, tasks=tasks, method=method, seed=0) for method in methods)
    assert np.array_equal(blind.record.action, aimed.record.action)


def test_aiming_copes_with_states_that_keep_appearing(monkeypatch):
    monkeypatch.setattr("scoutrl.certification.aimed._READY", 1)
    monkeypatch.setattr("scoutrl.certification.aimed._USEFUL", 2)
    tasks = sr.Tasks.reach([(20, 10, 0), "nowhere"])
    data = sr.explore("Blackjack-v1", horizon=2, episodes=300, tasks=tasks, method=Aimed(), seed=0)
    assert data.n_states > 100 and not data.space.complete and certified_gap(data, tasks, 0.05) > 0.05


def test_it_needs_tasks_and_many_need_an_epsilon(chain):
    with pytest.raises(sr.ScoutError, match="tasks="):
        sr.explore(chain, episodes=10, method=Aimed())
    few, many = sr.Tasks.reach(range(5)), sr.Tasks.reach(range(6))
    assert explorer_for(few, None, 0.1) == explorer_for(many, 0.2, 0.1) == Aimed(0.1)
    assert explorer_for(many, None, 0.1) is None
