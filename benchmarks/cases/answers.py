"""The gap estimate beside plain planning, and the data scientist's answers beside the solve that they follow."""

import scoutrl as sr
from benchmarks.cases import Case, Side
from scoutrl.certification.estimate import estimate_gaps
from scoutrl.core.counts import Counts


def _problem(states: int, tasks: int) -> tuple[sr.MDP, sr.Dataset, sr.Tasks]:
    mdp = sr.envs.garnet(states, horizon=20)
    steps = [1 + i // states for i in range(tasks)] if tasks > states else None
    return (
        mdp,
        sr.explore(mdp, episodes=2 * states, method="uniform", seed=0),
        sr.Tasks.reach([i % states for i in range(tasks)], steps),
    )


def estimate(states: int, tasks: int):
    _, data, targets = _problem(states, tasks)
    policies, counts = sr.solve(data, targets, certify=False).policies, Counts(data)
    return lambda: estimate_gaps(counts, targets, policies, 1.0)


def plan(states: int, tasks: int):
    mdp, _, targets = _problem(states, tasks)
    return lambda: sr.solve(mdp, targets)


def answer(question: str, episodes: int):
    from benchmarks import models

    mdp = models.model("garnet")
    data, tasks = sr.explore(mdp, episodes=episodes, seed=0), models.tasks(mdp, "sampled", 3)
    solution = sr.solve(data, tasks)
    return {
        "solve": lambda: sr.solve(data, tasks),
        "compare": lambda: sr.compare(solution),
        "tradeoff": lambda: sr.tradeoff(solution, 0, 1),
        "advise": lambda: sr.advise(solution),
    }[question]


CASES = [
    *(
        Case("Gap estimate", size, Side(estimate, shape), Side(plan, shape, name="plain planning"))
        for size, shape in [
            ("small: 50 states, 16 tasks", {"states": 50, "tasks": 16}),
            ("usual: 500 states, 1,000 tasks", {"states": 500, "tasks": 1000}),
            ("large: 500 states, 10,000 tasks", {"states": 500, "tasks": 10_000}),
            ("large: 100,000 states, 1 task", {"states": 100_000, "tasks": 1}),
        ]
    ),
    *(
        Case(
            f"Answers: {question}",
            f"{size}: {episodes:,} episodes",
            Side(answer, {"question": question, "episodes": episodes}),
            Side(answer, {"question": "solve", "episodes": episodes}, name="solve"),
        )
        for question in ("compare", "tradeoff", "advise")
        for size, episodes in [("small", 500), ("usual", 20_000), ("large", 200_000)]
    ),
]
