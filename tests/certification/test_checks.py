from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.logs import shop, shop_logs

import scoutrl as sr
from scoutrl.certification import checks, dependence


def unlabelled(mdp, **options):
    return replace(sr.explore(mdp, **options), per_step=None, markov=False)


def test_the_factor_is_a_ratio_of_likelihoods():
    rng = np.random.default_rng(0)
    outcome, context = rng.integers(3, size=90, dtype=np.int32), rng.integers(-1, 2, size=90, dtype=np.int32)
    counts = np.array([np.bincount(outcome[context == c], minlength=3) for c in (0, 1)])
    p = counts.sum(axis=0) / counts.sum()
    factors = [
        np.mean([stats.dirichlet_multinomial.pmf(n, k * p, n.sum()) for k in dependence._STRENGTHS])
        / stats.multinomial.pmf(n, n.sum(), p)
        for n in counts
    ]
    expected = np.mean([np.prod([1 - w + w * b for b in factors]) for w in dependence._SHARES])
    for order in (np.arange(90), np.argsort(outcome)):
        found = dependence.evidence(np.array([0, 90]), outcome[order], context[order])
        assert found.log == pytest.approx(np.log(expected))


@pytest.mark.parametrize("method", ["uniform", "scout", "ucbzero"])
def test_false_alarms_are_rare(method):
    sources = [(mdp, k) for mdp in (shop(12), sr.envs.river_swim(6, horizon=12)) for k in (30, 300)]
    found = [checks.check(unlabelled(mdp, episodes=k, method=method, seed=s)) for mdp, k in sources for s in range(25)]
    assert sum(f.per_step or bool(f.refuted) for f in found) <= 1


def test_dependence_on_the_step_is_not_taken_for_history():
    moves = np.random.default_rng(0).dirichlet(np.ones(4), (6, 4, 2))
    mdp = sr.MDP(moves, start=0, horizon=6)
    for seed in range(20):
        assert checks.check(unlabelled(mdp, episodes=1000, method="uniform", seed=seed))[:2] == (True, ())


def test_a_clock_logged_as_termination():
    table = pl.DataFrame({"episode": np.repeat(range(8), 50), "step": np.tile(range(50), 8)})
    data = sr.read_logs(table.with_columns(state=0, action=0, reward=1.0, terminated=pl.col("step") == 49), horizon=60)
    assert sr.solve(data, planner="plugin").value[0] == 50


def test_a_reward_that_depends_on_the_step_matters_only_to_its_task():
    data = sr.read_logs(shop_logs(300).with_columns(reward=1 - pl.col("step") / 10))
    assert checks.check(data)[:2] == (True, ()) and not checks.check(data, rewards=False).per_step


def corridor(episodes):
    """The door at the end of the hall leads back to the side that one came from."""
    sides = np.random.default_rng(0).choice(["left", "right"], episodes)
    states = [[side, "hall", "door", side] for side in sides]
    return pl.DataFrame({"episode": np.repeat(range(episodes), 4), "state": np.ravel(states)}).with_columns(action=0)


def test_history_withholds_the_bounds_and_names_the_state():
    tasks = sr.Tasks.reach(["left"])
    solution = sr.solve(sr.read_logs(corridor(60)), tasks)
    assert solution.table["gap_bound"][0] is None and "history in state 'door'" in solution.withheld[0]
    assert sr.solve(sr.read_logs(corridor(60), markov=True), tasks).table["gap_bound"][0] is not None
    assert checks.check(sr.read_logs(corridor(60)), per_step=True).refuted


def test_hidden_kinds_of_user_show_in_the_rewards():
    rng, episode = np.random.default_rng(0), np.repeat(range(100), 10)
    table = pl.DataFrame({"episode": episode, "reward": rng.normal(size=1000) + 1.5 * (episode % 2)})
    assert "Rewards in 'reward'" in checks.check(sr.read_logs(table.with_columns(state=0, action=0))).refuted[0]


def test_large_data_is_thinned(monkeypatch):
    monkeypatch.setattr(checks, "MOST_STEPS", 400)
    found = checks.check(sr.read_logs(corridor(300)))
    assert found.refuted and "400 steps" in found.notes[0]


def test_fickle_taxi():
    options = {"episodes": 600, "method": "uniform", "seed": 0}
    assert checks.check(sr.explore("Taxi-v4", env_args={"fickle_passenger": True}, **options)).refuted


def test_minigrid():
    pytest.importorskip("minigrid")

    def check(name, state):
        return checks.check(
            sr.explore(f"minigrid:{name}", state=state, episodes=120, horizon=60, method="uniform", seed=0)
        )

    assert check("MiniGrid-LavaGapS7-v0", lambda seen: (seen["direction"], seen["image"].tobytes().hex())).refuted
    pose = check("MiniGrid-Empty-Random-5x5-v0", lambda _, env: (*env.unwrapped.agent_pos, env.unwrapped.agent_dir))
    assert pose[:2] == (True, ())
