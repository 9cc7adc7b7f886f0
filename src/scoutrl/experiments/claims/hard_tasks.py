"""Why sampled rewards cost log N: Lemma 9, and Theorems 5 and 10."""

import math
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from scoutrl.api.evaluating import evaluate
from scoutrl.api.exploring import explore
from scoutrl.api.solving import solve
from scoutrl.envs.bandits import hard_bandit, lookalike_bandit, parallel_bandits
from scoutrl.experiments.cells import Cell, Rows
from scoutrl.experiments.claims.claim import ZHANG, Claim, Finding, curve, exponent
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.history import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _SecondArm(Explorer):
    """The only arm that tells Lemma 9's tasks apart."""

    def propose(self, history: History) -> Proposal:
        return Proposal(np.ones((1, 1), int), 100)


def lookalikes(episodes: int, runs: int) -> Rows:
    data, rows = explore(lookalike_bandit(episodes).mdp, episodes=episodes, method=_SecondArm(), seed=0), []
    for run in range(runs):
        tasks = lookalike_bandit(episodes, seed=episodes * runs + run).tasks
        rewards = tasks.samples(data, np.arange(len(tasks)), slice(0, None))
        rows.append({"failed": float((rewards[:, 1:] == rewards[:, :1]).all(axis=0).any())})
    return rows


def judge_lookalikes(table: pl.DataFrame, axes: "Axes") -> Finding:
    points = curve(axes, table, "episodes", "failed", "measured")
    axes.axhline(0.5, color="black", linestyle="--", label="Lemma 9")
    axes.set(xlabel="episodes K, with 1 + 2^K log 2 tasks", ylabel="failure rate", ylim=(0, 1))
    least, runs = min(points["failed"]), table["runs"][0]
    return Finding(
        f"The failure rate is {least:.2f} to {max(points['failed']):.2f} for K = 1 to {len(points)}, "
        f"in {runs:,} runs each.",
        least >= 0.5 - 3 * 0.5 / math.sqrt(runs),
    )


def log_tasks(instance: str, count: int, seed: int) -> Rows:
    """The tasks are cut into groups of each size, and each group gives a row."""
    if instance == "Theorem 10":
        (mdp, tasks), allowed = hard_bandit(3, 0.2, count, seed), 0.09
    else:
        (mdp, tasks), allowed = parallel_bandits(2, 3, 2, 0.05, count, seed), 0.05
    data, needed = explore(mdp, episodes=12_000, method="uniform", seed=seed), np.ones(count)
    grid = np.geomspace(10, data.episodes, 30).round().astype(int).tolist()
    for k, following in zip(grid, [*grid[1:], math.nan], strict=True):
        solution = solve(data.head(k), tasks, planner="plugin", per_step=True, certify=False)
        needed[evaluate(mdp, solution)["gap"].to_numpy() > allowed] = following
    sizes = 4 ** np.arange(count.bit_length() // 2 + 1)
    return [{"tasks": n, "episodes": needed.reshape(-1, n).max(axis=1).mean()} for n in sizes]


def judge_log_tasks(table: pl.DataFrame, axes: "Axes") -> Finding:
    passes, parts = [], []
    for (instance,), rows in table.group_by("instance", maintain_order=True):
        tasks, episodes = curve(axes, rows, "tasks", "episodes", instance).select("tasks", "episodes").to_numpy().T
        fit = np.corrcoef(np.log(tasks), episodes)[0, 1] ** 2
        passes.append(fit > 0.95 and episodes[-1] > 2 * episodes[0] and exponent(tasks, episodes) < 0.5)
        parts.append(f"{instance}: {episodes[0]:,.0f} to {episodes[-1]:,.0f} (R^2 = {fit:.3f} against log N)")
    axes.set(xscale="log", xlabel="tasks N", ylabel="episodes until every task is solved")
    return Finding(
        f"Episodes from 1 task to {tasks[-1]:,.0f}. {'. '.join(parts)}.",
        all(passes),
        "For one learner; the theorem speaks of all.",
    )


CLAIMS = [
    Claim(
        "lookalike",
        ZHANG,
        "Lemma 9: with about 2^K tasks, any learner fails on one of them with probability at least 1/2.",
        "`lookalike_bandit(K)`, always pulling the arm that tells the tasks apart. A run fails if tasks of both kinds "
        "get the same rewards. Shown if no rate is over three standard errors below 1/2.",
        lambda quick: [
            Cell(lookalikes, {"episodes": k, "runs": 100 if quick else 1000}) for k in range(1, 7 if quick else 11)
        ],
        judge_lookalikes,
    ),
    Claim(
        "log-tasks",
        ZHANG,
        "Theorems 5 and 10: on the hard instances, episodes grow as log N.",
        "`hard_bandit(3, 0.2)` until every best arm is found, and `parallel_bandits(2, 3, 2, 0.05)` until every gap is "
        "within 0.05; uniform exploration, and the arm with the best mean. Shown if on both the episodes at least "
        "double, more slowly than sqrt(N), along a line in log N with R^2 above 0.95.",
        lambda quick: [
            Cell(log_tasks, {"instance": instance, "count": 64 if quick else 1024, "seed": seed})
            for instance in ("Theorem 5", "Theorem 10")
            for seed in range(2 if quick else 6)
        ],
        judge_log_tasks,
    ),
]
