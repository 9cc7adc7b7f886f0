"""The two methods that Jin et al.'s appendices compare with: ZeroRMax and MaxEnt."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import scoutrl as sr
from scoutrl.core.recorder import Recorder
from scoutrl.envs.simulator import Simulator
from scoutrl.experiments.cells import Cell
from scoutrl.experiments.claims.claim import JIN, Claim, Finding, curve, exponent
from scoutrl.exploration.explorers import MaxEnt, ZeroRMax
from scoutrl.exploration.history import History
from scoutrl.exploration.loop import Loop
from scoutrl.planning.planners import ZeroRMaxPlan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = dict[str, float]
TRIPLES = 5 * 2 * 5  # SAH
ESCAPE, DISCOUNT = 0.1, 0.9


def small_garnet() -> sr.MDP:
    return sr.envs.garnet(5, 2, successors=3, horizon=5)


def escaping_episodes(m: int, seed: int) -> Row:
    """From every m-th episode of a run twice as long as the bound."""
    mdp, explorer, episodes = small_garnet(), ZeroRMax(m=m), round(2 * m * TRIPLES / ESCAPE)
    source = Simulator(mdp, seed)
    history = History(Recorder(source.blank), seed, episodes)
    loop, escaping = Loop(source, explorer, history), 0
    for k in range(m, episodes, m):
        list(loop.advance(k))
        marks, data = explorer.tables.policy[:, :, : mdp.n_actions], history.recorder.data()
        policy = sr.Policy(mdp.space, marks / marks.sum(axis=2, keepdims=True))
        escaping += m * (sr.theory.escape_probability(data, mdp, m, policy) > ESCAPE)
        if sr.theory.escape_probability(data, mdp, m) <= ESCAPE:  # no later policy can escape more
            break
    return {"escaping": escaping}


def judge_escaping(table: pl.DataFrame, axes: "Axes") -> Finding:
    points = curve(axes, table, "m", "escaping", "measured")
    axes.plot(points["m"], points["m"] * TRIPLES / ESCAPE, "k:", label="mSAH / epsilon")
    axes.set_xscale("log", base=2)
    axes.set(yscale="log", xlabel="m", ylabel="escaping episodes")
    slope, share = exponent(points["m"], points["escaping"]), (table["escaping"] / table["m"]).to_numpy().max()
    share *= ESCAPE / TRIPLES
    caveat = "The paper prints mSA, but its known states are indexed by the step too."
    measured = f"They grow as m^{slope:.2f}, and are at most {share:.2f} of mSAH/epsilon."
    return Finding(measured, abs(slope - 1) <= 0.15 and share <= 1, caveat)


def zerormax_gap(m: int, seed: int) -> Row:
    mdp, tasks = small_garnet(), sr.Tasks.from_array(np.random.default_rng(0).random((64, 5, 2)))
    data = sr.explore(mdp, episodes=20 * m * TRIPLES, method=ZeroRMax(m=m), seed=seed)
    solutions = (sr.solve(data, tasks, planner=ZeroRMaxPlan(seed=5 * seed + i), certify=False) for i in range(5))
    return {"gap": np.median([sr.evaluate(mdp, solution)["gap"].to_numpy().max() for solution in solutions])}


def judge_gap(table: pl.DataFrame, axes: "Axes") -> Finding:
    points = curve(axes, table, "m", "gap")
    axes.set(xscale="log", yscale="log", xlabel="m, with 20 mSAH episodes", ylabel="gap: worst of 64 rewards")
    slope = exponent(points["m"], points["gap"])
    measured = f"The gap falls as m^{slope:.2f}, to {points['gap'][-1]:.2g} at m = {points['m'][-1]}."
    return Finding(measured, slope <= -0.4, "These m are far below what the theorem asks for.")


def maxent_coverage(method: str, most: int, seed: int) -> list[Row]:
    lock = sr.envs.combination_lock()
    visiting = sr.Tasks.from_array(np.eye(lock.n_states), axes="task,state")
    best = sr.solve(lock, visiting, discount=DISCOUNT).value
    explorer = method if method == "uniform" else MaxEnt(objective=method, discount=DISCOUNT)
    record, rows = sr.explore(lock, episodes=most, method=explorer, seed=seed).record, []
    for episodes in np.geomspace(100, most, 6).round().astype(int).tolist():
        part = record.part(0, episodes)
        visits = np.bincount(part.state, DISCOUNT ** part.steps(), lock.n_states) / episodes
        rows.append({"episodes": episodes, "inverse": (visits / best).min()})
    return rows


def judge_maxent(table: pl.DataFrame, axes: "Axes") -> Finding:
    bound, ratio = 4 * 12, {}
    for (method,), rows in table.group_by("method", maintain_order=True):
        curve(axes, rows, "episodes", "inverse", method if method == "uniform" else f"MaxEnt, {method}")
        least = rows.filter(pl.col("episodes") == pl.col("episodes").max())["inverse"].to_numpy().min()
        ratio[method] = 1 / least if least else np.inf
    axes.axhline(1 / bound, color="black", linestyle=":", label="1 / 4S")
    axes.set(xscale="log", xlabel="episodes", ylabel="1 / coverage ratio")
    log, entropy, uniform = (f"{r:,.1f}" if r < np.inf else "unbounded" for r in ratio.values())
    measured = f"Against 4S = {bound}: {log} for the logarithms, {entropy} for the entropy, {uniform} for uniform."
    return Finding(measured, ratio["log"] <= bound)


CLAIMS = [
    Claim(
        "zerormax-escape",
        JIN,
        "Lemma A.1: ZeroRMax's escape probability passes epsilon in a number of episodes linear in m.",
        "A Garnet with 5 states, 2 actions and H = 5, at epsilon = 0.1; the exact escape probability of every m-th "
        "episode's policy. Shown if the exponent of m is within 0.15 of 1 and no run passes mSAH/epsilon.",
        lambda quick: [
            Cell(escaping_episodes, {"m": m, "seed": seed})
            for m in (4, 16, 64, 256)[: 3 if quick else 4]
            for seed in range(3 if quick else 12)
        ],
        judge_escaping,
    ),
    Claim(
        "zerormax-gap",
        JIN,
        "Theorem A.5: planning on a random episode's model has a gap that falls at least as fast as 1/sqrt(m).",
        "The same Garnet, with 20 mSAH episodes; each run's median over five drawn episodes, since the theorem lets "
        "an early draw fail. Shown if the exponent of m is at most -0.4.",
        lambda quick: [
            Cell(zerormax_gap, {"m": m, "seed": seed})
            for m in (1, 4, 16, 64, 256)[: 4 if quick else 5]
            for seed in range(4 if quick else 20)
        ],
        judge_gap,
    ),
    Claim(
        "maxent-coverage",
        JIN,
        "Appendix B: once MaxEnt nearly maximises the sum of log occupancies, no policy visits a state over 4S times "
        "as often.",
        "A combination lock with 12 states and H = 20, and occupancies discounted by 0.9, measured on all episodes so "
        "far. Shown if the ratio for the sum of logarithms ends within 4S in every run.",
        lambda quick: [
            Cell(maxent_coverage, {"method": method, "most": 4_000 if quick else 20_000, "seed": seed})
            for method in ("log", "entropy", "uniform")
            for seed in range(2 if quick else 8)
        ],
        judge_maxent,
    ),
]
