"""Episodes until every reach task's `gap_bound` is at most 0.1, against the starting recipe of `recipe.py`.

    python -m benchmarks.proof [--seeds 20] [--workers 1] [--store FOLDER] [MODEL ...]

It prints the two tables of docs/proof-cost.md.
"""

import argparse
import math
from collections.abc import Callable
from copy import copy
from statistics import NormalDist

import numpy as np
import polars as pl

import scoutrl as sr
from benchmarks import models
from benchmarks.recipe import InverseCount, recipe_bounds
from scoutrl.certification.aimed import Aimed
from scoutrl.certification.certifier import Certifier
from scoutrl.core.counts import Counts
from scoutrl.core.recorder import Recorder
from scoutrl.envs.simulator import Simulator
from scoutrl.experiments.cells import Cell, run_cells
from scoutrl.exploration.explorer import Explorer
from scoutrl.exploration.history import History
from scoutrl.exploration.loop import Loop

EPSILON, DELTA = 0.1, 0.05
MANY = 32  # reach tasks, evenly spread over the states
MOST_STEPS = 60_000_000
HOPELESS = {"sepsis": 500_000}  # no method comes near: one seed, and so many steps

Gap = Callable[[Counts, sr.Tasks], float]


def recipe_gap(counts: Counts, tasks: sr.Tasks) -> float:
    return float(recipe_bounds(counts, tasks, delta=DELTA)[2].max())


def product_gap(counts: Counts, tasks: sr.Tasks) -> float:
    """What `solve` gives on a known model's data, without counting it again or making the estimate."""
    policies = sr.planners.Cautious().plan(counts, tasks, 1.0).policies
    return float(Certifier(counts, DELTA).certify(tasks, policies).gap_bound.max())


ARMS = {  # the explorer, the certificate, and whether there are many tasks
    "recipe": (InverseCount, recipe_gap, True),
    "blind": (sr.explorers.Scout, product_gap, True),
    "aimed": (Aimed, product_gap, True),
    "few, blind": (sr.explorers.Scout, product_gap, False),
    "few, aimed": (Aimed, product_gap, False),
}


def episodes_needed(
    mdp: sr.MDP, explorer: Explorer, tasks: sr.Tasks, gap: Gap, seed: int, most_steps: int
) -> tuple[float, bool]:
    """Interpolated between the last two looks, which come closer as the bound nears its goal; and whether capped."""
    source = Simulator(mdp, seed)
    history = History(Recorder(source.blank), seed, None, tasks)
    loop, last, last_gap, episodes = Loop(source, explorer, history), 1, 1.0, 128
    while True:
        for _ in loop.advance(episodes):
            pass
        counts = history.counts()
        if (found := max(gap(counts, tasks), 1e-3)) <= EPSILON:
            return last * (episodes / last) ** (math.log(last_gap / EPSILON) / math.log(last_gap / found)), False
        if episodes >= 0.99 * (most := most_steps * episodes // counts.data.transitions):
            return episodes, True
        last, last_gap, episodes = episodes, found, min(most, int(episodes * np.clip(1.15 * found / EPSILON, 1.2, 6)))


def measure(model: str, arm: str, seed: int) -> dict[str, float]:
    mdp, (explorer, gap, many) = copy(models.model(model)), ARMS[arm]
    mdp.rewards = None  # recording them would only take memory
    few = np.random.default_rng(seed).choice(models.reachable(mdp), 1 + seed % 5, replace=False)
    tasks = models.tasks(mdp, "reach", MANY) if many else sr.Tasks.reach([mdp.states[s] for s in few])
    episodes, capped = episodes_needed(mdp, explorer(), tasks, gap, seed, HOPELESS.get(model, MOST_STEPS))
    return {"episodes": float(episodes), "capped": capped}


def geometric(logs: np.ndarray, form: str) -> str:
    """The geometric mean over seeds, with its 95% interval."""
    half = NormalDist().inv_cdf(0.975) * logs.std(ddof=1) / math.sqrt(len(logs)) if len(logs) > 1 else 0.0
    mean, low, high = (format(float(f"{math.exp(logs.mean() + step):.3g}"), form) for step in (0, -half, half))
    return f"{mean} ({low}-{high})" if half else mean


def table(results: pl.DataFrame, baseline: str, *arms: str) -> str:
    """Each arm's episodes, and the baseline's over them. A model with a capped arm is left out of that mean."""
    header = ["Model", baseline, *(title for arm in arms for title in (arm, "gain"))]
    lines, gains = [header, ["---", *["--:"] * (len(header) - 1)]], {arm: [] for arm in arms}
    for (model,), rows in results.sort("seed", maintain_order=True).group_by("model", maintain_order=True):
        runs = {arm: rows.filter(arm=arm) for arm in (baseline, *arms)}
        logs = {arm: run["episodes"].log().to_numpy() for arm, run in runs.items()}
        capped = {arm: "> " * run["capped"].any() for arm, run in runs.items()}
        lines.append([model, capped[baseline] + geometric(logs[baseline], ",.0f")])
        for arm in arms:
            gain = logs[baseline] - logs[arm]
            shown = "-" if capped[arm] else capped[baseline] + geometric(gain, ".1f")
            lines[-1] += [capped[arm] + geometric(logs[arm], ",.0f"), shown]
            gains[arm] += [] if capped[arm] else [gain]
    means = [geometric(np.mean(gains[arm], axis=0), ".2f") if gains[arm] else "-" for arm in arms]
    lines.append(["Geometric mean", "", *(cell for mean in means for cell in ("", mean))])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=models.MODELS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--store")
    options = parser.parse_args()
    cells = [
        Cell(measure, {"model": model, "arm": arm, "seed": seed})
        for model in options.models
        for arm in ARMS
        for seed in range(1 if model in HOPELESS else options.seeds)
    ]
    results = run_cells(cells, store=options.store, workers=options.workers).check().table
    print(table(results, "recipe", "blind", "aimed"), table(results, "few, blind", "few, aimed"), sep="\n\n")


if __name__ == "__main__":
    main()
