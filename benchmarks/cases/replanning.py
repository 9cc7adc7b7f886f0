"""The methods that plan again after every episode, and MaxEnt, on the 10x10 slippery grid with H = 20."""

from itertools import count

import scoutrl as sr
from benchmarks.cases import Case, Side, command
from benchmarks.cases.exploration import OPTQL, exploring

SIZES = {"small: 10^5 steps": 10**5, "usual: 10^6 steps": 10**6, "large: 10^7 steps": 10**7}
METHODS = ("rf-ucrl", "pooled-rf-ucrl", "rf-express", "pooled-rf-express", "zerormax", "rf-rl-explore", "euler")


def euler_in_batches(steps: int):
    grid = sr.envs.slippery_grid(horizon=20)
    return lambda: sr.explore(grid, episodes=steps // 20, method=sr.explorers.EULER(growth=0.01), seed=0)


def from_the_shell(steps: int):
    options, runs = ["--method", "pooled-rf-ucrl", "--horizon", 20, "--episodes", steps // 20], count()
    return lambda: command("explore", "slippery_grid", *options, "--out", f"{next(runs)}.parquet")()


CASES = [
    *(
        Case(f"`{method}`", size, exploring(method, steps), OPTQL, at_least=10 if steps == 10**6 else None)
        for method in METHODS
        for size, steps in SIZES.items()
        if steps < 10**7 or method == "pooled-rf-ucrl"
    ),
    Case("`EULER(growth=0.01)`", "usual: 10^6 steps", Side(euler_in_batches, {"steps": 10**6}, 10**6), OPTQL),
    Case("`scoutrl explore`, `pooled-rf-ucrl`", "usual: 10^6 steps", Side(from_the_shell, {"steps": 10**6}, 10**6)),
    Case("`maxent`", "usual: 10^5 steps", exploring("maxent", 10**5), OPTQL),
]
