from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support.simulators import Altered, Walk, raising
from support.stored import assert_same_episodes

import scoutrl as sr
from scoutrl.api.exploring import unattended

CHAIN = sr.envs.double_chain(length=5, horizon=4)
ENDS = sr.Tasks.reach([0, 4])


@pytest.mark.parametrize("tasks", [ENDS, None])
def test_it_stops_soon_after_the_certificate(tasks):
    looks = []
    data = sr.explore(CHAIN, epsilon=0.2, tasks=tasks, seed=0, progress=looks.append)
    assert data.origin["stopped"] == "certified" and data.origin["gap_bound"] <= 0.2
    assert looks[-1].gap_bound > 0.2 and looks[-1].episodes == data.episodes
    assert 0.5 < looks[-1].episodes_needed / data.episodes < 2 and looks[-1].gap_bound < 0.3
    if tasks is not None:
        assert sr.solve(data, tasks).table["gap_bound"].max() == data.origin["gap_bound"]


def test_tasks_steer_the_default_method_alone():
    runs = [sr.explore(CHAIN, episodes=5, tasks=ENDS, method=method) for method in ("scout", sr.explorers.Scout())]
    assert [data.origin["method"].partition("(")[0] for data in runs] == ["Aimed", "Scout"]


def test_a_budget_that_ends_first_returns_the_data_and_the_way_to_go():
    data = sr.explore(CHAIN, epsilon=0.01, episodes=300, tasks=ENDS, seed=0)
    assert (data.episodes, data.origin["stopped"]) == (300, "episodes")
    assert data.origin["gap_bound"] == sr.solve(data, ENDS).table["gap_bound"].max()
    assert "short of epsilon = 0.01: that takes about" in data.notes[-1]


def test_a_run_that_cannot_be_certified_says_so():
    with pytest.raises(sr.ScoutError, match="reward_range"):
        sr.explore("CliffWalking-v1", horizon=5, epsilon=0.1, tasks=sr.Tasks.recorded())


def test_a_time_limit_gives_a_prefix_of_the_longer_run():
    data = sr.explore(Walk(delay=0.001), horizon=8, max_time=0.1, seed=0)
    assert data.origin["stopped"] == "max_time"
    assert_same_episodes(data, sr.explore(Walk(), horizon=8, episodes=data.episodes, seed=0))


def test_the_origin_runs_it_again():
    data = sr.explore("FrozenLake-v1", episodes=20, method="rf-ucrl", horizon=5)
    assert data.origin["source"] == "FrozenLake-v1" and data.origin["method"].startswith("RFUCRL(")
    assert "stopping_statistic" in data.origin
    again = sr.explore("FrozenLake-v1", episodes=20, method="rf-ucrl", horizon=5, seed=data.origin["seed"])
    assert_same_episodes(data, again)


def test_ctrl_c_returns_the_finished_episodes_unless_unattended():
    whole = sr.explore(Walk(size=1000), horizon=8, episodes=2, seed=0)
    after = whole.transitions + 1

    def run():
        return sr.explore(Altered(Walk(size=1000), raising(KeyboardInterrupt), after), horizon=8, episodes=9, seed=0)

    data = run()
    assert data.origin["stopped"] == "interrupted" and data.states == whole.states
    assert data.to_frame().equals(whole.to_frame())
    with unattended(), pytest.raises(KeyboardInterrupt):
        run()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "when to stop"),
        ({"episodes": 0}, "episodes"),
        ({"epsilon": float("nan")}, "epsilon"),
        ({"max_time": -1}, "max_time"),
        ({"episodes": 1, "horizon": 9}, "horizon is 4"),
        ({"episodes": 1, "state": int}, "Gymnasium"),
        ({"episodes": 1, "tasks": sr.Tasks.reach([9])}, "no state 9"),
        ({"episodes": 1, "tasks": [1]}, "Tasks"),
        ({"episodes": 1, "resume": True}, "out"),
        ({"episodes": 1, "workers": 0}, "workers"),
        ({"max_time": 1, "method": "ucbzero"}, "episodes="),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(sr.ScoutError, match=message):
        sr.explore(CHAIN, **arguments)


def test_an_earlier_run_comes_first_and_is_not_repeated(tmp_path):
    earlier = sr.explore(Walk, horizon=8, episodes=40, seed=0, method="uniform", out=tmp_path / "a")
    data = sr.explore(Walk, horizon=8, episodes=40, seed=0, method="uniform", start_from=tmp_path / "a")
    assert data.head(40).to_frame().equals(earlier.to_frame())
    assert_same_episodes(data, sr.explore(Walk, horizon=8, episodes=80, seed=0, method="uniform"))


def lake_logs(**more):
    table = sr.explore("FrozenLake-v1", episodes=400, horizon=8, seed=1, method="uniform").to_frame()
    return sr.read_logs(
        table.filter(pl.col("episode").is_in(table.filter(step=0, action=1)["episode"].implode())), **more
    )


def test_logs_steer_the_run_to_what_they_lack():
    logs = lake_logs(ends="truncated")
    data = sr.explore("FrozenLake-v1", episodes=20, horizon=8, seed=0, start_from=logs)
    assert data.episodes == logs.episodes + 20 and data.space.available.all() and not data.ordered
    assert set(logs.assumptions) < set(data.assumptions)
    visits = [np.bincount(d.record.action[d.record.state == 0], minlength=4) for d in (logs, data)]
    assert (visits[1] - visits[0])[1] < (visits[1] - visits[0]).sum() / 4
    assert sr.solve(data).table["gap_bound"].is_not_null().all()


def test_earlier_data_that_does_not_fit():
    logs = lake_logs(ends="truncated")
    with pytest.raises(sr.ScoutError, match="no state"):
        sr.explore(CHAIN, episodes=5, start_from=logs)
    with pytest.raises(sr.ScoutError, match="rewards click"):
        sr.explore("FrozenLake-v1", episodes=5, start_from=replace(logs, reward_ranges={"click": None}))
    assert "shares no state" in sr.explore("FrozenLake-v1", episodes=5, state=str, start_from=logs).objections[0]
    bare = sr.explore("FrozenLake-v1", episodes=5, start_from=lake_logs(ends="truncated", rewards=[]))
    assert not bare.reward_ranges and bare.record.rewards.shape[1] == 0
