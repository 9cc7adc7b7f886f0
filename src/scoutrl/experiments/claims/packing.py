"""The lower bound of Jin et al. 2020 in one state: the decoder (Lemmas D.7 and D.8), and the factor n (Lemma D.2)."""

import math
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from scoutrl.api.evaluating import evaluate
from scoutrl.api.exploring import explore
from scoutrl.api.solving import solve
from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.mdp import MDP
from scoutrl.envs.packing import Packing
from scoutrl.experiments.cells import Cell, Rows
from scoutrl.experiments.claims.claim import JIN, Claim, Finding, curve, exponent, means
from scoutrl.theory.decoding import decode
from scoutrl.theory.transitions import counted_transitions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EPSILON = 0.25


def _run(n: int, episodes: int, seed: int) -> tuple[Packing, Ints, MDP, Dataset]:
    packing = Packing.hadamard(n)
    indices = np.random.default_rng(seed).integers(packing.size, size=2)
    mdp = packing.one_state(indices, EPSILON)
    return packing, indices, mdp, explore(mdp, episodes=episodes, method="uniform", seed=seed)


def decoding(n: int, seed: int) -> Rows:
    (packing, indices, mdp, data), rows = _run(n, 2**13, seed), []
    tasks, fano = (
        packing.one_state_tasks(packing.witnesses()),
        2 * (math.log(packing.size) / 2 - math.log(2)) / EPSILON**2,
    )
    for k in (2**i for i in range(5, 14)):
        solution = solve(data.head(k), tasks, planner="plugin", certify=False)
        accurate = (evaluate(mdp, solution)["gap"] <= EPSILON / 24).all()
        decoded = float((decode(packing, solution) == indices).all())
        rows.append({"episodes": k, "decoded": decoded, "accurate": accurate, "fano": fano})
    return rows


def judge_decoding(table: pl.DataFrame, axes: "Axes") -> Finding:
    needed = {}
    for (n,), rows in table.group_by("n", maintain_order=True):
        points = curve(axes, rows, "episodes", "decoded", f"n = {n}")
        needed[n] = min(points.filter(pl.col("decoded") >= 0.5)["episodes"], default=math.inf), rows["fano"][0]
    axes.set(xscale="log", xlabel="episodes", ylabel="share of runs decoded", ylim=(-0.02, 1.02))
    accurate = table.filter("accurate")["decoded"]
    halfway = ", ".join(f"{episodes:,} at n = {n}" for n, (episodes, _) in needed.items())
    return Finding(
        f"It is right in {accurate.sum():.0f} of the {len(accurate)} cases whose policies are accurate enough. "
        f"Episodes until it is right half the time: {halfway}.",
        len(accurate) > 0 and accurate.sum() == len(accurate) and all(k >= fano for k, fano in needed.values()),
        "Orthogonal packings hold under n vectors an action, too few for the factor n; the next claim measures it.",
    )


def worst_reward(n: int, episodes: int, seed: int) -> Rows:
    (packing, _, mdp, data), rows = _run(n, episodes, seed), []
    truth = mdp.rows.to_matrix(mdp.n_states)[:2, 1:].toarray()
    for k in np.geomspace(1000, episodes, 16).round().astype(int):
        seen = counted_transitions(data.head(k))[0, 0, :, 1:]
        nu = [_most_misleading(truth[a] - truth[1 - a], seen[a] - seen[1 - a]) for a in (0, 1)]
        solution = solve(data.head(k), packing.one_state_tasks(nu), planner="plugin", certify=False)
        rows.append({"episodes": k, "gap": evaluate(mdp, solution)["gap"].max()})
    return rows


def _most_misleading(true: Floats, seen: Floats) -> Floats:
    """The rewards with the greatest true advantage for an action, among those for which it seems the worse."""
    from scipy.optimize import linprog

    return linprog(-true * len(true), A_ub=[seen * len(true)], b_ub=[-1e-5], bounds=(0, 1)).x.clip(0, 1)


def judge_worst_reward(table: pl.DataFrame, axes: "Axes") -> Finding:
    needed = {}
    for (n,), rows in table.group_by("n", maintain_order=True):
        curve(axes, rows, "episodes", "gap", f"n = {n}")
        episodes, gaps, _ = np.log(means(rows, "episodes", "gap").to_numpy()[::-1].T + 1e-300)
        needed[n] = np.exp(np.interp(math.log(EPSILON / 12), np.maximum.accumulate(gaps), episodes, np.nan, np.nan))
    axes.axhline(EPSILON / 12, color="black", linestyle="--", label="epsilon / 12")
    axes.set(xscale="log", yscale="log", xlabel="episodes", ylabel="gap on the worst reward")
    rate = exponent(list(needed), list(needed.values()))
    counts = ", ".join(f"{episodes:,.0f} at n = {n}" for n, episodes in needed.items())
    return Finding(
        f"Episodes: {counts}, growing as n^{rate:.2f}.",
        all(map(math.isfinite, needed.values())) and 0.8 <= rate <= 1.25,
        "For one learner; the lemma speaks of all.",
    )


CLAIMS = [
    Claim(
        "decoder",
        JIN,
        "Lemmas D.7 and D.8: policies within epsilon/24 give away the instance, but not before Fano's bound.",
        f"`Packing.hadamard(n).one_state(J, {EPSILON})` with random J, uniform exploration and the plug-in planner. "
        "Shown if the decoder is right whenever all policies are within epsilon/24, and is not right half the time "
        "before A (log(M)/2 - log 2) / epsilon^2 episodes.",
        lambda quick: [
            Cell(decoding, {"n": n, "seed": seed})
            for n in [4, 8] + [16, 32] * (not quick)
            for seed in range(4 if quick else 24)
        ],
        judge_decoding,
    ),
    Claim(
        "every-reward",
        JIN,
        "Lemma D.2, behind the S^2 of Theorem 4.1: serving every reward in one state takes of order n episodes.",
        "The same instances and learner. A linear program finds the reward that the data misleads it on most. Shown if "
        "the episodes until that gap is epsilon/12 grow as a power of n between 0.8 and 1.25.",
        lambda quick: [
            Cell(worst_reward, {"n": n, "episodes": max(300_000, 6000 * n), "seed": seed}, {"n": n})
            for n in [8, 16] + [32, 64, 128] * (not quick)
            for seed in range(2 if quick else 8)
        ],
        judge_worst_reward,
    ),
]
