"""Exploring a known model: the 10x10 slippery grid with H = 20."""

from dataclasses import replace

import scoutrl as sr
from benchmarks.cases import Case, Side

OPTQL = Side("benchmarks.peers.optql:explore", {"episodes": 1000}, 20_000, "rlberry OptQLAgent", ".venv-rlberry")
LEAN = replace(OPTQL, arguments={"episodes": 1000, "lean": True}, name="OptQLAgent on a faster grid of ours")
SIZES = {"small: 10^5 steps": 10**5, "usual: 10^7 steps": 10**7, "large: 10^8 steps": 10**8}


def explore_grid(method: str, steps: int):
    grid = sr.envs.slippery_grid(horizon=20)
    return lambda: sr.explore(grid, episodes=steps // 20, method=method, seed=0)


def exploring(method: str, steps: int) -> Side:
    return Side(explore_grid, {"method": method, "steps": steps}, steps, f"exploring with {method}")


CASES = [
    Case(f"`{method}`", size, exploring(method, steps), OPTQL, at_least=target if steps == 10**7 else None)
    for method, target in [("ucbzero", 750), ("scout", 1000), ("uniform", None)]
    for size, steps in SIZES.items()
]
CASES += [Case(f"`{method}`", "usual: 10^7 steps", exploring(method, 10**7), LEAN) for method in ("ucbzero", "scout")]
