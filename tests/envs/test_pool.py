"""Episodes on workers."""

import os
import signal
import threading
from contextlib import nullcontext
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from support.cluster import cluster  # noqa: F401
from support.simulators import Altered, Walk
from support.stored import assert_same_episodes

import scoutrl as sr
from scoutrl.api.exploring import ExplorationError
from scoutrl.core.executors import open_workers

SETTINGS = {"horizon": 8, "episodes": 150, "seed": 1}


@pytest.fixture(scope="module")
def pool():
    with open_workers(2) as workers:
        yield workers


@pytest.fixture
def shared_pool(pool, monkeypatch):
    """Starting workers is slow, so the tests share two."""
    monkeypatch.setattr("scoutrl.core.executors.open_workers", lambda *_: nullcontext(pool))
    monkeypatch.setattr("scoutrl.envs.gym.pool._SMALL_POLICY", 400)  # so that some are asked for


@dataclass
class WholeTable(sr.Explorer):
    """Its policy covers states that are not found yet, so their order of discovery matters."""

    def propose(self, history):
        return sr.Proposal(history.rng.integers(2, size=(history.horizon, 3000)), 60)


class Locked(Walk):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("source", "more"),
    [
        (Walk, {"state": lambda x, env: f"at {env.place[0]}"}),
        (Walk, {"method": WholeTable(), "horizon": 30, "env_args": {"size": 1000}}),
        (Walk, {"start_from": sr.explore(Walk, horizon=8, episodes=3, seed=0)}),
        (Locked, {}),
        (gym.make("FrozenLake-v1", map_name=None), {}),
    ],
)
def test_workers_give_the_serial_data(source, more, shared_pool):
    assert_same_episodes(sr.explore(source, **SETTINGS | more, workers=2), sr.explore(source, **SETTINGS | more))


def test_a_random_map_is_the_same_on_every_worker(shared_pool):
    data = sr.explore("FrozenLake-v1", env_args={"map_name": None}, **SETTINGS | {"horizon": 40}, workers=2)
    cells = np.array(list("".join(data.space.layout.picture)))
    assert (np.isin(cells[data.record.next_state], ["H", "G"]) == data.record.terminated).all()


def test_a_map_drawn_at_the_first_reset_survives_resuming_on_workers(shared_pool, tmp_path):
    class Lazy(Walk):
        def reset(self, seed):
            result = super().reset(seed=seed)
            self.slip = self.slip or np.random.default_rng(seed).random()
            return result

    gym.register("LazyWalk-v0", lambda: Lazy(slip=None), order_enforce=False)  # which workers know nothing of
    for episodes in (60, 150):
        data = sr.explore(
            "LazyWalk-v0", **SETTINGS | {"episodes": episodes}, workers=2, out=tmp_path / "a", resume=True
        )
    assert_same_episodes(data, sr.explore("LazyWalk-v0", **SETTINGS))


def test_a_simulator_that_ignores_its_seed_is_refused(shared_pool):
    class Hidden(Walk):
        def draw(self):
            return self.parts["noise"].random()

    env = Hidden()
    env.parts = {"noise": np.random.default_rng(0)}
    with pytest.raises(sr.ScoutError, match="does not repeat"):
        sr.explore(env, **SETTINGS, workers=2)


def test_a_crash_on_a_worker_keeps_what_a_serial_run_would(shared_pool):
    env = Altered(Walk(size=100), lambda x, r, *rest: (x, 1 / int(x[0] - 16), *rest))
    kept = []
    for workers in (1, 2):
        with pytest.raises(ExplorationError, match="ZeroDivisionError") as caught:
            sr.explore(env, horizon=8, episodes=5000, seed=1, method="uniform", workers=workers)
        kept.append(caught.value.data)
    assert kept[0].episodes > 20
    assert_same_episodes(*kept)


def test_a_worker_that_dies_leaves_a_run_to_resume(tmp_path):
    client = os.getpid()
    env = Altered(Walk(), lambda *result: result if os.getpid() == client else os._exit(1), after=300)
    with pytest.raises(ExplorationError, match="worker died"):
        sr.explore(env, **SETTINGS, workers=2, out=tmp_path / "run")
    assert_same_episodes(sr.explore(env, **SETTINGS, out=tmp_path / "run", resume=True), sr.explore(env, **SETTINGS))


def test_methods_that_replan_every_episode_run_here(caplog):
    data = sr.explore(Walk, **SETTINGS, method="ucbzero", workers=2)
    assert "uses no workers" in caplog.text
    assert_same_episodes(data, sr.explore(Walk, **SETTINGS, method="ucbzero"))


def test_a_cluster_gives_the_serial_data_though_a_worker_is_killed(cluster, tmp_path):  # noqa: F811
    killed = []

    def kill_one(status):
        if status.episodes > 60 and not killed:
            killed.append(next(int(mark.name) for mark in tmp_path.iterdir() if int(mark.name) != os.getpid()))
            os.kill(killed[0], signal.SIGKILL)

    env, settings = Walk(delay=0.002, marks=str(tmp_path)), SETTINGS | {"method": "uniform"}
    data = sr.explore(env, **settings, scheduler=cluster.scheduler_address, progress=kill_one)
    assert killed and len(list(tmp_path.iterdir())) >= 3
    assert_same_episodes(data, sr.explore(Walk, **settings))
