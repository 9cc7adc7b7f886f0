"""Cells as numbers, flags and times. What cannot be read, or can be read in two ways, is refused by its place."""

import numpy as np
import polars as pl

from scoutrl.core.arrays import Array, Flags, Floats
from scoutrl.core.errors import ScoutError
from scoutrl.io.tables.table import Table

BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none"]  # in a column of numbers
FLAGS = {"true": 1, "t": 1, "yes": 1, "y": 1, "false": 0, "f": 0, "no": 0, "n": 0}
_TIMES = ["%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M%#z", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d"]


def trimmed(text: pl.Series) -> pl.Series:
    """Without the spaces around a cell, or the quotes that a space after the separator leaves in it."""
    return text.str.strip_chars().str.replace(r'^"(.*)"$', "$1")


def with_points(text: pl.Series) -> pl.Series:
    """Written as -1234.5, if the column shows which of point and comma marks its fractions. 1,234 alone does not."""
    text = text.str.replace("\u2212", "-", literal=True).str.replace_all(r"[\u00a0\u202f](\d{3})", "$1")
    grouped = {mark: text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([^{mark}\d]\d+)?$") for mark in ".,"}
    fractions = [mark for mark in ".," if (text.str.contains(mark, literal=True) & ~grouped[mark]).any()]
    if len(fractions) != 1:
        return text
    thousands = "," if fractions == ["."] else "."
    return text.str.replace_all(thousands, "", literal=True).str.replace(",", ".", literal=True)


def numbers(table: Table, name: str, column: pl.Series | None = None) -> Floats:
    """NaN where a cell is empty. True and false count as 1 and 0."""
    column = table[name] if column is None else column
    if column.dtype == pl.Object:
        column = pl.Series([None if value is None else str(value) for value in column], dtype=pl.String)
    if column.dtype == pl.String:
        values = column.cast(pl.Float64, strict=False)
        if values.null_count() > column.null_count():
            text = with_points(trimmed(column).str.to_lowercase())
            values = text.cast(pl.Float64, strict=False).fill_null(text.replace_strict(FLAGS, default=None))
            wrong = (values.is_null() & ~text.is_in(BLANKS)).fill_null(False).to_numpy()
            table.refuse(wrong, name, "which is no plain number: write it like -1234.5")
        column = values
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise ScoutError(f"{table.title}: {name!r} holds {column.dtype.base_type()} values, where numbers are expected")
    return column.cast(pl.Float64).to_numpy()


def finite(table: Table, name: str) -> Floats:
    values = numbers(table, name)
    table.refuse(~np.isfinite(values), name, "where a finite number is expected")
    return values


def whole(table: Table, name: str, advice: str = "") -> Array:
    if (column := table[name]).dtype.is_integer() and not column.has_nulls():
        return column.cast(pl.Int64).to_numpy()
    values = numbers(table, name, column)
    table.refuse(
        ~(np.abs(values) < 2**53) | (values != np.floor(values)), name, f"where a whole number is expected{advice}"
    )
    return values.astype(np.int64)


def steps(table: Table, name: str, horizon: int) -> Array:
    """Steps from 0. They are taken to count from 1 only if they run from 1 to the horizon."""
    step = whole(table, name)
    if step.min() == 1 and step.max() == horizon:
        table.notes.append(f"{name!r} runs from 1 to the horizon: its 1 is step 0.")
        return step - 1
    table.refuse((step < 0) | (step >= horizon), name, f"where steps run from 0 to {horizon - 1}")
    return step


def flags(table: Table, name: str, may_be_empty: Flags | bool = False) -> Flags:
    if (column := table[name]).dtype == pl.Boolean and not column.has_nulls():
        return column.to_numpy()
    values = numbers(table, name, column)
    wrong = (values != 0) & (values != 1) & ~(np.isnan(values) & may_be_empty)
    table.refuse(wrong, name, "where true or false (1 or 0) is expected")
    return np.asarray(values == 1)


def is_dated(column: pl.Series) -> bool:
    is_written = column.dtype == pl.String and column.head(1000).str.contains(r"\d[-/: ]\w|\.\d+\.").any()
    return bool(is_written or column.dtype.is_temporal())


def times(table: Table, name: str) -> Array:
    """Numbers in the order of the times. Written dates must have the year first."""
    column = table[name]
    if column.dtype == pl.String and is_dated(column):
        text = trimmed(column).str.replace(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T ]?", "$1-$2-$3 ").str.strip_chars()
        text = text.str.replace(r" ?(Z|UTC)$", "+00:00").set(~text.str.contains(r"^\d{4}-"), None)
        read = [text.str.to_datetime(form, time_unit="ns", time_zone="UTC", strict=False) for form in _TIMES]
        column = pl.select(pl.coalesce(read)).to_series()
    if column.dtype.is_temporal():
        table.refuse(column.is_null().to_numpy(), name, "where a time like 2024-01-31 14:05:00 is expected")
        return column.to_physical().to_numpy()
    if column.dtype == pl.String and not (exact := column.cast(pl.Int64, strict=False)).has_nulls():
        column = exact
    return column.to_numpy() if column.dtype.is_integer() and not column.has_nulls() else finite(table, name)
