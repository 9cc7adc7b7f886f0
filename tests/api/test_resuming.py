import os
import resource
import signal
import sys
import time
from contextlib import closing
from subprocess import PIPE, Popen

import gymnasium as gym
import numpy as np
import psutil
import pytest
from support.simulators import Altered, Walk, raising
from support.stored import assert_same_episodes

import scoutrl as sr
from scoutrl.api.exploring import ExplorationError
from scoutrl.io.runfile import RunFile

SETTINGS = {"horizon": 8, "episodes": 120, "seed": 3}


def walk(error=KeyboardInterrupt, after=10**9, **more):
    return Altered(Walk(**more), raising(error), after, reward_range=(0, 1))


@pytest.mark.parametrize("method", ["scout", "ucbzero", "maxent"])
def test_interrupts_and_crashes_resume_to_the_unbroken_run(method, tmp_path):
    settings = SETTINGS | {"method": method, "out": tmp_path / "run", "resume": True}
    first = sr.explore(walk(after=100), **settings)
    with pytest.raises(ExplorationError, match="are saved in"):
        sr.explore(walk(RuntimeError, after=400), **settings)
    assert 0 < first.episodes < sr.load(tmp_path / "run").episodes < 120
    resumed = sr.explore(walk(), **settings | {"seed": None})
    whole = sr.explore(walk(), **SETTINGS, method=method)
    for data in (resumed, sr.load(tmp_path / "run")):
        assert_same_episodes(data, whole)
        assert (data.origin, data.notes) == (whole.origin, whole.notes)
    assert os.listdir(tmp_path) == ["run"]


def clocked():
    return Altered(gym.wrappers.TimeLimit(Walk(), 8), lambda x, r, _, cut, info: (x, r, cut, cut, info))


@pytest.mark.parametrize(
    ("source", "more"),
    [
        (sr.envs.river_swim(horizon=8), {}),
        (clocked, {}),
        (Walk, {"tasks": sr.Tasks.recorded(), "env_args": {"size": 4}}),
        (Walk, {"state": lambda x: min(x[0], 1)}),
        (Walk, {"start_from": sr.explore(Walk, horizon=8, episodes=9, seed=0)}),
    ],
)
def test_a_finished_run_can_be_made_longer(source, more, tmp_path):
    sr.explore(source, **SETTINGS | {"episodes": 70}, out=tmp_path / "run", **more)
    longer = sr.explore(source, **SETTINGS, out=tmp_path / "run", resume=True, **more)
    assert_same_episodes(longer, sr.explore(source, **SETTINGS, **more))


@pytest.mark.parametrize("tasks", [None, sr.Tasks.reach([0])])
def test_a_resumed_run_is_certified_at_the_same_episode(tasks, tmp_path):
    chain, settings = sr.envs.double_chain(length=5, horizon=4), {"epsilon": 0.15, "seed": 0, "tasks": tasks}
    whole = sr.explore(chain, **settings)
    for budget in (5, whole.episodes // 3, None, None):
        data = sr.explore(chain, **settings, episodes=budget, out=tmp_path / "run", resume=True)
    assert_same_episodes(data, whole)


@pytest.mark.parametrize(
    ("source", "changed", "message"),
    [
        (Walk, {"resume": False}, "exists"),
        (Walk, {"seed": 4}, "seed was 3"),
        (Walk, {"horizon": 9}, "horizon was 8"),
        (Walk, {"method": "uniform"}, "method was"),
        (Walk, {"episodes": 5}, "already has 120"),
        (Walk, {"env_args": {"slip": 0.21}}, "env args was"),
        (Walk, {"state": lambda x: int(x[0])}, "state function has changed"),
        (lambda: Walk(slip=0.25), {}, "simulator or its state function has changed"),
        ("FrozenLake-v1", {}, "environment was 'Walk'"),
    ],
)
def test_refusals_leave_the_run_alone(source, changed, message, tmp_path):
    sr.explore(Walk, **SETTINGS, out=tmp_path / "run")
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(sr.ScoutError, match=message):
        sr.explore(source, **SETTINGS | {"out": tmp_path / "run", "resume": True} | changed)
    assert (tmp_path / "run").read_bytes() == before and os.listdir(tmp_path) == ["run"]


@pytest.mark.parametrize(
    "sources",
    [
        [sr.envs.river_swim(horizon=8, forward=f) for f in (0.35, 0.36)],
        [lambda: gym.make("FrozenLake-v1", map_name=None)] * 2,
    ],
)
def test_another_model_or_random_map_is_refused(sources, tmp_path):
    sr.explore(sources[0], **SETTINGS, out=tmp_path / "run")
    with pytest.raises(sr.ScoutError, match="cannot resume"):
        sr.explore(sources[1], **SETTINGS, out=tmp_path / "run", resume=True)


def test_two_runs_cannot_write_one_file(tmp_path):
    with closing(RunFile(tmp_path / "run", resume=False)), pytest.raises(sr.ScoutError, match="another run"):
        sr.explore(Walk, **SETTINGS, out=tmp_path / "run")


def test_a_full_disk_ends_the_run_and_loses_nothing(tmp_path):
    settings, limits = SETTINGS | {"out": tmp_path / "run", "resume": True}, resource.getrlimit(resource.RLIMIT_FSIZE)
    sr.explore(Walk, **settings | {"episodes": 10})
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "run").stat().st_size + 200, limits[1]))
    try:
        with pytest.raises(ExplorationError, match="cannot write") as caught:
            sr.explore(Walk, **settings)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 10 <= sr.load(tmp_path / "run").episodes < caught.value.data.episodes
    assert_same_episodes(sr.explore(Walk, **settings), sr.explore(Walk, **SETTINGS))


KILLED_RUNS = """
import os, sys, time
from support.simulators import Walk
import scoutrl as sr

sr.explore(Walk, horizon=8, episodes=20)  # loads the kernels once for all children
from scoutrl.io import runfile

runfile._LEAST_WAIT = runfile._WAIT_PER_SAVE = 0  # so that many kills fall within a save
for line in sys.stdin:
    if os.fork() == 0:
        told = []
        tell = lambda _: told or told.append(print(os.getpid(), flush=True))
        sr.explore(Walk, horizon=8, max_time=20, seed=3, out=line.strip(), resume=True, progress=tell)
        os._exit(0)
    print(os.wait()[1], flush=True)
"""


def test_kills_at_20_random_moments(tmp_path):
    rng, path, options = np.random.default_rng(0), tmp_path / "run", {"stdin": PIPE, "stdout": PIPE, "text": True}
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_NUM_THREADS": "1"}
    with Popen([sys.executable, "-c", KILLED_RUNS], env=environment, **options) as parent:
        for _ in range(20):
            print(path, file=parent.stdin, flush=True)
            child = int(parent.stdout.readline())
            assert child in [process.pid for process in psutil.Process(parent.pid).children()]
            time.sleep(rng.uniform(0, 0.03))
            os.kill(child, signal.SIGKILL)
            assert int(parent.stdout.readline()) == signal.SIGKILL
            stored = sr.load(path)
            assert_same_episodes(stored, sr.explore(Walk, horizon=8, episodes=stored.episodes, seed=3))
    settings = SETTINGS | {"episodes": stored.episodes + 50}
    assert_same_episodes(sr.explore(Walk, **settings, out=path, resume=True), sr.explore(Walk, **settings))
    assert os.listdir(tmp_path) == ["run"]
