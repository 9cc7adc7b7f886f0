"""From templates and figures to one self-contained page. Jinja escapes every value, so labels stay text."""

import base64
import io
import math
import warnings
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2

from scoutrl import __version__
from scoutrl.io.atomic import AnyPath, replacing
from scoutrl.report.text import cell, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LABEL = 120


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def write_page(path: AnyPath, template: str, **values: Any) -> None:
    from scoutrl.io.store import protect_dataset

    protect_dataset(path)
    page = render(template, **values).encode()
    with replacing(path) as file:
        file.write(page)


def label(value: object, longest: int = _LONGEST_LABEL) -> str:
    """A long label loses its middle."""
    text = printable(tuple(value) if isinstance(value, list) else value)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-(longest // 2) + 1 :]}"


def fixed(value: float | None, decimals: int, way: str = "nearest") -> str:
    """With so many decimals, so that a column lines up. A bound is rounded "up" or "down"."""
    if value is None or not math.isfinite(value) or not 0 <= decimals <= 8 or abs(value) > 1e12:
        return cell(value, {"up": "value_high", "down": "value_low"}.get(way, ""))
    rounding = {"up": ROUND_CEILING, "down": ROUND_FLOOR, "nearest": ROUND_HALF_EVEN}[way]
    return f"{Decimal(repr(value)).quantize(Decimal(10) ** -decimals, rounding):z,f}"


def new_chart() -> "Axes":
    """Sized so that its text can be read on a phone."""
    from matplotlib.figure import Figure

    ax = Figure(figsize=(3.9, 2.9), layout="constrained").add_subplot()
    ax.grid(color="0.5", alpha=0.2, lw=0.6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def chart_uri(ax: Any) -> str:
    """The browser sets the text, in fonts that have letters which Matplotlib's lack."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "scoutrl"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        ax.figure.savefig(image := io.BytesIO(), format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return data_uri("image/svg+xml", image.getvalue())


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("scoutrl.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"cell": cell, "fixed": fixed, "label": label, "text": printable}
    templates.globals["version"] = __version__
    return templates
