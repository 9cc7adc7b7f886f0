"""Columns of labels as dense indices. Labels are sorted, so the order of the rows does not matter."""

import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from scoutrl.core.arrays import Floats, Ints, as_floats
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import as_label
from scoutrl.io.tables import cells
from scoutrl.io.tables.table import Table

EMPTY = -1
MOST_LABELS = 2_000_000
_NUMBER = r"^[+-]?((0|[1-9]\d{0,17})|(0|[1-9]\d{0,14})?\.\d+([eE][+-]?\d+)?|\d[eE][+-]\d+)$"  # 007 is a name
_ONE_NUMBER = "{!r} and {!r} in {!r} were read as one number: exact_labels=True keeps them apart."

Coded = tuple[list[Ints], list[Any]]  # indices for each group of columns, and the labels that they share


def encode(table: Table, groups: Sequence[Sequence[str]], bins: Mapping[str, Any] = {}, exact: bool = False) -> Coded:
    """Each group of columns, such as the state's and the next state's, as indices into one list of labels.

    Several columns make a tuple. A row whose cells are all empty gets EMPTY. Labels that look like mistakes are
    refused, unless they are `exact`.
    """
    parts = [
        _binned(table, names, bins[names[0]]) if names[0] in bins else _labelled(table, names, exact)
        for names in zip(*groups, strict=True)
    ]
    if len(parts) == 1:
        return parts[0]
    columns = [np.concatenate(codes) for codes, _ in parts]
    empty = np.logical_and.reduce([column == EMPTY for column in columns])
    for column, names in zip(columns, zip(*groups, strict=True), strict=True):
        for name, partly in zip(names, np.split((column == EMPTY) & ~empty, len(groups)), strict=True):
            table.refuse(partly, name, "though it is a part of a label")
    codes, count = combine(columns)
    codes, count = codes - int(empty.any()), count - int(empty.any())  # empty rows sort first
    _check_count(table, groups[0], count)
    example = np.zeros(count + 1, np.int64)
    example[codes] = np.arange(len(codes))
    members = [[labels[i] for i in c[example[:count]].tolist()] for c, (_, labels) in zip(columns, parts, strict=True)]
    return np.split(codes, len(groups)), list(zip(*members, strict=True))


def combine(columns: Sequence[Ints]) -> tuple[Ints, int]:
    """One index for each distinct combination of indices, and their number."""
    codes = columns[0]
    for column in columns[1:]:
        codes, _ = distinct(pl.Series(codes.astype(np.int64) * (int(column.max()) + 2) + column))
    return codes, int(codes.max()) + 1


def distinct(column: pl.Series) -> tuple[Ints, pl.Series]:
    """Each cell's position among the column's distinct values, or EMPTY, and those values."""
    if column.dtype == pl.Object:
        seen: dict[Hashable, int] = {None: EMPTY}
        codes = np.array([seen.setdefault(as_label(value), len(seen) - 1) for value in column], np.int32)
        return codes, pl.Series(list(seen)[1:], dtype=pl.Object)
    column = column.fill_nan(None) if column.dtype.is_float() else column
    if column.null_count() == len(column):
        return np.full(len(column), EMPTY, np.int32), pl.Series([], dtype=pl.Int64)
    if column.dtype.is_integer() and column.dtype != pl.Int128:
        low, high = int(column.min()), int(column.max())  # type: ignore[arg-type]
        if high - low < max(4 * len(column), 2**16) and abs(low) < 2**62:  # a look-up table is faster than hashing
            offset = column.cast(pl.Int64).fill_null(high + 1).to_numpy()
            offset = offset - low if low else offset
            present = np.zeros(high - low + 2, bool)
            present[offset] = True
            position = np.cumsum(present, dtype=np.int32) - 1
            position[-1] = EMPTY
            is_dense = present[:-1].all() and not present[-1]
            return offset.astype(np.int32) if is_dense else position[offset], pl.Series(
                np.flatnonzero(present[:-1]) + low
            )
    values = column.unique().drop_nulls().sort()
    if column.dtype == pl.String:
        values = pl.select(pl.lit(values).sort_by(values.str.len_bytes(), maintain_order=True)).to_series()  # 9, 10
    numbered = values.to_frame("value").with_row_index("code")
    found = column.to_frame("value").join(numbered, on="value", how="left", maintain_order="left")["code"]
    return found.cast(pl.Int32).fill_null(EMPTY).to_numpy(), values


def _labelled(table: Table, names: Sequence[str], exact: bool) -> Coded:
    codes, values = [], []
    for name in names:
        column = table[name]
        if not exact and column.dtype.is_float():
            _check_discrete(table, name, column)
        found = distinct(column)
        _check_count(table, [name], len(found[1]))
        codes.append(found[0])
        is_single = column.dtype == pl.Float32  # its 0.1 is the label 0.1
        values.append((found[1].cast(pl.String).cast(pl.Float64) if is_single else found[1]).to_list())
    written = [value for column in values for value in column]
    kinds = set(map(type, written))
    if kinds == {int, str} and all(len(set(map(type, column))) == 1 for column in values):
        written = list(map(str, written))  # a word such as "end" has made one of the columns text
    is_typed = table.is_text and all(type(value) is str for value in written)
    meant = _from_text(table, names[0], written, exact) if is_typed else written
    meant = [value if type(value) in (int, str) else _plain(value) for value in meant]
    if is_typed and not exact:
        _check_discrete(table, names[0], pl.Series([v for v in meant if type(v) is float], dtype=pl.Float64))
        _check_spelling(table, names[0], meant)
    labels = _sorted(set(meant) - {None})
    if not is_typed and not exact:
        _note_lookalikes(table, names[0], labels)
    position = {label: i for i, label in enumerate(labels)} | {None: EMPTY}
    ends = np.cumsum([0, *map(len, values)])
    lookups = [np.array([*map(position.get, meant[a:b]), EMPTY], np.int32) for a, b in pairwise(ends)]
    return [lookup[code] for lookup, code in zip(lookups, codes, strict=True)], labels


def _note_lookalikes(table: Table, name: str, labels: Sequence[Any]) -> None:
    """A frame's labels are taken as they are, even those that seem to be one."""
    seen: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str) and (first := seen.setdefault(label.strip().casefold(), label)) != label:
            table.notes.append(f"{name!r} holds both {first!r} and {label!r}, which count as different labels.")
            return


def _plain(value: Any) -> Any:
    """1.0 is the label 1, and a date, an interval or the like is its text."""
    value = as_label(value)
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, float):
        return int(value) if value.is_integer() else None if value != value else value
    if value is None or isinstance(value, int | str | bytes | frozenset):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _sorted(labels: set[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=repr)


def _from_text(table: Table, name: str, written: list[str], exact: bool) -> list[Any]:
    """What a text file's cells stand for. In CSV they are numbers or flags if all of them are."""
    raw = pl.Series(written, dtype=pl.String)
    text = cells.trimmed(raw).str.normalize("NFC")
    lower = text.str.to_lowercase()
    blank = lower.is_in(cells.BLANKS[:-1])  # "none" may be an action
    if table.lines is not None and not blank.all():
        if (blank | lower.is_in(["true", "false"])).all():
            return (lower == "true").set(blank, None).to_list()
        pointed = (cells.with_points(text) if table.decimal_comma else text).set(blank, None)
        if pointed.str.contains(_NUMBER).all():
            numbers = [cell and (int(cell) if cell.lstrip("+-").isdigit() else float(cell)) for cell in pointed]
            first: dict[Any, str] = {}
            fractions = ((x, cell) for x, cell in zip(numbers, pointed, strict=True) if x and x % 1)
            twins = [(first[x], cell) for x, cell in fractions if first.setdefault(x, cell) != cell]  # 1.1 and 1.10
            if twins and not exact:
                table.notes.append(_ONE_NUMBER.format(*twins[0], name))
            if not (twins and exact):
                return numbers
    if raw.str.len_chars().n_unique() == 1 < text.str.len_chars().n_unique() + (text.n_unique() < raw.n_unique()):
        return written  # boards such as "X O" and " X ", whose spaces count
    if text.n_unique() < raw.n_unique():
        table.notes.append(f"Labels in {name!r} that differ only in the spaces around them were read as one.")
    return text.to_list()


def _check_spelling(table: Table, name: str, labels: list[Any]) -> None:
    first: dict[str, str] = {}
    for label in (label for label in labels if isinstance(label, str)):
        key = unicodedata.normalize("NFKC", label).casefold().replace("\u2019", "'")
        key = key[:-1] if key[:-1].isalpha() and key.endswith(".") else key
        if first.setdefault(key, label) != label:
            raise ScoutError(
                f"{table.title}: {name!r} holds both {first[key]!r} and {label!r}: "
                "spell them alike or, if they differ, pass exact_labels=True"
            )


def _check_discrete(table: Table, name: str, column: pl.Series) -> None:
    """Refuse fractions that hardly ever repeat, judging by a sample."""
    sample = column.gather_every(1 + len(column) // 10_000)
    if sample.filter(sample != sample.floor()).n_unique() > max(50, min(table.height, 10_000) / 4):
        raise ScoutError(
            f"{table.title}: {name!r} is continuous, so hardly any value is seen twice: "
            f"cut it with bins={{{name!r}: 5}}, leave it out, or keep it with exact_labels=True"
        )


def _check_count(table: Table, names: Sequence[str], count: int) -> None:
    if count > MOST_LABELS:
        raise ScoutError(
            f"{table.title}: {' and '.join(map(repr, names))} gives {count:,} labels, and the limit is "
            f"{MOST_LABELS:,}: leave out ids and times, or cut numbers with bins="
        )


def _binned(table: Table, names: Sequence[str], given: Any) -> Coded:
    """A bin's label is its interval. The outer two are open, so no value is clipped."""
    columns = [cells.numbers(table, name) for name in names]
    edges = _edges(names[0], columns[0], given)
    ends = [repr(edge + 0.0).removesuffix(".0") for edge in (-np.inf, *edges.tolist(), np.inf)]
    codes = [np.where(np.isnan(c), EMPTY, np.searchsorted(edges, c, side="right")).astype(np.int32) for c in columns]
    used = np.flatnonzero(sum(np.bincount(code + 1, minlength=len(ends))[1:] for code in codes))
    lookup = np.full(len(ends), EMPTY, np.int32)
    lookup[used] = np.arange(len(used))
    table.notes.append(f"{names[0]!r} was cut at {', '.join(ends[1:-1])}.")
    return [lookup[code] for code in codes], [f"[{ends[i]}, {ends[i + 1]})" for i in used]


def _edges(name: str, values: Floats, given: Any) -> Floats:
    """The given cuts, or those that make so many equally full bins, to four digits of the values' span."""
    if np.ndim(given) == 0 and len(values := values[np.isfinite(values)]):
        cuts = np.quantile(values, np.linspace(0, 1, whole_number(f"bins of {name!r}", given, 2) + 1))
        return np.unique(cuts[1:-1].round(3 - int(np.log10(cuts[-2] - cuts[1] or cuts[-1] - cuts[0] or 1) // 1)))
    edges = as_floats(f"the bins of {name!r}", given)
    if edges.ndim != 1 or not (np.diff(edges) > 0).all() or not np.isfinite(edges).any():
        raise ScoutError(f"the bins of {name!r} must be their number, or rising cuts; got {given!r}")
    return edges[np.isfinite(edges)]
