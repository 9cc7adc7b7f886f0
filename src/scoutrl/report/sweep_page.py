"""A sweep as one HTML page."""

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import polars as pl

from scoutrl.io.atomic import AnyPath
from scoutrl.report.curves import MEANINGS, Styles, draw_curves, line_styles, measured, panels
from scoutrl.report.rendering import chart_uri, new_chart, write_page
from scoutrl.report.standings import remarks, standings

if TYPE_CHECKING:
    from scoutrl.experiments.comparison import Sweep

_MOST_PANELS = 36


def write_sweep_report(sweep: "Sweep", path: AnyPath) -> None:
    table, styles, parts = sweep.table, line_styles(sweep), panels(sweep)
    shown = dict(list(parts.items())[:_MOST_PANELS])
    columns = measured(sweep, ["true_gap", "gap_bound"])
    races = [
        race for column in measured(sweep, ["relative_gap", "gap_bound"]) for race in _races(shown, styles, column)
    ]
    write_page(
        path,
        "sweep.html",
        sizes={name: table[name].n_unique() for name in ("env", "method", "seed", "episodes")},
        styles=list(styles.values()),
        columns=[MEANINGS[column] for column in columns],
        charts={title: _chart(part, columns, styles) for title, part in shown.items() if measured(part, columns)},
        left_out=len(parts) - len(shown),
        races=races,
        leader=_leader(races[0]["rows"], styles) if races and len(styles) > 1 else None,
        standings=standings(sweep),
        remarks=remarks(sweep),
        failures=sweep.failures,
        settings=[
            table.select(names).unique(maintain_order=True)
            for names in (
                ["env", "source", "horizon", "tasks", "n_tasks"],
                ["method", "explorer", "planner_settings"],
                ["versions", "delta"],
            )
        ],
    )


def _chart(part: "Sweep", columns: list[str], styles: Styles) -> str:
    draw_curves(ax := new_chart(), part, columns, styles)
    return chart_uri(ax)


def _races(parts: dict[str, "Sweep"], styles: Styles, column: str) -> list[dict[str, Any]]:
    """A table of episodes to epsilon for each level: a row per panel, and a column per line."""
    races = []
    for level in (0.1, 0.02) if column == "relative_gap" else (None,):
        rows = []
        for title, part in parts.items():
            if part.has(column):
                epsilon = level or _within_reach(part, column)
                found = part.episodes_to(epsilon, column)
                best = found.filter(~pl.col("capped"))["episodes"].min()
                cells = found.rows_by_key(["method", "planner"], named=True, include_key=True, unique=True)
                rows.append({"title": title, "epsilon": epsilon, "best": best, "cells": [cells.get(k) for k in styles]})
        races.append({"level": level, "rows": rows})
    return races


def _leader(rows: list[dict[str, Any]], styles: Styles) -> dict[str, Any] | None:
    """The line that is alone in needing the fewest episodes in most rows, if there is one."""
    wins: Counter[str] = Counter()
    for row in rows:
        firsts = [one for one in row["cells"] if one and not one["capped"] and one["episodes"] == row["best"]]
        if len(firsts) == 1:
            wins[styles[firsts[0]["method"], firsts[0]["planner"]]["label"]] += 1
    return next(({"name": name, "wins": n, "of": len(rows)} for name, n in wins.items() if 2 * n > len(rows)), None)


def _within_reach(part: "Sweep", column: str) -> float:
    """The least of 0.1, 0.2, 0.5, 1, 2, ... that some method's median run ends within."""
    last = part.table.filter(pl.col("episodes") == pl.col("episodes").max()).group_by("method", "planner")
    ends = last.agg(pl.col(column).quantile(0.5, "higher"))[column].drop_nulls().to_list()
    end = max(0.1, min(ends, default=0.1))
    return next(level for k in (1, 2, 5, 10) if (level := k * 10.0 ** math.floor(math.log10(end))) >= end)
