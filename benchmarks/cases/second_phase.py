"""UCBZero's second phase, NPG and the claims, on the 10x10 slippery grid with H = 20."""

import numpy as np

import scoutrl as sr
from benchmarks.cases import Case, Side, command
from benchmarks.cases.exploration import SIZES, explore_grid


def grid_tasks(kind: str, count: int) -> sr.Tasks:
    if kind == "reach":
        return sr.Tasks.reach(range(count))
    rewards = np.random.default_rng(0).random((count, 100, 4))
    return sr.Tasks.bernoulli(rewards) if kind == "sampled" else sr.Tasks.from_array(rewards)


def replay(steps: int, kind: str, count: int):
    data, tasks = explore_grid("ucbzero", steps)(), grid_tasks(kind, count)
    return lambda: sr.solve(data, tasks, planner="ucbzero")


def evaluate_mixture(steps: int):
    solution, grid = replay(steps, "known", 1)(), sr.envs.slippery_grid(horizon=20)
    return lambda: sr.evaluate(grid, solution)


def npg(count: int):
    grid, tasks = sr.envs.slippery_grid(horizon=20), grid_tasks("known", count)
    return lambda: sr.solve(grid, tasks, planner="npg", certify=False)


def reproduce_quickly():
    return command("reproduce", "--quick")


def against_exploring(work: str, size: str, ours: Side, at_most: float | None = None) -> Case:
    exploring = Side(explore_grid, {"method": "ucbzero", "steps": SIZES[size]}, name="exploring with ucbzero")
    return Case(work, size, ours, exploring, at_most=at_most)


SMALL, USUAL, LARGE = SIZES
REPLAYS = [
    (SMALL, "known", 1, None),
    (USUAL, "known", 1, 1),
    (LARGE, "known", 1, None),
    (USUAL, "known", 256, 20),
    (USUAL, "reach", 100, None),
    (USUAL, "sampled", 1, None),
    (USUAL, "sampled", 32, None),
]
CASES = [
    *(
        against_exploring(
            f"UCBZero's second phase, {count} {kind} task{'s' * (count > 1)}",
            size,
            Side(replay, {"steps": SIZES[size], "kind": kind, "count": count}),
            at_most,
        )
        for size, kind, count, at_most in REPLAYS
    ),
    against_exploring("`evaluate`, a mixture of 500,000 policies", USUAL, Side(evaluate_mixture, {"steps": 10**7})),
    Case("NPG, 100 updates", "small: 1 task", Side(npg, {"count": 1})),
    Case("NPG, 100 updates", "usual: 256 tasks", Side(npg, {"count": 256})),
    Case("`scoutrl reproduce --quick`", "small: every claim", Side(reproduce_quickly, warm_up=False)),
]
