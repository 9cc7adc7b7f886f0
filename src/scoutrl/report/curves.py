"""A sweep's learning curves, on ordinary Matplotlib axes."""

import math
from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from scoutrl.core.errors import ScoutError
from scoutrl.report.text import printable

if TYPE_CHECKING:
    from scoutrl.experiments.comparison import Sweep

COLOURS: tuple[str, ...] = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")  # Okabe and Ito's
COLOURS += ("#6A3D9A", "#777777", "#8C564B", "#9A9A1E", "#B2182B", "#12283A")
MEANINGS = {
    "true_gap": "true gap",
    "gap_bound": "certified gap",
    "gap_estimate": "estimated gap",
    "relative_gap": "gap over value range",
    "mean_gap": "mean true gap",
}
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^vP*"

Styles = dict[tuple[str, str], dict[str, str]]  # (method, planner) -> colour, marker and label


def plot_sweep(sweep: "Sweep", path: str | PathLike[str] | None, columns: Sequence[str], given: Any) -> Any:
    columns = measured(sweep, columns)
    if not columns:
        raise ScoutError("the sweep has no such gaps to plot: true gaps need a model, and bounds need certify=True")
    parts, styles = panels(sweep), line_styles(sweep)
    if given is None:
        across = len(parts) if len(parts) <= 3 else 2 if len(parts) == 4 else 3
        down = math.ceil(len(parts) / across)
        figure = _new_figure(path is None, figsize=(max(4.6, 3.4 * across), 2.7 * down + 0.6), layout="constrained")
        axes: list[Any] = [figure.add_subplot(down, across, i + 1) for i in range(len(parts))]
    elif len(axes := list(np.ravel(given))) != len(parts):
        raise ScoutError(f"there are {len(parts)} panels and {len(axes)} axes: pick one panel with env= and tasks=")
    for ax, (title, part) in zip(axes, parts.items(), strict=True):
        draw_curves(ax, part, columns, styles)
        ax.set_title(printable(title), parse_math=False, fontsize="medium")
    keys = [Line2D([], [], markersize=4, **style) for style in styles.values()]  # type: ignore[arg-type]
    if len(columns) > 1:
        keys += [
            Line2D([], [], color="0.2", ls=dash, label=MEANINGS[c])
            for c, dash in zip(columns, _DASHES * 2, strict=False)
        ]
    if given is None:
        legend = figure.legend(handles=keys, loc="outside lower center", ncols=2 * across + 1, frameon=False)
    else:
        legend = axes[0].legend(handles=keys, frameon=False, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    if path is not None:
        try:
            axes[0].figure.savefig(path, dpi=200, bbox_inches="tight")
        except ValueError as error:
            raise ScoutError(f"cannot save {path}: {error}") from error
    return axes[0] if len(axes) == 1 else np.array(axes)


def measured(sweep: "Sweep", columns: Sequence[str]) -> list[str]:
    return [column for column in columns if sweep.has(column)]


def panels(sweep: "Sweep") -> dict[str, "Sweep"]:
    several = sweep.table["tasks"].n_unique() > 1
    pairs = sweep.table.select("env", "tasks").unique(maintain_order=True).rows()
    return {f"{env}, {tasks}" if several else env: sweep.only(env=env, tasks=tasks) for env, tasks in pairs}


def line_styles(sweep: "Sweep") -> Styles:
    """A method looks the same in every panel."""
    several = sweep.table["planner"].n_unique() > 1
    pairs = sweep.table.select("method", "planner").unique(maintain_order=True).rows()
    return {
        (method, planner): {
            "color": COLOURS[i % len(COLOURS)],
            "marker": _MARKERS[i % len(_MARKERS)],
            "label": printable(f"{method}, {planner}" if several else method),
        }
        for i, (method, planner) in enumerate(pairs)
    }


def draw_curves(ax: Any, sweep: "Sweep", columns: Sequence[str], styles: Styles) -> None:
    """Means over seeds in their 95% bands. The gap's axis is logarithmic down to a thousandth of its top, then 0."""
    top = 0.0
    for column, dash in zip(columns, _DASHES * 2, strict=False):
        for line, curve in sweep.curves(column).group_by("method", "planner", maintain_order=True):
            style, x = styles[line], curve["episodes"].to_numpy()
            filling = style["color"] if column == columns[0] else "white"
            ax.plot(x, curve["mean"].to_numpy(), ls=dash, lw=1.5, ms=3.5, mfc=filling, mew=0.8, clip_on=False, **style)
            ax.fill_between(
                x, curve["low"].to_numpy(), curve["high"].to_numpy(), color=style["color"], alpha=0.15, lw=0
            )
            top = max(top, curve["high"].to_numpy().max())
    top = top if top > 1e-9 else 1.0
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=10.0 ** math.floor(math.log10(top) - 2.5), linscale=0.4)
    ax.set_ylim(0, 1.3 * top)
    plain_ticks(ax)
    if len(budgets := sweep.table["episodes"].unique().sort()) and budgets[-1] < 20 * budgets[0]:
        ax.set_xticks([budgets[0], budgets[len(budgets) // 2], budgets[-1]])
    what = MEANINGS[columns[0]] if len(columns) == 1 else "gap"
    ax.set(xlabel="episodes", ylabel=what if "mean_gap" in columns else f"{what}, worst task")
    ax.grid(color="0.5", alpha=0.2, lw=0.6)
    ax.spines[["top", "right"]].set_visible(False)


def plain_ticks(ax: Any) -> None:
    """0.01, 100 and 10k in place of powers of ten."""
    large = EngFormatter(sep="")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda value, _: large(value) if value >= 1e3 else f"{value:g}")
        axis.set_minor_formatter(NullFormatter())


def _new_figure(shown: bool, **options: Any) -> Figure:
    """Through pyplot if a window or a notebook is to show it."""
    if not shown:
        return Figure(**options)
    from matplotlib import pyplot

    return pyplot.figure(**options)
