"""How often `gap_estimate` covers the true gap, and how large it is beside the starting recipe's bound.

python -m benchmarks.estimate [--seeds 20] [--models chain grid] [--workers 2] [--store FOLDER]
"""

import argparse

import polars as pl

import scoutrl as sr
from benchmarks import models
from benchmarks.recipe import recipe_bounds
from scoutrl.certification.estimate import estimate_gaps
from scoutrl.core.counts import Counts
from scoutrl.experiments.cells import Cell, run_cells
from scoutrl.experiments.task_sets import worst_values
from scoutrl.planning.evaluation import optimal_values, policy_values

BUDGETS = (500, 1500, 5000)
TASKS = 16
ROUNDING = 1e-9


def measure(model: str, seed: int) -> list[dict]:
    """One run of the default explorer and planner. The estimate is taken before a proved bound caps it."""
    mdp, rows = models.model(model), []
    run = sr.explore(mdp, episodes=BUDGETS[-1], seed=seed)
    for kind in models.KINDS:
        tasks = models.tasks(mdp, kind, TASKS, seed)
        optimal = optimal_values(mdp, tasks)
        matters = optimal - worst_values(mdp, tasks) > ROUNDING
        for episodes in BUDGETS:
            counts = Counts(run.head(episodes))
            policies = sr.planners.Cautious().plan(counts, tasks, 1.0).policies
            found = {
                "gap": optimal - policy_values(mdp, tasks, policies),
                "estimate": estimate_gaps(counts, tasks, policies, 1.0),
            }
            if episodes == BUDGETS[-1]:
                found["bound"] = recipe_bounds(counts, tasks, policies)[2]
            rows += [
                {"kind": kind, "episodes": episodes} | {name: column[i] for name, column in found.items()}
                for i in matters.nonzero()[0]
            ]
    return rows


def summary(table: pl.DataFrame) -> pl.DataFrame:
    """Coverage at each budget, with its standard error over seeds; then sizes at the last budget."""
    gap, estimate, bound, episodes = (pl.col(name) for name in ("gap", "estimate", "bound", "episodes"))
    covered, last = gap <= estimate + ROUNDING, episodes == BUDGETS[-1]
    by_seed = table.group_by("model", "seed", maintain_order=True).agg(covered.mean())
    errors = by_seed.group_by("model").agg(error=gap.std() / pl.len().sqrt())
    return (
        table.group_by("model", maintain_order=True)
        .agg(
            *(covered.filter(episodes == budget).mean().alias(f"covers at {budget:,}") for budget in BUDGETS),
            *(covered.filter(pl.col("kind") == kind).mean().alias(kind) for kind in models.KINDS),
            (estimate <= bound / 5).filter(last & (gap <= bound / 5)).mean().alias("within a fifth"),
            (bound / estimate.clip(ROUNDING)).filter(last).median().alias("bound / estimate"),
            (estimate.filter(last).sum() / gap.filter(last).sum()).alias("estimate / gap"),
        )
        .join(errors, "model", maintain_order="left")
        .insert_column(1, pl.col("model").is_in(models.HELD_OUT).alias("held out"))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--models", nargs="+", default=models.MODELS, choices=models.MODELS)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--store", help="a folder that keeps finished runs")
    options = parser.parse_args()
    cells = [Cell(measure, {"model": model, "seed": seed}) for model in options.models for seed in range(options.seeds)]
    table = run_cells(cells, store=options.store, workers=options.workers).check().table
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, tbl_formatting="MARKDOWN"):
        print(summary(table))


if __name__ == "__main__":
    main()
