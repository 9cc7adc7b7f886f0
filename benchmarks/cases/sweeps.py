"""Sweeps: a second worker, the overhead of a cell, and the report."""

import tempfile
from pathlib import Path

import scoutrl as sr
from benchmarks.cases import Case, Side, command
from scoutrl.experiments.cells import Cell, run_cells

SWEEP_FILE = """
envs = ["slippery_grid", "garnet"]
methods = ["scout", "uniform"]
episodes = [100, 1000]
seeds = 5
certify = false
"""


def sweep(seeds: int, workers: int):
    """Methods that replan after every episode, which one process cannot spread over threads."""
    envs, methods = {"grid": sr.envs.slippery_grid(), "rooms": sr.envs.rooms()}, ["rf-ucrl", "rf-express"]
    settings = {"certify": False, "store": None}
    sr.sweep(envs, methods, episodes=10, seeds=1, **settings)
    return lambda: sr.sweep(envs, methods, episodes=[300, 3_000, 30_000], seeds=seeds, workers=workers, **settings)


def empty_cells(count: int, where: str):
    """Cells that carry a 100-state model, do nothing, and are stored."""
    options = {"workers": 2} if where == "pool" else {}
    if where == "dask":
        from distributed import Client

        http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": http}
        options["scheduler"] = Client(n_workers=2, threads_per_worker=1, **local)
    grid = sr.envs.slippery_grid()

    def nothing(model, seed):
        return {"states": model.n_states}

    cells = [Cell(nothing, {"model": grid, "seed": seed}) for seed in range(count)]
    return lambda: run_cells(cells, store=tempfile.mkdtemp(dir="."), **options).check()


def stored_sweep():
    Path("study.toml").write_text(SWEEP_FILE)
    return command("sweep", "study.toml")


def report(size: int, tasks: int):
    data = sr.explore(sr.envs.slippery_grid(size, horizon=30), episodes=5_000, seed=0)
    solution = sr.solve(data, sr.Tasks.reach(range(tasks)))
    return lambda: solution.report("report.html")


def report_command():
    sr.explore(sr.envs.slippery_grid(), episodes=5_000, seed=0).save("run.parquet")
    return command("report", "run.parquet", "--reach", "all")


def two_workers(size: str, seeds: int, at_least: float | None) -> Case:
    two, one = (
        Side(sweep, {"seeds": seeds, "workers": workers}, name=name, warm_up=False)
        for workers, name in ((2, "two workers"), (1, "one worker"))
    )
    return Case("Sweep on two workers", size, two, one, at_least=at_least)


CASES = [
    two_workers("small: 8 cells", 2, None),
    two_workers("small: 80 cells", 20, None),
    two_workers("large: 280 cells, a minute on one worker", 70, 1.8),
    *(
        Case(
            f"Sweep overhead, {name}",
            "small: 1,000 empty cells",
            Side(empty_cells, {"count": 1000, "where": where}, 1000),
        )
        for where, name in (("here", "in process"), ("pool", "pool"), ("dask", "Dask"))
    ),
    Case("scoutrl sweep, every cell stored", "small: 20 cells", Side(stored_sweep)),
    Case("Report", "usual: 100 states and tasks", Side(report, {"size": 10, "tasks": 100})),
    Case("Report", "large: 1,024 states, 1,000 tasks", Side(report, {"size": 32, "tasks": 1000})),
    Case("scoutrl report", "usual: 100 states and tasks", Side(report_command)),
]
