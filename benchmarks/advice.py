"""`advise`'s forecast against real further runs: collect what it asks for to halve the widest bound, and look.

python -m benchmarks.advice [--seeds 3]
"""

import argparse

import polars as pl

import scoutrl as sr
from benchmarks import models
from scoutrl.experiments.cells import Cell, run_cells

MODELS = ("chain", "river", "lock", "garnet", "grid", "lake")


def measure(model: str, seed: int, episodes: int) -> list[dict]:
    mdp, rows = models.model(model), []
    data = sr.explore(mdp, episodes=episodes, seed=seed)
    for kind in models.KINDS:
        tasks = models.tasks(mdp, kind, 4, seed)
        advice = sr.advise(sr.solve(data, tasks)).row(0, named=True)
        reached = None
        if (more := advice["more_episodes"]) is not None:
            later = sr.solve(sr.explore(mdp, episodes=episodes + more, seed=seed), tasks)
            reached = later.bounds.gap_bound[tasks.position(advice["task"])] / advice["epsilon"]
        rows.append({"kind": kind, "more": more, "reached": reached})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    settings = [{"model": m, "seed": s, "episodes": k} for k in (500, 5000) for m in MODELS for s in seeds]
    table, reached = run_cells(Cell(measure, each) for each in settings).check().table, pl.col("reached")
    summary = table.group_by("episodes", "model", maintain_order=True).agg(
        pl.col("more").median().alias("median forecast"),
        pl.col("more").null_count().alias("no forecast"),
        reached.min().alias("bound / target, least"),
        reached.median().alias("median"),
        reached.max().alias("most"),
    )
    with pl.Config(tbl_rows=-1, tbl_width_chars=200, float_precision=2, tbl_formatting="MARKDOWN"):
        print(summary)


if __name__ == "__main__":
    main()
