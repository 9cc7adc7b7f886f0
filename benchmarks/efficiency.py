"""Episodes until the worst task's policy stays within 10% and within 2% of the task's range of values.

    python -m benchmarks.efficiency [--workers 2] [--figure docs/figures/efficiency.png]

prints the tables of docs/efficiency.md. A figure is the geometric mean over seeds, with a 95% bootstrap interval.
A run that never gets there counts as the cap, which understates its need.
"""

from functools import partial
from pathlib import Path

import cyclopts
import numpy as np
import polars as pl
from matplotlib.figure import Figure

import scoutrl as sr
from benchmarks.models import HELD_OUT, KINDS, MODELS, TUNING, model, tasks
from scoutrl.core.arrays import Floats

BUDGETS = {  # the first and the cap, as powers of 2
    "chain": (2, 11),
    "grid": (2, 12),
    "garnet": (2, 12),
    "lake": (4, 14),
    "lock": (2, 11),
    "river": (1, 10),
    "rooms": (2, 12),
    "taxi": (3, 12),
    "sepsis": (9, 15),
}
MOST_TASKS = {"reach": 32, "known": 16, "sampled": 16}
LEVELS = (0.1, 0.02)
OURS = ("scout", "cautious")
RIVALS = {  # they replan after every episode up to the 100th, and then whenever the episodes have grown by 1%
    "RF-UCRL": sr.explorers.PooledRFUCRL(growth=0.01),
    "RF-Express": sr.explorers.PooledRFExpress(growth=0.01),
    "UCBZero": sr.explorers.UCBZero(c=1e-4),
    "uniform": sr.explorers.Uniform(),
}
RESCALED = {  # better on some models
    "RF-UCRL, scale 0.01": sr.explorers.PooledRFUCRL(growth=0.01, scale=0.01),
    "RF-Express, scale 0.01": sr.explorers.PooledRFExpress(growth=0.01, scale=0.01),
}


def compare(names: list[str], seeds: int, workers: int) -> sr.Sweep:
    """Budgets are a factor of sqrt(2) apart. Tuning used seeds below 100."""
    powers = {name: np.arange(first, cap + 0.1, 0.5) for name, (first, cap) in BUDGETS.items()}
    return sr.sweep(
        {name: model(name) for name in names},
        {"scout": "scout", **RIVALS} | {name: {"explorer": e, "planners": "plugin"} for name, e in RESCALED.items()},
        episodes={name: [round(2**power) for power in powers[name]] for name in names},
        seeds=range(100, 100 + seeds),
        tasks={kind: partial(tasks, kind=kind, most=MOST_TASKS[kind]) for kind in KINDS},
        planners=["plugin", "cautious"],
        certify=False,
        workers=workers,
        store=None,
    )


class Needs:
    """The logarithm of the episodes that each run needed."""

    def __init__(self, sweep: sr.Sweep) -> None:
        per_level = [sweep.episodes_per_seed(level, "relative_gap").with_columns(level=level) for level in LEVELS]
        runs = pl.concat(per_level).sort(pl.col("tasks").cast(pl.Enum(KINDS)), -pl.col("level"), "seed")
        self._runs = runs.partition_by("env", "method", "planner", as_dict=True)
        self.names = [name for name in MODELS if (name, *OURS) in self._runs]

    def logs(self, name: str, method: str, planner: str) -> Floats:
        """[kinds x levels, seeds]."""
        return np.log(self._column("episodes", name, method, planner))

    def capped(self, name: str, method: str, planner: str) -> Floats:
        """[kinds x levels]: the share of the seeds."""
        return self._column("capped", name, method, planner).mean(axis=1)

    def best_rival(self, name: str) -> str:
        return min(RIVALS | RESCALED, key=lambda method: self.logs(name, method, "plugin").mean())

    def ratios(self, name: str, method: str, planner: str) -> Floats:
        """As `logs`, less those of the model's best rival with the plug-in planner."""
        return self.logs(name, method, planner) - self.logs(name, self.best_rival(name), "plugin")

    def _column(self, column: str, *curve: str) -> Floats:
        return self._runs[curve][column].to_numpy().reshape(len(KINDS) * len(LEVELS), -1)


def summary(logs: Floats | list[Floats], digits: int = 2) -> str:
    """The geometric mean over every axis, and its interval over the last: the seeds."""
    per_seed = np.reshape(logs, (-1, np.shape(logs)[-1])).mean(axis=0)
    resampled = np.random.default_rng(0).choice(per_seed, (2000, len(per_seed))).mean(axis=1)
    mean, low, high = (f"{x:,.{digits}f}" for x in np.exp([per_seed.mean(), *np.quantile(resampled, [0.025, 0.975])]))
    return f"{mean} ({low}-{high})"


def tables(needs: Needs) -> str:
    cells = [f"{kind} {level:.0%}" for kind in KINDS for level in LEVELS]
    groups = {"tuning": TUNING, "held out": HELD_OUT, "all": MODELS}
    groups = {title: chosen for title, group in groups.items() if (chosen := [n for n in needs.names if n in group])}

    ratios, episodes, planners = [], [], []
    for name in needs.names:
        rival, logs = needs.best_rival(name), needs.ratios(name, *OURS)
        marks = np.where(np.maximum(needs.capped(name, *OURS), needs.capped(name, rival, "plugin")) >= 0.5, "*", "")
        ratios.append(
            [name, *(f"{np.exp(row.mean()):.2f}{m}" for row, m in zip(logs, marks, strict=True)), summary(logs)]
        )
        for method, planner in (OURS, (rival, "plugin")):
            shares = zip(needs.logs(name, method, planner), needs.capped(name, method, planner), strict=True)
            figures = [summary(row, 0) + (f" [{share:.0%} capped]" if share else "") for row, share in shares]
            episodes.append([name, method, *figures])
    for title, group in groups.items():
        logs = np.array([needs.ratios(name, *OURS) for name in group])
        ratios.append([f"**{title}**", *(f"{x:.2f}" for x in np.exp(logs.mean(axis=(0, 2)))), f"**{summary(logs)}**"])
    for method in ("scout", *RIVALS):
        for planner in ("cautious", "plugin"):
            by_group = (summary([needs.ratios(name, method, planner) for name in group]) for group in groups.values())
            planners.append([method, planner, *by_group])
    return "\n\n".join(
        [
            _markdown(["Model", *cells, "All six"], ratios),
            _markdown(["Explorer", "Planner", *groups], planners),
            _markdown(["Model", "Method", *cells], episodes),
        ]
    )


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def main(*models: str, seeds: int = 20, workers: int = 1, figure: Path | None = None, save: Path | None = None) -> None:
    """Count the episodes on the given models, by default all. `save` keeps the whole sweep, as Parquet."""
    sweep = compare(list(models or MODELS), seeds, workers)
    if sweep.failures:
        raise SystemExit(f"{len(sweep.failures)} runs failed; the first: {sweep.failures[0]}")
    if save:
        sweep.save(save)
    print(tables(Needs(sweep)))
    if figure:
        draw(sweep, figure)


def draw(sweep: sr.Sweep, path: Path) -> None:
    """The learning curves of our defaults, and of the rivals with the plug-in planner."""
    is_ours = pl.col("method") == OURS[0]
    shown = sweep.only(method=[OURS[0], *RIVALS]).table.filter(is_ours == (pl.col("planner") == OURS[1]))
    figure = Figure(figsize=(11, 2 * shown["env"].n_unique()), layout="constrained")
    axes = figure.subplots(shown["env"].n_unique(), len(KINDS))
    for ax in sr.Sweep(shown).plot(columns="relative_gap", ax=axes):
        for level in LEVELS:
            ax.axhline(level, color="0.3", lw=0.7, ls=":")
        ax.set(ylabel="gap / range", yscale="log", ylim=(0.003, 1.2))
        for line in ax.lines:
            line.set(clip_on=True, marker="")
    legend = axes.flat[0].get_legend()
    labels = [text.get_text() for text in legend.get_texts()]
    figure.legend(legend.legend_handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    legend.remove()
    figure.savefig(path, dpi=72)


if __name__ == "__main__":
    cyclopts.run(main)
