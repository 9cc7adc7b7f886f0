"""NPG's monotone values and its bound (Jin et al. 2020, Lemma C.3 and Proposition 3.7)."""

import math
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from scoutrl.envs.models import garnet
from scoutrl.experiments.cells import Cell, Rows
from scoutrl.experiments.claims.claim import JIN, Claim, Finding, curve
from scoutrl.experiments.claims.settings import random_tasks
from scoutrl.planning.backward import induct
from scoutrl.planning.planners.npg import iterates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROUNDING = 1e-12


def gaps(eta: float, seed: int) -> Rows:
    mdp = garnet(10, 3, horizon=6, seed=seed)
    payoff = random_tasks(mdp, 1, seed).payoff(mdp, np.array([0]))
    gap = induct(mdp, payoff).value - [value[0] for value, _ in islice(iterates(mdp, payoff, eta), 200)]
    bound = mdp.horizon * math.log(mdp.n_actions) / eta + mdp.horizon**2
    return [
        {"T": t + 1, "gap": gap[t], "bound": bound / (t + 1), "fell": gap[t] - gap[max(t - 1, 0)] > ROUNDING}
        for t in range(len(gap))
    ]


def judge(table: pl.DataFrame, axes: "Axes") -> Finding:
    for i, ((eta,), rows) in enumerate(table.group_by("eta", maintain_order=True)):
        curve(axes, rows, "T", "gap", f"eta = {eta:g}", color=f"C{i}", marker="")
        curve(axes, rows, "T", "bound", color=f"C{i}", marker="", linestyle="--")
    axes.set(xscale="log", yscale="log", ylim=(1e-6, None), xlabel="T", ylabel="gap (solid) and bound (dashed)")
    share, falls = max(table["gap"] / table["bound"]), table["fell"].sum()
    return Finding(
        f"In {len(table):,} iterates the value falls {falls} times, and the gap reaches {share:.2f} of the bound.",
        share <= 1 and not falls,
    )


CLAIMS = [
    Claim(
        "npg",
        JIN,
        "Proposition 3.7: NPG's values never fall, and its gap is at most H log(A) / (eta T) + H^2 / T.",
        "Random `garnet(10, 3, horizon=6)` models with random rewards. Shown if both hold at every iterate.",
        lambda quick: [
            Cell(gaps, {"eta": eta, "seed": seed})
            for eta in (0.01, 0.1, 1.0, 100.0)
            for seed in range(2 if quick else 20)
        ],
        judge,
    )
]
