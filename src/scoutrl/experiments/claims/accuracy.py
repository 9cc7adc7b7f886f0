"""How good UCBZero's policies are: Theorems 1 and 6, and Lemma 2."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from scoutrl.api.evaluating import evaluate
from scoutrl.api.exploring import explore
from scoutrl.api.solving import solve
from scoutrl.core.counts import Counts
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.models import double_chain
from scoutrl.experiments.cells import Cell, Rows
from scoutrl.experiments.claims.claim import ZHANG, Claim, Finding, curve, exponent, means
from scoutrl.experiments.claims.settings import (
    CHAIN,
    PROVABLE,
    budgets,
    by_constant,
    chain,
    episodes_until,
    random_tasks,
    tuning,
    worst_gaps,
)
from scoutrl.exploration.explorers.ucbh import UCBH
from scoutrl.exploration.explorers.ucbzero import UCBZero
from scoutrl.planning.backward import induct
from scoutrl.planning.planners import ucbzero as second_phase
from scoutrl.planning.replay import Replay
from scoutrl.theory.rates import RewardGrid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EPSILON, GRID_EPSILON = 0.1, 0.3


def gap_against_episodes(c: float, decades: int, seed: int) -> Rows:
    mdp = chain()
    data = explore(mdp, episodes=10**decades, method=UCBZero(c, n_tasks=4), seed=seed)
    gaps = worst_gaps(mdp, data, Tasks.bernoulli(random_tasks(mdp, 4, seed), seed))
    scale = data.origin["first_bonus"] / c * mdp.horizon * math.sqrt(mdp.space.available.size)
    return [{"episodes": k, "gap": gaps[k - 1], "bound": scale / math.sqrt(k)} for k in budgets(2, decades)]


def judge_gap(table: pl.DataFrame, axes: "Axes") -> Finding:
    passes, parts = {}, []
    for c, rows in by_constant(table):
        points = curve(axes, rows, "episodes", "gap", f"c = {c:g}")
        rate = exponent(points["episodes"][-3:], points["gap"][-3:])
        passes[c] = rate <= -0.45 and (rows["gap"] <= rows["bound"]).all()
        parts.append(f"c = {c:g}: gap {points['gap'][-1]:.2g}, falling as K^{rate:.2f}")
    curve(axes, table, "episodes", "bound", "Theorem 1, constant 1", color="black", linestyle="--", marker="")
    axes.set(xscale="log", yscale="log", xlabel="episodes K", ylabel="worst task's gap")
    slow = means(table.filter(c=PROVABLE), "episodes", "gap").filter(pl.col("gap") > pl.first("gap") / 2)["episodes"]
    caveat = tuning(passes) or f"At the provable c = 1 the gap has not yet halved at K = {slow[-1]:,}."
    return Finding(f"At K = {points['episodes'][-1]:,}, {'; '.join(parts)}.", any(passes.values()), caveat)


def episodes_against_tasks(sizes: list[int], seed: int) -> Rows:
    mdp, budget, c = chain(), 60_000, 0.1
    rewards, rows, alone = np.random.default_rng(seed).random((sizes[-1], 1, 5, 2)), [], []
    for i, reward in enumerate(rewards):
        data = explore(mdp.with_rewards(reward[0]), episodes=budget, method=UCBH(c), seed=seed * len(rewards) + i)
        alone.append(episodes_until(worst_gaps(mdp, data, Tasks.from_array(reward)), EPSILON))
    for n in sizes:
        data = explore(mdp, episodes=budget, method=UCBZero(c, n_tasks=n), seed=seed)
        together = episodes_until(worst_gaps(mdp, data, Tasks.from_array(rewards[:n, 0])), EPSILON)
        rows.append({"tasks": n, "UCBZero": together or math.nan, "UCB-H": np.array(alone[:n], float).sum()})
    return rows


def judge_tasks(table: pl.DataFrame, axes: "Axes") -> Finding:
    ours = curve(axes, table, "tasks", "UCBZero", "one UCBZero run")
    theirs = curve(axes, table, "tasks", "UCB-H", "a UCB-H run per task")
    axes.set(xscale="log", yscale="log", xlabel="tasks N", ylabel=f"episodes until every gap is within {EPSILON}")
    growth = ours["UCBZero"].to_numpy() / ours["UCBZero"][0]
    rates = exponent(ours["tasks"], ours["UCBZero"]), exponent(theirs["tasks"], theirs["UCB-H"])
    return Finding(
        f"From 1 task to {ours['tasks'][-1]}, UCBZero's episodes go "
        f"from {ours['UCBZero'][0]:,.0f} to {ours['UCBZero'][-1]:,.0f} (N^{rates[0]:.2f}), and UCB-H's "
        f"from {theirs['UCB-H'][0]:,.0f} to {theirs['UCB-H'][-1]:,.0f} (N^{rates[1]:.2f}).",
        np.isfinite(growth).all() and (growth <= 1 + np.log(ours["tasks"].to_numpy())).all() and rates[1] > 0.9,
        "Run at a tuned c = 0.1.",
    )


def optimism(c: float, decades: int, seed: int) -> dict[str, Any]:
    mdp, one = chain(), np.array([0])
    data = explore(mdp, episodes=10**decades, method=UCBZero(c), seed=seed)
    tasks, bonus = Tasks.bernoulli(random_tasks(mdp, 1, seed), seed), data.origin["first_bonus"]
    payoff, counts = tasks.payoff(mdp, one), Counts(data, per_step=True)
    after = induct(mdp, payoff, keep=True).values[1:]
    best = (mdp.rows.to_matrix(mdp.n_states).toarray() @ after + payoff.row).reshape(*counts.shape, 1)
    stops = np.unique(np.geomspace(1, data.episodes, 100 * decades).astype(int)).tolist()
    learning = Replay(counts, tasks, bonus).run(one, stops)
    exploring = Replay(counts, Tasks.from_array(np.zeros((1, 5, 2))), 2 * bonus).run(one, stops)
    excess = np.array([(q.q - best, q.q - best - bar.q) for q, bar in zip(learning, exploring, strict=True)])
    return {"below": (excess[:, 0] < -1e-9).mean(), "above": (excess[:, 1] > 1e-9).mean(), "checks": excess[:, 0].size}


def judge_optimism(table: pl.DataFrame, axes: "Axes") -> Finding:
    curve(axes, table, "c", "below", "Q < Q*")
    curve(axes, table, "c", "above", "Q - Q* > the explorer's Q")
    axes.set(xscale="log", xlabel="c", ylabel="share of entries that break it")
    broken = table.filter(pl.col("below") + pl.col("above") > 0)["c"].to_list()
    provable = table.filter(c=PROVABLE).select((pl.col("below", "above") * pl.col("checks")).sum(), pl.sum("checks"))
    below, above, checks = provable.row(0)
    rest = f"The largest c at which it fails is {max(broken):g}." if broken else "It fails at no c that was tried."
    return Finding(
        f"At c = 1 it fails in {below + above:,.0f} of {checks:,} entries. {rest}",
        PROVABLE not in broken,
        "The printed form, with the value of the k-th policy for Q*, has a gap in its proof and is not tested.",
    )


def any_rewards(c: float, episodes: int, count: int, seed: int) -> Rows:
    mdp, grid = double_chain(3, horizon=3).with_rewards(None), RewardGrid(3, 2, 3, GRID_EPSILON)
    data = explore(mdp, episodes=episodes, method=UCBZero(c, log_tasks=grid.log_size), seed=seed)
    rewards, axes = np.random.default_rng(seed).beta(0.5, 0.5, (count, 3, 3, 2)), "step,state,action"
    solution = solve(
        data, Tasks.from_array(grid.snap(rewards), axes=axes), planner=second_phase.UCBZero(), certify=False
    )
    worst = evaluate(mdp, solution, Tasks.from_array(rewards, axes=axes))["gap"].cum_max()
    return [{"tasks": 2**i, "gap": worst[2**i - 1]} for i in range(count.bit_length())]


def judge_any(table: pl.DataFrame, axes: "Axes") -> Finding:
    worst = {c: max(rows["gap"]) for c, rows in by_constant(table)}
    for c, rows in by_constant(table):
        curve(axes, rows, "tasks", "gap", f"c = {c:g}")
    axes.axhline(GRID_EPSILON, color="black", linestyle="--", label="epsilon")
    axes.set(xscale="log", yscale="log", xlabel="reward functions tried", ylabel="worst gap")
    passes = {c: gap <= GRID_EPSILON for c, gap in worst.items()}
    gaps = " and ".join(f"{gap:.2g} at c = {c:g}" for c, gap in worst.items())
    return Finding(
        f"After {max(table['episodes']):,} episodes the worst gap of {max(table['tasks'])} rewards is {gaps}.",
        any(passes.values()),
        f"{tuning(passes)} Only a sample of the grid's cells can be tried.".strip(),
    )


CLAIMS = [
    Claim(
        "gap-against-episodes",
        ZHANG,
        "Theorem 1: every task's gap falls at least as 1/sqrt(K).",
        f"{CHAIN}, four tasks with random Bernoulli rewards, and the exact gap of the mixture. Shown if it stays under "
        "sqrt((log N + iota) H^5 SA / K) and falls at least as K^-0.45 over the last decade.",
        lambda quick: [
            Cell(gap_against_episodes, {"c": c, "decades": 4 if quick else 6, "seed": seed})
            for c in (1.0, 0.1, 0.01)
            for seed in range(2 if quick else 4)
        ],
        judge_gap,
    ),
    Claim(
        "episodes-against-tasks",
        ZHANG,
        "Theorem 1: episodes grow as log N, where a UCB-H run per task grows as N.",
        f"{CHAIN} with random known rewards. Each UCB-H run stops as soon as its own task allows. Shown if UCBZero's "
        "episodes grow by at most the factor 1 + log N, and UCB-H's faster than N^0.9.",
        lambda quick: [
            Cell(episodes_against_tasks, {"sizes": [1, 4, 16] + [64] * (not quick), "seed": seed})
            for seed in range(2 if quick else 8)
        ],
        judge_tasks,
    ),
    Claim(
        "optimism",
        ZHANG,
        "Lemma 2, in the form that its argument proves: 0 <= Q - Q* <= the explorer's Q.",
        f"{CHAIN} with random Bernoulli rewards; every entry is checked at 100 episodes per decade. Shown if none "
        "breaks either inequality at c = 1.",
        lambda quick: [
            Cell(optimism, {"c": c, "decades": 4 if quick else 6, "seed": seed})
            for c in (1.0, 0.1, 0.03, 0.01, 0.003)
            for seed in range(2 if quick else 3)
        ],
        judge_optimism,
    ),
    Claim(
        "any-rewards",
        ZHANG,
        "Theorem 6: with log N taken from a grid of rewards, one run serves any number of known rewards.",
        f"`double_chain(3, horizon=3)`. Random rewards are planned for at the centre of their cell, and evaluated as "
        f"they are. Shown if every gap is within the grid's epsilon of {GRID_EPSILON}.",
        lambda quick: [
            Cell(any_rewards, {"c": c, "episodes": 10**4 if quick else 10**6, "count": 16 if quick else 128, "seed": 0})
            for c in (1.0, 0.1)
        ],
        judge_any,
    ),
]
