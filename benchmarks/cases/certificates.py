"""Proved bounds for given policies, against plain planning of the same tasks on the same observed model."""

import scoutrl as sr
from benchmarks.cases import Case, Side
from benchmarks.peers import inputs
from scoutrl.certification.certifier import Certifier
from scoutrl.core.counts import Counts


def observed(shape: str, tasks: int, episodes: int):
    mdp = sr.MDP(inputs.transitions(shape), start=0, horizon=inputs.HORIZON)
    counts = Counts(sr.explore(mdp, episodes=episodes, method="uniform", seed=0))
    return counts, sr.Tasks.from_array(inputs.rewards(shape, tasks))


def certify(**size):
    counts, tasks = observed(**size)
    policies = sr.planners.Plugin().plan(counts, tasks, 1.0).policies
    return lambda: Certifier(counts, 0.05).certify(tasks, policies)


def plan(**size):
    counts, tasks = observed(**size)
    return lambda: sr.planners.Plugin().plan(counts, tasks, 1.0)


def case(label: str, shape: str, tasks: int, episodes: int) -> Case:
    size = {"shape": shape, "tasks": tasks, "episodes": episodes}
    ours, plain = Side(certify, size, tasks), Side(plan, size, tasks, "plain planning")
    return Case(f"Certificates, {shape}", f"{label}: {tasks:,} tasks", ours, plain, at_most=50)


CASES = [
    case("small", "tiny", 16, 1_000),
    case("usual", "small sparse", 256, 20_000),
    case("usual", "dense", 256, 50_000),
    case("large", "small sparse", 2_560, 20_000),
    case("large", "large sparse", 32, 100_000),
]
