"""Start-up, the first run, and the default `solve` from data to certified policies."""

import os
import subprocess
import sys
import tempfile

import numpy as np

import scoutrl as sr
from benchmarks.cases import Case, Side, command
from benchmarks.peers import inputs


def import_numpy():
    return lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True)


def show_help():
    return command("--help")


def small_solve():
    sr.explore("FrozenLake-v1", horizon=20, episodes=500, seed=0).save("run.parquet")
    return command("solve", "run.parquet", "--reach", "5,15")


def solve_model_file(shape: str):
    np.savez("model.npz", transitions=inputs.transitions(shape), rewards=inputs.rewards(shape, 1)[0])
    return command("solve", "model.npz", "--horizon", inputs.HORIZON, "--start", 0)


def first_run(job: str):
    """With nothing compiled."""
    jobs = {
        "demo": [command("demo")],
        "explore, solve": [
            command("explore", "FrozenLake8x8-v1", "--horizon", 100, "--episodes", 500, "--out", "run.parquet"),
            command("solve", "run.parquet", "--reach", "7,56,63"),
        ],
    }
    os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=os.getcwd())
    return lambda: [run() for run in jobs[job]]


def warm_demo():
    return command("demo")


def taxi(tasks: int, **options):
    mdp = sr.MDP.from_gymnasium("Taxi-v4", 200)
    data = sr.explore(mdp, episodes=2000, seed=0)
    if tasks <= 500:
        goals = sr.Tasks.reach(np.unique(data.record.state)[:tasks].tolist())
    else:
        goals = sr.Tasks.from_array(np.random.default_rng(0).random((tasks, 500, 6)))
    sr.solve(data, sr.Tasks.reach(range(16)), **options)  # compiles
    return lambda: sr.solve(data, goals, **options)


def grid(steps: int, slack: float):
    data, goals = sr.explore(sr.envs.slippery_grid(), episodes=steps // 25, seed=0), sr.Tasks.reach(range(100))
    return lambda: sr.solve(data, goals, planner=sr.planners.Cautious(slack))


def sparse_model(shape: str):
    mdp = sr.MDP(inputs.transitions(shape), start=0, horizon=inputs.HORIZON)
    goals = sr.Tasks.from_array(inputs.rewards(shape, 1))
    sr.solve(sr.explore(sr.envs.garnet(), episodes=50, seed=0), sr.Tasks.reach([1]))  # compiles
    data = sr.explore(mdp, episodes=mdp.n_states // 2, method="uniform", seed=0)
    return lambda: sr.solve(data, goals)


NUMPY = Side(import_numpy, name="`import numpy`")
PLAIN = Side(taxi, {"tasks": 100, "planner": "plugin", "certify": False}, name="plain planning")
CASES = [
    Case("`scoutrl --help`", "small", Side(show_help), NUMPY, at_most=3),
    Case("`scoutrl solve`, a stored run", "small: 500 episodes", Side(small_solve), NUMPY, at_most=15),
    Case("`scoutrl solve`, a model's file", "usual: dense", Side(solve_model_file, {"shape": "dense"}), NUMPY),
    Case("First `explore` and `solve`, compiling", "small", Side(first_run, {"job": "explore, solve"}, warm_up=False)),
    Case("First `scoutrl demo`, compiling", "small", Side(first_run, {"job": "demo"}, warm_up=False)),
    Case("`scoutrl demo`", "small", Side(warm_demo)),
    Case("Default `solve` on Taxi, H = 200", "usual: 100 reach tasks", Side(taxi, {"tasks": 100}), PLAIN, at_most=150),
    *(
        Case(
            "Default `solve` on the grid, 100 reach tasks",
            size,
            Side(grid, {"steps": steps, "slack": sr.planners.Cautious.slack}),
            Side(grid, {"steps": steps, "slack": 0}, name="no early policies"),
        )
        for size, steps in {"small: 10^4 steps": 10**4, "usual: 10^6 steps": 10**6, "large: 10^7 steps": 10**7}.items()
    ),
    Case(
        "Default `solve` on Taxi, per task",
        "large: 10,000 tasks, 1,240 MB of inputs and policies",
        Side(taxi, {"tasks": 10_000}, 10_000, warm_up=False),
        Side(taxi, {"tasks": 1000}, 1000, "1,000 tasks", warm_up=False),
        at_most=1.2,
    ),
    Case(
        "Default `solve` on a sparse model, per step",
        "large: 100,000 states, 65 MB of inputs and policies",
        Side(sparse_model, {"shape": "large sparse"}, 10, warm_up=False),
        Side(sparse_model, {"shape": "medium sparse"}, 1, "10,000 states", warm_up=False),
        at_most=1.2,
    ),
]
