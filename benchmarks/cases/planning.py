"""Planning on a known model with H = 50, from reward arrays to policies."""

import scoutrl as sr
from benchmarks.cases import Case, Side
from benchmarks.peers import inputs, planners


def plan(shape: str, tasks: int):
    mdp, rewards = sr.MDP(inputs.transitions(shape), start=0, horizon=inputs.HORIZON), inputs.rewards(shape, tasks)
    return lambda: sr.solve(mdp, sr.Tasks.from_array(rewards))


def planning(shape: str, tasks: int) -> Side:
    return Side(plan, {"shape": shape, "tasks": tasks}, tasks, f"{tasks:,} tasks, {shape}")


def library(name: str, shape: str, tasks: int) -> Side:
    return Side(getattr(planners, name.lower()), {"shape": shape, "tasks": tasks}, tasks, name, ".venv-quantecon")


def scipy(shape: str, tasks: int, block: int) -> Side:
    return Side(planners.batched_scipy, {"shape": shape, "tasks": tasks, "block": block}, tasks, "batched SciPy")


CASES = [
    Case("Many tasks, tiny", "small: 16 tasks", planning("tiny", 16), library("QuantEcon", "tiny", 16)),
    *(
        Case(f"Many tasks, {shape}", f"usual: {tasks} tasks", planning(shape, tasks), peer, at_least=target)
        for shape, tasks, few, block, ratio in [
            ("small sparse", 256, 64, 16, 10),
            ("large sparse", 32, 2, 8, 3),
            ("dense", 256, 16, 256, 5),
            ("sticky dense", 256, 16, 256, 5),
        ]
        for peer, target in [(library("QuantEcon", shape, few), ratio), (scipy(shape, max(few, block), block), 1)]
    ),
    *(
        Case(f"Many tasks, {shape}", "usual: 256 tasks", planning(shape, 256), library("mdptoolbox", shape, 4))
        for shape in ("small sparse", "dense")
    ),
    Case(
        "Many tasks, small sparse", "large: 2,560 tasks", planning("small sparse", 2560), planning("small sparse", 256)
    ),
    Case("Many tasks, large sparse", "large: 320 tasks", planning("large sparse", 320), planning("large sparse", 32)),
    *(
        Case(f"One task, {shape}", "usual", planning(shape, 1), library("QuantEcon", shape, 1), at_least=1)
        for shape in ("small sparse", "large sparse", "dense", "sticky dense")
    ),
]
