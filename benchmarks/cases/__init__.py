"""The cases of `make bench`. Every module here has a list `CASES`; `make bench ONLY=word` runs those that match.

A case times two sides, each in a fresh process and an empty working folder. A side names a module-level function
that does the untimed set-up and returns the call to time:

    def explore_grid(episodes):
        grid = sr.envs.slippery_grid()
        return lambda: sr.explore(grid, episodes=episodes, seed=0)

    CASES = [Case("Explore a grid", "usual", Side(explore_grid, {"episodes": 1000}, units=25_000), peer, at_least=750)]

A call may set its own `units` attribute.
For the command line, the set-up writes its files and returns `command("solve", "run.parquet")`.
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Side:
    setup: Callable[..., Callable[[], Any]] | str  # or "module:function", for a peer that cannot be imported here
    arguments: dict[str, Any] = field(default_factory=dict)  # JSON values
    units: float = 1  # steps, tasks or rows done by one call; the sides are compared per unit
    name: str = "scoutrl"
    venv: str | None = None  # a peer's own environment, such as ".venv-rlberry"
    warm_up: bool = True  # one untimed call first
    repeats: int = 1  # the fewest timed calls; the best counts


@dataclass
class Case:
    work: str
    size: str  # begins with "small", "usual" or "large" (ten times usual); usual cases also run on one core
    ours: Side
    peer: Side | None = None
    at_least: float | None = None  # a target for the peer's time over ours
    at_most: float | None = None  # a target for our time over the peer's


def command(*arguments: object) -> Callable[[], Any]:
    line = [sys.executable, "-m", "scoutrl", *map(str, arguments)]
    return lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
