"""A sweep in a few rows: where each method stands at the last budget."""

from typing import TYPE_CHECKING

import polars as pl

from scoutrl.report.text import paragraph, table_text

if TYPE_CHECKING:
    from scoutrl.experiments.comparison import Sweep


def standings(sweep: "Sweep") -> pl.DataFrame:
    """Means over seeds. A column that tells nothing apart, or holds nothing, is left out."""
    table = sweep.table.filter(pl.col("episodes") == pl.col("episodes").max().over("env"))
    keys = ["env", "method", *(name for name in ("tasks", "planner") if table[name].n_unique() > 1), "episodes"]
    gaps = [name for name in ("true_gap", "relative_gap", "gap_estimate", "gap_bound") if sweep.has(name)]
    return table.group_by(keys, maintain_order=True).agg(pl.len().alias("seeds"), *(pl.mean(name) for name in gaps))


def remarks(sweep: "Sweep") -> list[str]:
    """Why a gap is missing."""
    unknown = sweep.table.filter(pl.col("true_gap").is_null())["env"].unique(maintain_order=True)
    withheld = sweep.table.drop_nulls("withheld").unique("env", keep="last", maintain_order=True)
    return [
        f"{env}: no true model is known, so there is no true gap. Its entry can give one as `model`." for env in unknown
    ] + [f"{env}: some bounds are withheld. {reason}" for env, reason in withheld.select("env", "withheld").rows()]


def sweep_text(sweep: "Sweep") -> str:
    table = table_text(standings(sweep).to_dict(as_series=False))
    parts = [
        f"The worst task's gap at the last budget, as a mean over seeds:\n\n{table}" if len(sweep.table) else "",
        paragraph("Notes:", remarks(sweep)),
        paragraph(f"Cells that failed ({len(sweep.failures):,}):", map(str, sweep.failures[:10])),
    ]
    return "\n\n".join(filter(None, parts))
