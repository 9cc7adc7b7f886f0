"""Jin et al.'s main algorithm: EULER on reach rewards, the coverage of its mixture, and planning on that."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import scoutrl as sr
from scoutrl.core.counts import Counts
from scoutrl.experiments.cells import Cell
from scoutrl.experiments.claims.claim import JIN, Claim, Finding, curve, exponent
from scoutrl.exploration.explorers import EULER, RFRLExplore
from scoutrl.planning.occupancy import occupancy
from scoutrl.planning.planners.plugin import plugin_model
from scoutrl.planning.planners.rfrlplan import second_phase

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = dict[str, float]
TUNED = 0.001


def euler_gap(state: int, n0: int, seed: int) -> Row:
    river, step = sr.envs.river_swim(4, horizon=4), 3
    method = EULER(target=(state, step), pooled=False)
    record = sr.explore(river, episodes=n0, method=method, seed=seed).record
    best = sr.theory.reachability(river)[step, state]
    return {"best": best, "gap": best - np.mean(record.state[step::4] == state)}


def judge_euler(table: pl.DataFrame, axes: "Axes") -> Finding:
    slopes = []
    for (state, best), rows in table.group_by("state", "best", maintain_order=True):
        points = curve(axes, rows, "n0", "gap", f"state {state}, V* = {best:.2f}").tail(3)
        slopes.append(exponent(points["n0"], points["gap"]))
    axes.set(xscale="log", yscale="log", xlabel="episodes N0", ylabel="average gap")
    measured = f"Exponents of N0 from {min(slopes):.2f} to {max(slopes):.2f}, with the published bonuses."
    return Finding(measured, all(slope <= -0.4 for slope in slopes))


def coverage(scale: float, n0: int, seed: int) -> Row:
    lock = sr.envs.combination_lock(5, horizon=5)
    data = sr.explore(lock, episodes=25 * n0 + 30_000, method=RFRLExplore(n0=n0, scale=scale), seed=seed)
    return {"inverse": 1 / sr.theory.coverage_ratio(second_phase(data), lock, 0.1)}


def judge_coverage(table: pl.DataFrame, axes: "Axes") -> Finding:
    bound, needed = 2 * 5 * 4 * 5, {}
    for (scale,), rows in table.group_by("scale", maintain_order=True):
        points = curve(axes, rows, "n0", "inverse", f"bonuses x {scale:g}")
        failing = rows.filter(pl.col("inverse") < 1 / bound)["n0"].to_numpy().max(initial=0)
        needed[scale] = min((n0 for n0 in points["n0"] if n0 > failing), default=math.inf)
    axes.axhline(1 / bound, color="black", linestyle=":", label="1 / 2SAH")
    axes.set(xscale="log", xlabel="episodes per target N0", ylabel="1 / coverage ratio")
    published, tuned = (f"from N0 = {n:,}" if n < math.inf else "at no N0 tried" for n in (needed[1], needed[TUNED]))
    measured = f"Within 2SAH = {bound} {published} with the published bonuses, and {tuned} with {TUNED} of them."
    caveat = "" if needed[1] < math.inf else "At this size it needs smaller bonuses than EULER's."
    return Finding(measured, min(needed.values()) < math.inf, caveat)


def planning_errors(n: int, seed: int) -> Row:
    """The error is exact: for one policy, the worst reward in [0, 1] is 1 wherever its occupancy is overestimated."""
    mdp = sr.envs.garnet(4, 2, successors=3, horizon=4)
    data = sr.explore(mdp, episodes=16 * 100 + n, method=RFRLExplore(n0=100), seed=seed)
    estimate = plugin_model(Counts(second_phase(data), per_step=True))
    choices = list(itertools.product(range(2), repeat=4))
    tables = np.array(list(itertools.product([choices[0], choices[-1]], choices, choices, choices[:1])))
    error = max((occupancy(estimate, table) - occupancy(mdp, table)).clip(0).sum() for table in tables)
    tasks = sr.Tasks.from_array(np.random.default_rng(0).random((256, 4, 2)))
    gaps = sr.evaluate(mdp, sr.solve(data, tasks, planner="rf-rl-plan", certify=False))["gap"]
    return {"miss": error, "gap": gaps.to_numpy().max()}


def judge_planning(table: pl.DataFrame, axes: "Axes") -> Finding:
    error = curve(axes, table, "n", "miss", "evaluation error: all policies and rewards")
    gap = curve(axes, table, "n", "gap", "gap: worst of 256 rewards")
    axes.set(xscale="log", yscale="log", xlabel="episodes N of the second phase", ylabel="value")
    slopes, ratio = (exponent(error["n"], error["miss"]), exponent(gap["n"], gap["gap"])), table["gap"] / table["miss"]
    worst = ratio.to_numpy().max()
    measured = "Error ~ N^{:.2f} and gap ~ N^{:.2f}; the gap is at most {:.2f} of the error.".format(*slopes, worst)
    shown = abs(slopes[0] + 0.5) <= 0.1 and slopes[1] <= -0.4 and worst <= 2
    return Finding(measured, shown, "N0 = 100 is far below what the theorem asks for.")


CLAIMS = [
    Claim(
        "euler-gap",
        JIN,
        "Lemma 3.4: on a reach reward, EULER's average gap falls at least as fast as 1/sqrt(N0).",
        "RiverSwim with 4 states and H = 4; the targets are states at the last step. The gap is V* less the share of "
        "episodes that reach the target. Shown if each target's exponent over the last three sizes is at most -0.4.",
        lambda quick: [
            Cell(euler_gap, {"state": state, "n0": round(10 ** (power / 2)), "seed": seed})
            for state in (0, 2, 3)
            for power in range(6, 12 if quick else 13)
            for seed in range(1 if quick else 8)
        ],
        judge_euler,
    ),
    Claim(
        "rf-rl-coverage",
        JIN,
        "Theorem 3.3: for large N0, no policy visits a significant pair over 2SAH times as often as the mixture.",
        "A combination lock with 5 states, 4 actions and H = 5, at significance 0.1; the mixture's law is measured on "
        "30,000 episodes. Shown if the ratio is within 2SAH in every run from some N0 on.",
        lambda quick: [
            Cell(coverage, {"scale": scale, "n0": round(10 ** (power / 2)), "seed": seed})
            for scale, stop in ((1.0, 9 if quick else 11), (TUNED, 8))
            for power in range(2, stop)
            for seed in range(1 if quick else 4)
        ],
        judge_coverage,
    ),
    Claim(
        "rf-rl-plan",
        JIN,
        "Lemma 3.6 and Theorem 3.1: the error in value, over all policies and rewards, and so the final gap, fall as "
        "1/sqrt(N).",
        "A Garnet with 4 states, 2 actions and H = 4, small enough to list every policy. Shown if the error's exponent "
        "is within 0.1 of -0.5, the gap's is at most -0.4, and no gap is over twice its run's error.",
        lambda quick: [
            Cell(planning_errors, {"n": 10**power, "seed": seed})
            for power in range(2, 6 if quick else 7)
            for seed in range(6 if quick else 24)
        ],
        judge_planning,
    ),
]
