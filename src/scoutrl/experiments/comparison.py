"""What `sweep` returns: a tidy table, and its summaries over seeds."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scoutrl.core.errors import ScoutError
from scoutrl.experiments.cells import Failure
from scoutrl.io.atomic import AnyPath, replacing
from scoutrl.io.export import spreadsheet_text
from scoutrl.io.store import FORMAT, protect_dataset

CURVE = ("env", "method", "tasks", "planner")  # the columns that tell one learning curve from another
GAPS = ("mean_gap", "relative_gap", "gap_estimate", "true_gap", "gap_bound")
_SCHEMA: dict[str, Any] = {  # Polars prints the first and the last columns
    **dict.fromkeys(("env", "method"), str),
    **dict.fromkeys(("seed", "episodes"), int),
    **dict.fromkeys(("tasks", "planner", "source", "explorer", "planner_settings", "versions"), str),
    **dict.fromkeys(("sees_tasks", "certify"), bool),
    "delta": float,
    **dict.fromkeys(("horizon", "n_tasks", "collected", "steps"), int),
    "withheld": str,
    **dict.fromkeys(GAPS, float),
}
_FORMAT = {"scoutrl.format": str(FORMAT), "scoutrl.kind": "sweep"}
_RESAMPLES = 2000


@dataclass(eq=False, repr=False)
class Sweep:
    """`table` has a row per environment, method, seed, budget, task set and planner."""

    table: pl.DataFrame
    failures: Sequence[Failure] = ()
    reused: int = 0  # cells that came from the store

    @classmethod
    def from_rows(cls, rows: list[dict[str, Any]], failures: Sequence[Failure], reused: int) -> "Sweep":
        return cls(pl.DataFrame(rows, schema=_SCHEMA), failures, reused)

    def only(self, **wanted: Any) -> "Sweep":
        """The rows with the given value, or one of a list of values, in each named column."""
        table = self.table
        for name, values in wanted.items():
            present = self._column(name, _SCHEMA).unique(maintain_order=True).to_list()
            values = values if isinstance(values, list | tuple | range) else [values]
            if absent := [value for value in values if value not in present]:
                raise ScoutError(f"the sweep has no {name} {absent[0]!r}; it has {', '.join(map(repr, present[:20]))}")
            table = table.filter(pl.col(name).is_in(list(values)))
        return Sweep(table, self.failures)

    def has(self, column: str) -> bool:
        """Whether any run has a value for this kind of gap."""
        return self._column(column, GAPS).count() > 0

    def curves(self, column: str = "true_gap") -> pl.DataFrame:
        """The `mean` over seeds at each budget, and its 95% bootstrap interval from `low` to `high`."""
        measured = self.table.filter(self._column(column, GAPS).is_not_null())
        groups = measured.group_by(*CURVE, "episodes", maintain_order=True).agg(column)
        summaries = [_mean_interval(np.array(values)) for values in groups[column].to_list()]
        schema = {"mean": float, "low": float, "high": float, "seeds": int}
        return groups.drop(column).hstack(pl.DataFrame(summaries, schema, orient="row"))

    def episodes_per_seed(self, epsilon: float, column: str = "true_gap") -> pl.DataFrame:
        """For each run, the first budget from which `column` stays within `epsilon`; the last if it is `capped`."""
        within = (self._column(column, GAPS) <= epsilon).fill_null(False)
        budget, measured = pl.col("episodes"), pl.col(column).is_not_null().any().over(CURVE)
        first = budget.filter(budget > budget.filter(~pl.col("within")).max().fill_null(0)).min()
        runs = self.table.with_columns(within=within).filter(measured).group_by(*CURVE, "seed", maintain_order=True)
        return runs.agg(episodes=first.fill_null(budget.max()), capped=first.is_null())

    def episodes_to(self, epsilon: float | Iterable[float], column: str = "true_gap") -> pl.DataFrame:
        """The median over seeds of `episodes_per_seed`, between order statistics `low` and `high`.

        They cover the true median with 95%, given six seeds or more. Where the median run never got there, the row
        is `capped` and `episodes` is the last budget. An end of the interval beyond the last budget is null.
        """
        rows = []
        for level in epsilon if isinstance(epsilon, Iterable) else [epsilon]:
            for curve, runs in self.episodes_per_seed(level, column).group_by(CURVE, maintain_order=True):
                needed = np.sort(np.where(runs["capped"], np.inf, runs["episodes"]))
                rank, median = _interval_rank(len(needed)), needed[len(needed) // 2]
                low, high = (None if math.isinf(end) else int(end) for end in (needed[rank], needed[-1 - rank]))
                episodes = runs["episodes"].max() if math.isinf(median) else int(median)
                reached = int(np.isfinite(needed).sum())
                rows.append((*curve, level, episodes, low, high, math.isinf(median), reached, len(needed)))
        schema = dict.fromkeys(CURVE, str) | {"epsilon": float, "episodes": int, "low": int, "high": int}
        return pl.DataFrame(rows, schema | {"capped": bool, "reached": int, "seeds": int}, orient="row")

    def plot(
        self,
        path: AnyPath | None = None,
        *,
        columns: str | Sequence[str] = ("true_gap", "gap_bound"),
        ax: Any = None,
        **wanted: Any,
    ) -> Any:
        """Learning curves, in a panel per environment and task set. Returns the axes: one, or an array of them.

        `path` saves the figure, `ax` gives the axes to draw on, and `wanted` picks rows as in `only`.
        """
        from scoutrl.report.curves import plot_sweep

        return plot_sweep(self.only(**wanted), path, [columns] if isinstance(columns, str) else columns, ax)

    def report(self, path: AnyPath) -> None:
        """Write one self-contained HTML page."""
        from scoutrl.report.sweep_page import write_sweep_report

        write_sweep_report(self, path)

    def save(self, path: AnyPath) -> None:
        """As Parquet, which `Sweep.load` reads, or the table alone if the name ends in .csv."""
        protect_dataset(path)
        with replacing(path) as file:
            if Path(path).suffix.lower() == ".csv":
                self.table.with_columns(pl.col(pl.String).map_elements(spreadsheet_text, pl.String)).write_csv(file)
            else:
                self.table.write_parquet(file, metadata=_FORMAT | {"scoutrl.failures": json.dumps(self.failures)})

    @classmethod
    def load(cls, path: AnyPath) -> "Sweep":
        try:
            content = Path(path).expanduser().read_bytes()
            metadata = pl.read_parquet_metadata(content)
            if not _FORMAT.items() <= metadata.items():
                raise ValueError(f"it is not a sweep of format {FORMAT}")
            failures = [Failure(dict(labels), *texts) for labels, *texts in json.loads(metadata["scoutrl.failures"])]
            return cls(pl.read_parquet(content).select(list(_SCHEMA)).cast(pl.Schema(_SCHEMA)), failures)
        except (pl.exceptions.PolarsError, OSError, ValueError, LookupError, TypeError) as error:
            raise ScoutError(f"cannot read {path} as a saved sweep: {error}") from error

    def __repr__(self) -> str:
        from scoutrl.report.standings import sweep_text

        return sweep_text(self)

    def _repr_html_(self) -> str:
        from scoutrl.report.notebook import sweep_html

        return sweep_html(self)

    def _column(self, name: str, known: Iterable[str]) -> pl.Series:
        if name not in known:
            raise ScoutError(f"{name!r} is not one of the columns {', '.join(known)}")
        return self.table[name]


def _mean_interval(values: np.ndarray) -> tuple[float, float, float, int]:
    picks = np.random.default_rng(0).integers(len(values), size=(_RESAMPLES, len(values)))
    low, high = np.quantile(values[picks].mean(axis=1), [0.025, 0.975])
    return float(values.mean()), float(low), float(high), len(values)


def _interval_rank(n: int) -> int:
    """The largest r with P(Binomial(n, 1/2) <= r) <= 2.5%, or 0."""
    chances = np.cumsum([math.comb(n, k) / 2**n for k in range(n + 1)])
    return max(0, int((chances <= 0.025).sum()) - 1)
