"""What a claim is, and the statistics and curves that verdicts share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from scoutrl.experiments.cells import Cell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAPERS = ZHANG, JIN, LATER = "Zhang, Ma and Singla 2020", "Jin et al. 2020", "Later methods"


class Finding(NamedTuple):
    measurement: str
    shown: bool
    caveat: str = ""  # a tuned constant, or what cannot be seen at this size


class Claim(NamedTuple):
    """`cells(quick)` lists the experiment. `judge(table, axes)` draws its rows and applies `criterion` to them."""

    name: str  # on the command line, and of the figure's file
    paper: str
    statement: str
    criterion: str  # the setting, and what counts as shown
    cells: Callable[[bool], Sequence[Cell]]
    judge: Callable[[pl.DataFrame, "Axes"], Finding]


def means(table: pl.DataFrame, x: str, y: str) -> pl.DataFrame:
    """Columns `x`, the mean of `y`, and its standard `error`, in the order of `x`."""
    error = (pl.col(y).std() / pl.len().sqrt()).fill_null(0).alias("error")
    return table.group_by(x).agg(pl.col(y).mean(), error).sort(x)


def curve(axes: "Axes", table: pl.DataFrame, x: str, y: str, label: str | None = None, **style: Any) -> pl.DataFrame:
    """Draw the mean of `y` against `x` with two standard errors either side, and return the `means`."""
    points = means(table, x, y)
    style.setdefault("marker", ".")
    (line,) = axes.plot(points[x], points[y], label=label, **style)
    low, high = points[y] - 2 * points["error"], points[y] + 2 * points["error"]
    axes.fill_between(points[x], low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    return points


def exponent(x: Any, y: Any) -> float:
    """The b of the least-squares fit y = a x^b, over the points with y > 0; NaN if there are fewer than two."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    return float(np.polyfit(np.log(x[y > 0]), np.log(y[y > 0]), 1)[0]) if (y > 0).sum() > 1 else np.nan
