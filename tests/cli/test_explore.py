import json
import os
import pty
import signal
import sys
import time
from contextlib import suppress
from subprocess import PIPE, Popen

import psutil
import pytest
from support.simulators import Walk
from support.stored import assert_same_episodes

import scoutrl as sr
from scoutrl.cli.app import main

PLANT = """
from support.simulators import Altered, Walk, raising

def make(**settings):
    print("warming up")
    return Walk(**settings)

def broken():
    return Altered(Walk(), raising(OSError("no licence")), after=50)

def where(observation):
    return int(observation[0])

def pay(next_state):
    return next_state == 3
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "works.py").write_text(PLANT)
    (tmp_path / "model.csv").write_text("state,action,next_state,probability,reward\na,x,b,1,1\nb,x,a,1,0\n")
    (tmp_path / "rewards.csv").write_text("state,near\n1,1\n")


def explore(line):
    return main(["explore", *line.split(), "--out", "run"])


def test_a_users_simulator_gives_what_python_does(capsys):
    line = "works.py:make --env-args size=9,slip=0.1 --state works.py:where --horizon 6 --episodes 40 --seed 2 --json"
    assert explore(line) == 0
    expected = sr.explore(Walk(9, 0.1), state=lambda x: x[0], horizon=6, episodes=40, seed=2)
    assert_same_episodes(sr.load("run"), expected)
    printed = json.loads(capsys.readouterr().out)
    assert (printed["episodes"], printed["steps"], printed["stopped"]) == (40, expected.transitions, "episodes")


@pytest.mark.parametrize(
    ("line", "states", "horizon"),
    [
        ("river-swim --env-args length=4 --horizon 7", 4, 7),
        ("model.csv --start a --horizon 3 --method ucbzero --method-args c=0.5", 2, 3),
        ("FrozenLake-v1 --env-arg map_name=8x8 --env-arg is_slippery=FALSE", 64, 100),
    ],
)
def test_sources(line, states, horizon, capsys):
    assert explore(f"{line} --episodes 30") == 0
    data = sr.load("run")
    assert (data.n_states, data.horizon) == (states, horizon) and "30 episodes" in capsys.readouterr().out
    assert ("c=0.5" in data.origin["method"]) == ("c=0.5" in line)
    if "Lake" in line:
        assert data.to_frame().filter(state=0, action=2)["next_state"].unique().to_list() == [1]


@pytest.mark.parametrize(
    "line",
    [
        "FrozenLake-v1 --reach 1,4",
        "FrozenLake-v1 --recorded",
        "FrozenLake-v1 --tasks rewards.csv --default-reward 0",
        "works.py:make --state works.py:where --tasks works.py:pay --reward-range 0:1",
    ],
)
def test_tasks_to_certify(line, capsys):
    assert explore(f"{line} --horizon 2 --epsilon 0.5 --seed 0 --json") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["stopped"] == "certified" and printed["gap_bound"] <= 0.5 and printed["tasks"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("FrozenLake-v1", "--episodes or --epsilon or --max-time"),
        ("works.py --episodes 5", "works.py:make_env"),
        ("works.py:absent --episodes 5", "nothing named"),
        ("gone.csv --episodes 5", "no file gone.csv"),
        ("CartPole-v1 --episodes 5", "--state"),
        ("river_swim --episodes 5 --method-args speed=1", "speed"),
        ("river_swim --episodes 5 --env-args depth=1", "depth"),
        ("works.py:broken --horizon 5 --episodes 50", "no licence"),
    ],
)
def test_mistakes_take_one_line(line, message, capsys):
    assert explore(line) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert os.path.exists("run") == ("broken" in line)


def test_a_run_is_not_written_over(capsys):
    assert explore("river_swim --episodes 5") == 0
    assert explore("river_swim --episodes 9") == 1 and "--resume" in capsys.readouterr().err
    assert explore("river_swim --episodes 9 --resume") == 0 and sr.load("run").episodes == 9


@pytest.mark.parametrize(("sent", "workers"), [(signal.SIGINT, 2), (signal.SIGTERM, 1)])
def test_a_terminal_shows_progress_and_a_signal_saves_the_run(sent, workers):
    line = f"explore works.py:make --env-args delay=0.001 --horizon 8 --max-time 100 --seed 0 --workers {workers}"
    terminal, end = pty.openpty()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TERM": "xterm"}
    command = [sys.executable, "-m", "scoutrl", *line.split(), "--out", "run"]
    with Popen(command, stdout=PIPE, stderr=end, env=environment, start_new_session=True, text=True) as child:
        os.close(end)
        shown = b""
        while b" steps" not in shown or not os.path.exists("run") or sr.load("run").episodes < 40:
            shown += os.read(terminal, 4096)
            time.sleep(0.1)
        family = psutil.Process(child.pid).children()
        os.killpg(child.pid, sent)
        with suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
        assert child.wait() == 130 and "--resume" in child.stdout.read()
    os.close(terminal)
    data = sr.load("run")
    assert b"Traceback" not in shown and data.origin["stopped"] == "interrupted"
    assert all(process.status() == "zombie" for process in psutil.wait_procs(family, 0.1)[1])
    assert data.to_frame().equals(sr.explore(Walk, horizon=8, episodes=data.episodes, seed=0).to_frame())


def test_a_live_system_by_files(tmp_path, capsys):
    line = ["live", "run", "--actions", "wait,call", "--horizon", "2", "--rewards", "sale=0:1", "--export", "next.csv"]
    assert main(line) == 0 and "Deploy next.csv" in capsys.readouterr().out
    rows = "episode,step,state,action,sale,next_state,terminated\n0,0,new,call,0,warm,0\n0,1,warm,wait,1,won,1\n"
    (tmp_path / "monday.csv").write_text(rows)
    assert main([*line, "--add", "monday.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["steps"] == 2 == sr.load("run").transitions
    assert "explore,1,warm,call," in (tmp_path / "next.csv").read_text()
