"""The experiments of Kaufmann et al. 2021, in the settings of their released code."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import scoutrl as sr
from scoutrl.experiments.cells import Cell
from scoutrl.experiments.claims.claim import LATER, Claim, Finding, curve
from scoutrl.exploration.explorers import PooledRFUCRL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = dict[str, float]
DISCOUNT = 0.99
# Transitions, and the mean of max_a E_1 over the authors' four runs (omardrwch/reward-free-ucrl, commit d290118).
LOGGED = {1_268: 22.91, 11_721: 8.738, 108_263: 3.226, 1_000_000: 1.166}


def error_bound(transitions: int, seed: int) -> Row:
    chain, method = sr.envs.double_chain(5, 0.1, horizon=10), PooledRFUCRL(discount=DISCOUNT)
    data = sr.explore(chain, episodes=-(-transitions // 10), method=method, seed=seed)
    return {"bound": data.origin["stopping_statistic"]}


def judge_bound(table: pl.DataFrame, axes: "Axes") -> Finding:
    points = curve(axes, table, "transitions", "bound", "measured")
    axes.plot(list(LOGGED), list(LOGGED.values()), "ko", fillstyle="none", label="logged by the authors")
    axes.set(xscale="log", yscale="log", xlabel="transitions", ylabel="max E_1")
    off = np.abs(points["bound"].to_numpy() / list(LOGGED.values()) - 1).max()
    return Finding(f"At most {off:.2%} off; {points['bound'][-1]:.3f} at 10^6 transitions, against 1.166.", off <= 0.01)


def value_errors(method: str, seed: int) -> list[Row]:
    chain, rng = sr.envs.double_chain(31, 0.05), np.random.default_rng(seed)
    means = np.zeros((1, 31, 2))
    means[0, -1] = 0.05, 0.95
    task, budgets = sr.Tasks.from_array(means), (100, 320, 1_000, 5_000, 31_620)

    def value(source: sr.MDP | sr.Dataset) -> float:
        return float(sr.solve(source, task, planner="plugin", discount=DISCOUNT, certify=False).value[0])

    if method == "generative model":
        moves = chain.rows.to_matrix(31).toarray().reshape(31, 2, 31)
        draws = [rng.multinomial(-(-n // 62), moves) / -(-n // 62) for n in budgets]
        estimates = [value(sr.MDP(frequencies, start=15, horizon=20)) for frequencies in draws]
    else:
        explorer = PooledRFUCRL(discount=DISCOUNT) if method == "RF-UCRL" else method
        data = sr.explore(chain, episodes=budgets[-1] // 20, method=explorer, seed=seed)
        estimates = [value(data.head(n // 20)) for n in budgets]
    errors = np.abs(np.array(estimates) - value(chain))
    return [{"transitions": n, "miss": error} for n, error in zip(budgets, errors, strict=True)]


def judge_chain(table: pl.DataFrame, axes: "Axes") -> Finding:
    error = {
        method: curve(axes, rows, "transitions", "miss", method)["miss"].to_numpy()[2:]
        for (method,), rows in table.group_by("method", maintain_order=True)
    }
    axes.set(xscale="log", yscale="log", xlabel="transitions", ylabel="error in the optimal value")
    ours, generative, uniform = error["RF-UCRL"], error["generative model"], error["uniform"]
    measured = (
        f"At 31,620 transitions: RF-UCRL {ours[-1]:.3f}, generative {generative[-1]:.3f}, uniform {uniform[-1]:.2f}."
    )
    return Finding(measured, bool((ours <= 2 * generative).all() and (5 * ours <= uniform).all()))


CLAIMS = [
    Claim(
        "rf-ucrl-bound",
        LATER,
        "Kaufmann et al. 2021: RF-UCRL's error bound takes the values that its authors logged.",
        "DoubleChain with 5 states, slip 0.1, H = 10 and discount 0.99; pooled and uncapped, as in the authors' code. "
        "Shown if the mean is within 1% at each of their four budgets from 1,268 transitions on.",
        lambda quick: [
            Cell(error_bound, {"transitions": transitions, "seed": seed})
            for transitions in LOGGED
            for seed in range(4 if quick else 16)
        ],
        judge_bound,
    ),
    Claim(
        "double-chain",
        LATER,
        "Kaufmann et al. 2021: on DoubleChain RF-UCRL estimates the optimal value as well as a generative model does, "
        "and uniform actions hardly at all.",
        "31 states, slip 0.05, H = 20 and discount 0.99. The generative model samples every pair equally. Shown if, "
        "from 1,000 transitions on, RF-UCRL's mean error is within twice its error and a fifth of uniform's.",
        lambda quick: [
            Cell(value_errors, {"method": method, "seed": seed})
            for method in ("RF-UCRL", "generative model", "uniform")
            for seed in range(24 if quick else 96)
        ],
        judge_chain,
    ),
]
