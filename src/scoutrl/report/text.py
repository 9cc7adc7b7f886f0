"""Results as plain text. Users' labels stay text: no markup is read, and control characters are escaped."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

if TYPE_CHECKING:
    from scoutrl.core.solution import Solution

_OUTWARDS = {"value_low": ROUND_FLOOR, "value_high": ROUND_CEILING, "gap_bound": ROUND_CEILING}


def printable(text: object) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def cell(value: Any, column: str = "") -> str:
    """A table entry. Floats keep four digits, and the columns of a bound round outwards."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float) and math.isfinite(value):
        context = Context(max(4, len(f"{abs(value):.0f}")), _OUTWARDS.get(column, ROUND_HALF_EVEN))
        value = float(context.create_decimal(repr(float(value)))) + 0.0
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    if isinstance(value, Decimal):
        return f"{value + 0:,f}"
    return f"{value:,}" if type(value) is int else printable(value)


def table_text(columns: Mapping[str, Sequence[Any]], most_rows: int | None = None) -> str:
    """Text left and numbers right. Past `most_rows`, the middle is left out."""
    n_rows = len(next(iter(columns.values())))
    shown = list(range(n_rows))
    if most_rows is not None and n_rows > most_rows:
        shown[most_rows // 2 : -(most_rows // 2)] = [-1]
    padded = []
    for name, values in columns.items():
        cells = [printable(name)] + ["..." if i < 0 else cell(values[i], name) for i in shown]
        size, is_text = max(map(cell_len, cells)), any(isinstance(values[i], str) for i in shown)
        padded.append([c + " " * (size - cell_len(c)) if is_text else " " * (size - cell_len(c)) + c for c in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def paragraph(heading: str, items: Iterable[str]) -> str:
    """A heading over a list, or nothing if the list is empty."""
    lines = [textwrap.fill(printable(item), 100, initial_indent="  - ", subsequent_indent="    ") for item in items]
    return "\n".join([heading, *lines]) if lines else ""


def _unit(size: float) -> Decimal:
    """The last decimal to show for a task whose values have this size: four digits, or four decimals up to 1."""
    if size == 0 or 0.01 <= size <= 1 or not math.isfinite(size):
        return Decimal("0.0001")
    return Decimal(10) ** min(0, max(-12, math.floor(math.log10(size)) - 3))


def _rounded(value: float, unit: Decimal, column: str) -> Decimal | float:
    if not abs(value) < 1e15:
        return value
    return Decimal(repr(value)).quantize(unit, _OUTWARDS.get(column, ROUND_HALF_EVEN))


def solution_text(solution: "Solution", most_rows: int | None = 40, extra: Mapping[str, Any] | None = None) -> str:
    """The table, then what it assumes. `extra` adds columns."""
    numbers = {"value": solution.value, **solution.bounds._asdict(), **(extra or {})}
    units = [_unit(max(map(abs, row))) for row in zip(solution.value, *solution.bounds[:2], strict=True)]
    columns: dict[str, Sequence[Any]] = {"task": solution.names}
    for name, values in numbers.items():
        if not all(map(math.isnan, values)):
            columns[name] = [_rounded(value, unit, name) for value, unit in zip(values.tolist(), units, strict=True)]
    promise = f"The bounds hold together with probability at least {1 - solution.delta:.10g}, assuming:"
    parts = [
        table_text(columns, most_rows),
        paragraph(promise, solution.assumptions if "gap_bound" in columns else ()),
        paragraph("Bounds are withheld:", solution.withheld),
        paragraph("Notes:", solution.notes),
    ]
    return "\n\n".join(filter(None, parts))
