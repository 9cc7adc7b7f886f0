"""Planning from data: the default planner beside the plug-in, with no certificates."""

import scoutrl as sr
from benchmarks.cases import Case, Side
from benchmarks.models import tasks

SIZES = {"small: 50 states": 50, "usual: 1,000 states": 1000, "large: 10,000 states": 10_000}


def plan(planner: str, kind: str, n_states: int):
    mdp = sr.envs.garnet(n_states, horizon=50)
    data, goals = sr.explore(mdp, episodes=2 * n_states, method="uniform", seed=0), tasks(mdp, kind, 48)
    return lambda: sr.solve(data, goals, planner=planner, certify=False)


def planning(planner: str, kind: str, n_states: int) -> Side:
    return Side(plan, {"planner": planner, "kind": kind, "n_states": n_states}, name=f"`{planner}`")


CASES = [
    Case(f"`cautious`, 48 {kind} tasks", size, planning("cautious", kind, n), planning("plugin", kind, n))
    for kind in ("reach", "sampled")
    for size, n in SIZES.items()
]
