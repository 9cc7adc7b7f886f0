"""What else UCBZero's data is good for: Theorems 3 and 4, and sections 4.1, 4.2 and 6.1."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from scoutrl.api.evaluating import evaluate
from scoutrl.api.exploring import explore
from scoutrl.api.solving import solve
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.models import slippery_grid
from scoutrl.experiments.cells import Cell, Rows
from scoutrl.experiments.claims.claim import ZHANG, Claim, Finding, curve, exponent, means
from scoutrl.experiments.claims.settings import (
    CHAIN,
    PROVABLE,
    budgets,
    by_constant,
    chain,
    random_tasks,
    tuning,
    worst_gaps,
)
from scoutrl.exploration.explorers.euler import EULER
from scoutrl.exploration.explorers.ucbh import UCBH
from scoutrl.exploration.explorers.ucbzero import UCBZero
from scoutrl.theory.navigation import coverage, navigation_tasks, reachability
from scoutrl.theory.transitions import counted_transitions, ucbzero_transitions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EPSILON = 0.1


def visits(c: float, decades: int, seed: int) -> Rows:
    mdp = chain()
    data = explore(mdp, episodes=10**decades, method=UCBZero(c), seed=seed)
    share = (pl.col("least_visits") * mdp.horizon**2 * mdp.space.available.size / pl.col("reachability") ** 2).min()
    return [{"episodes": k, "ratio": coverage(data.head(k), mdp).select(share).item() / k} for k in budgets(2, decades)]


def judge_visits(table: pl.DataFrame, axes: "Axes") -> Finding:
    passes, parts = {}, []
    for c, rows in by_constant(table):
        points = curve(axes, rows, "episodes", "ratio", f"c = {c:g}")
        failing = max(rows.filter(pl.col("ratio") < 1)["episodes"], default=0)
        passes[c] = failing < points["episodes"][-1]
        parts.append(f"{points['ratio'][-1]:.3g} at c = {c:g}" + (f" (under 1 at K = {failing:,})" if failing else ""))
    axes.axhline(1, color="black", linestyle="--", label="Theorem 3, constant 1")
    axes.set(xscale="log", xlabel="episodes K", ylabel="least visits / (K delta^2 / H^2 SA)")
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(bottom=0)
    burn_in = " It holds only after a burn-in that the statement omits." * (min(table["ratio"]) < 1)
    measurement = f"At K = {points['episodes'][-1]:,} the least ratio of visits to the bound is {', '.join(parts)}."
    return Finding(measurement, any(passes.values()), (tuning(passes) + burn_in).strip())


def transitions(c: float, decades: int, seed: int) -> Rows:
    mdp, rows = chain(), []
    data = explore(mdp, episodes=10**decades, method=UCBZero(c, n_tasks=5 * 5 * (2 * 5 + 1)), seed=seed)
    truth, delta = mdp.rows.to_matrix(5).toarray().reshape(5, 2, 5), reachability(mdp)[:, :, None, None]
    for k in budgets(2, decades):
        estimates = {"ratio": ucbzero_transitions(data.head(k)), "counts": counted_transitions(data.head(k))}
        errors = {name: (delta * np.nan_to_num(np.abs(p - truth), nan=1)).max() for name, p in estimates.items()}
        rows.append({"episodes": k, **errors})
    return rows


def judge_transitions(table: pl.DataFrame, axes: "Axes") -> Finding:
    passes, parts = {}, []
    for i, (c, rows) in enumerate(by_constant(table)):
        points = curve(axes, rows, "episodes", "ratio", f"Theorem 4, c = {c:g}", color=f"C{i}")
        counts = curve(axes, rows, "episodes", "counts", f"counts, c = {c:g}", color=f"C{i}", linestyle=":")
        rate = exponent(points["episodes"][-3:], points["ratio"][-3:])
        passes[c] = rate <= -0.4
        parts.append(
            f"c = {c:g}: {points['ratio'][-1]:.2g}, falling as K^{rate:.2f} (counts: {counts['counts'][-1]:.2g})"
        )
    axes.set(xscale="log", yscale="log", xlabel="episodes K", ylabel="largest error times reachability")
    measurement = f"The weighted error at K = {points['episodes'][-1]:,} is, for {'; '.join(parts)}."
    return Finding(measurement, any(passes.values()), tuning(passes))


def certainty_equivalence(c: float, decades: int, seed: int) -> Rows:
    mdp = chain()
    data = explore(mdp, episodes=10**decades, method=UCBZero(c, n_tasks=4), seed=seed)
    tasks = Tasks.bernoulli(random_tasks(mdp, 4, seed), seed)
    mixture, rows = worst_gaps(mdp, data, tasks), []
    for k in budgets(2, decades):
        solution = solve(data.head(k), tasks, planner="plugin", per_step=True, certify=False)
        rows.append({"episodes": k, "mixture": mixture[k - 1], "plugin": evaluate(mdp, solution)["gap"].max()})
    return rows


def judge_equivalence(table: pl.DataFrame, axes: "Axes") -> Finding:
    passes, parts = {}, []
    for i, (c, rows) in enumerate(by_constant(table)):
        plugin = curve(axes, rows, "episodes", "plugin", f"certainty equivalence, c = {c:g}", color=f"C{i}")["plugin"]
        own = curve(axes, rows, "episodes", "mixture", f"second phase, c = {c:g}", color=f"C{i}", linestyle=":")
        passes[c] = plugin[-1] <= min(EPSILON, own["mixture"][-1])
        parts.append(f"{plugin[-1]:.2g} against the second phase's {own['mixture'][-1]:.2g} at c = {c:g}")
    axes.set(xscale="log", xlabel="episodes K", ylabel="worst task's gap")
    axes.set_yscale("symlog", linthresh=1e-3)
    axes.set_ylim(bottom=0)
    measurement = f"At K = {own['episodes'][-1]:,} its gap is {', and '.join(parts)}."
    return Finding(measurement, any(passes.values()), tuning(passes))


def reuse(method: str, decades: int, seed: int) -> Rows:
    rewards = np.eye(9)[:, :, None].repeat(4, axis=2)
    mdp = slippery_grid(3, horizon=6).with_rewards(rewards[1])
    explorer = UCBH() if method == "UCB-H" else UCBZero(n_tasks=9)
    data = explore(mdp, episodes=10**decades, method=explorer, seed=seed)
    own, others = (worst_gaps(mdp, data, Tasks.from_array(part)) for part in (rewards[[1]], np.delete(rewards, 1, 0)))
    return [{"episodes": k, "own": own[k - 1], "others": others[k - 1]} for k in budgets(2, decades)]


def judge_reuse(table: pl.DataFrame, axes: "Axes") -> Finding:
    own, others = {}, {}
    for i, method in enumerate(["UCBZero", "UCB-H"]):
        rows, color = table.filter(method=method), f"C{i}"
        others[method] = curve(axes, rows, "episodes", "others", f"{method}, the other tasks", color=color)["others"][
            -1
        ]
        own[method] = curve(axes, rows, "episodes", "own", f"{method}, UCB-H's task", color=color, ls=":")["own"][-1]
    axes.set(xscale="log", yscale="log", xlabel="episodes K", ylabel="worst gap")
    return Finding(
        f"At K = {max(table['episodes']):,} the other tasks' worst gap is {others['UCB-H']:.2g} on UCB-H's data and "
        f"{others['UCBZero']:.2g} on UCBZero's. On UCB-H's task they are {own['UCB-H']:.2g} and {own['UCBZero']:.2g}.",
        others["UCB-H"] > 2 * others["UCBZero"],
        "Run at a tuned c = 0.01.",
    )


def navigation(method: str, c: float, episodes: int, seed: int) -> Rows:
    """`episodes` is the length of each run. EULER's gap is counted from its own episodes."""
    mdp = chain()
    delta, checks = reachability(mdp), np.unique(np.geomspace(10, episodes, 40).round().astype(int))
    if method == "UCBZero":
        data = explore(mdp, episodes=episodes, method=UCBZero(c, n_tasks=delta.size), seed=seed)
        return [
            {"total": k, "gap": gap}
            for k, gap in zip(checks, worst_gaps(mdp, data, navigation_tasks(mdp))[checks - 1], strict=True)
        ]
    gaps = np.zeros(len(checks))
    for h, s in np.argwhere(delta > 0).tolist():
        explorer = EULER(target=(s, h), scale=c, pooled=False)
        data = explore(mdp, episodes=episodes, method=explorer, seed=(seed * 5 + h) * 5 + s)
        gaps = np.maximum(gaps, delta[h, s] - (data.record.state[h :: mdp.horizon] == s).cumsum()[checks - 1] / checks)
    return [{"total": k * delta.size, "gap": gap} for k, gap in zip(checks, gaps, strict=True)]


def judge_navigation(table: pl.DataFrame, axes: "Axes") -> Finding:
    provable, tuned = {}, {}
    for i, method in enumerate(["UCBZero", "EULER"]):
        runs, needed = dict(by_constant(table.filter(method=method))), {}
        for c, rows in runs.items():
            points = means(rows, "total", "gap").filter(pl.col("gap").reverse().cum_max().reverse() <= EPSILON)
            needed[c] = min(points["total"], default=math.inf)
        best = min(needed, key=needed.__getitem__)
        provable[method], tuned[method] = needed[PROVABLE], needed[best]
        curve(axes, runs[PROVABLE], "total", "gap", f"{method}, provable", color=f"C{i}", marker="")
        curve(axes, runs[best], "total", "gap", f"{method}, bonus x {best:g}", color=f"C{i}", marker="", ls=":")
    axes.set(xscale="log", xlabel="episodes in all", ylabel="worst navigation gap")
    counts = [f"{k:,}" if k < math.inf else "more than were run" for k in (*provable.values(), *tuned.values())]
    wins = 2 * provable["UCBZero"] < provable["EULER"], 2 * tuned["UCBZero"] < tuned["EULER"]
    return Finding(
        "Episodes for UCBZero and for EULER: {} and {} with provable constants; {} and {} with each one's best.".format(
            *counts
        ),
        any(wins),
        {(False, True): "Twice as good only with tuned constants.", (True, False): "Not once both are tuned."}.get(
            wins, ""
        ),
    )


def _cells(function: Callable[..., Rows], constants: list[float], decades: int, seeds: int) -> list[Cell]:
    return [Cell(function, {"c": c, "decades": decades, "seed": seed}) for c in constants for seed in range(seeds)]


CLAIMS = [
    Claim(
        "visits",
        ZHANG,
        "Theorem 3: each action is tried at least K delta^2 / (H^2 SA) times, delta being its state's reachability.",
        f"{CHAIN}. Shown if, at the last K, every reachable step, state and action meets the bound with constant 1.",
        lambda quick: _cells(visits, [1.0, 0.1, 0.01], 4 if quick else 6, 2 if quick else 3),
        judge_visits,
    ),
    Claim(
        "transitions",
        ZHANG,
        "Theorem 4: the ratio of two values estimates each transition, with an error of order 1 / (delta sqrt(K)).",
        f"{CHAIN}, beside the counts of the same data. Shown if the largest error, times its state's reachability, "
        "falls at least as K^-0.4 over the last decade.",
        lambda quick: _cells(transitions, [1.0, 0.1, 0.01], 4 if quick else 6, 1 if quick else 2),
        judge_transitions,
    ),
    Claim(
        "certainty-equivalence",
        ZHANG,
        "Section 4.2: planning on the observed frequencies also works on UCBZero's data.",
        f"{CHAIN}, four tasks with random Bernoulli rewards, and counts per step. Shown if its worst gap at the last K "
        f"is within {EPSILON} and no larger than that of UCBZero's own second phase.",
        lambda quick: _cells(certainty_equivalence, [1.0, 0.01], 4 if quick else 6, 2 if quick else 3),
        judge_equivalence,
    ),
    Claim(
        "reuse",
        ZHANG,
        "Section 4.1: data that UCB-H collects for one task can serve other tasks badly.",
        "`slippery_grid(3, horizon=6)`, with a task that pays for each cell; UCB-H follows the cell beside the start. "
        "Both data sets go through UCBZero's second phase. Shown if the other tasks' worst gap on UCB-H's is over "
        "twice that on UCBZero's.",
        lambda quick: [
            Cell(reuse, {"method": method, "decades": 4 if quick else 5, "seed": seed})
            for method in ("UCBZero", "UCB-H")
            for seed in range(2 if quick else 5)
        ],
        judge_reuse,
    ),
    Claim(
        "navigation",
        ZHANG,
        "Section 6.1: one UCBZero run learns to reach every step and state in fewer episodes than SH runs of EULER.",
        f"{CHAIN}, counted per step. The EULER runs are equally long, as in RF-RL-Explore, and both methods return the "
        f"mixture of their policies. Shown if UCBZero's worst gap stays within {EPSILON} in half the episodes, with "
        "both at their provable constants or both at their best power of ten.",
        lambda quick: [
            Cell(navigation, {"method": method, "c": c, "episodes": episodes, "seed": seed})
            for method, provable, tuned in [("UCBZero", 15 * 10**5, 10**5), ("EULER", 60_000, 4000)]
            for c in (1.0, 0.1, 0.01, 0.001, 0.0001)
            for episodes in [(provable if c == PROVABLE else tuned) // (30 if quick else 1)]
            for seed in range(1 if quick or c == PROVABLE else 3)
        ],
        judge_navigation,
    ),
]
