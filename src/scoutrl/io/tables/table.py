"""The one reader of users' tables. Every row is kept and can be named, except blank ones and a title."""

import csv
import gzip
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import length_hint
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.io.tables.names import USUAL, plain

_TITLE_LINES = 50  # the header is looked for among this many
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, UnicodeError, EOFError, csv.Error)
_NOT_TABLES = {".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npz", ".npy", ".h5", ".hdf5", ".zip"}


@dataclass
class Table:
    title: str  # what messages call it
    names: list[str]
    load: Callable[[int], pl.Series]  # the column at a position
    height: int
    lines: Ints | None = None  # each row's line in a CSV file, whose cells are all text
    is_text: bool = False  # from a file that a person may have edited
    decimal_comma: bool = False  # whether a label such as 1,5 is a number
    notes: list[str] = field(default_factory=list)  # how it was read
    assumptions: list[str] = field(default_factory=list)  # what that reading takes for granted

    def __getitem__(self, name: str) -> pl.Series:
        with _reading(self.title):
            column = self.load(self.names.index(name)).alias(name)
        if isinstance(column.dtype, pl.Categorical | pl.Enum):
            return column.cast(pl.String)
        return column.cast(pl.Float64) if column.dtype.is_decimal() else column

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its case, spaces and underscores."""
        found = [n for n in self.names if n == name] or [n for n in self.names if plain(n) == plain(name)]
        if len(found) > 1:
            raise ScoutError(f"{self.title} has {len(found)} columns named {name!r}: rename all but one")
        return found[0] if found else None

    def named(self, names: Any) -> list[str]:
        """The columns that the user named, one or several."""
        names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        if absent := [name for name in names if self.find(str(name)) is None]:
            raise ScoutError(f"{self.title} has no column {absent[0]!r}; {self.listing()}")
        return [self.find(str(name)) or "" for name in names]

    def listing(self) -> str:
        return "its columns are " + ", ".join(map(repr, self.names[:30])) + (", ..." if len(self.names) > 30 else "")

    def place(self, row: Any) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def refuse(self, wrong: Flags | Ints, column: str, fault: str) -> None:
        """Raise if there is a wrong row, given as flags or as positions, and show the first one's cell."""
        rows = np.flatnonzero(wrong) if wrong.dtype == bool else wrong
        if len(rows):
            value = self[column][int(rows.min())]
            shown = "is empty" if value is None else f"holds {value!r:.60}"
            others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            raise ScoutError(f"{self.title}, {self.place(rows.min())}{others}: {column!r} {shown}, {fault}")


def read_table(source: Any, expected: Iterable[str] = ()) -> Table:
    """A CSV, Parquet, Arrow or JSON file, a pandas or Polars frame, or a dict of columns.

    A CSV file's header is the line with the most `expected` or usual column names.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, str | PathLike):
        with _reading(str(source)):
            table = _from_file(Path(source).expanduser(), str(source), expected)
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        table = _from_polars(source.lazy().collect().lazy(), "the table")
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        frame = source.reset_index(allow_duplicates=True) if any(source.index.names) else source
        table = Table("the table", list(map(str, frame.columns)), lambda i: _from_pandas(frame.iloc[:, i]), len(frame))
    elif isinstance(source, Mapping) and len(heights := set(map(length_hint, source.values()))) == 1:
        columns = list(source.values())
        table = Table("the table", list(map(str, source)), lambda i: as_series(columns[i]), heights.pop())
    else:
        raise ScoutError(f"expected a path, a frame or a dict of equally long columns, not {source!r:.60}")
    if not table.height:
        raise ScoutError(f"{table.title} has no rows")
    return table


@contextmanager
def _reading(title: str) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or str(error).strip().splitlines()[0]
        advice = ": save it as UTF-8" if "utf" in cause.lower() else ""
        if " at character " in cause:
            advice = ": JSON allows no NaN, comment or trailing comma, and JSON Lines has one object to a line"
        raise ScoutError(f"{title} cannot be read: {cause[:200]}{advice}") from error


def _from_file(path: Path, title: str, expected: Iterable[str]) -> Table:
    path = path.resolve(strict=True)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir():
        parts = sorted(p for p in path.rglob("*.parquet") if p.is_file())
        if not parts:
            raise ScoutError(f"{title} is a folder with no Parquet files, and no stored run")
        return _from_polars(pl.scan_parquet(parts, glob=False, hive_partitioning=True), title)
    if suffix in _NOT_TABLES:
        raise ScoutError(f"{title} cannot be read as a table: save it as CSV, Parquet or JSON Lines")
    if not path.stat().st_size:
        raise ScoutError(f"{title} is empty")
    if suffix in (".parquet", ".pq"):
        return _from_polars(pl.scan_parquet(path, glob=False, hive_partitioning=False), title)
    require_memory(10.0 * path.stat().st_size, f"reading {title}", "save the columns that you need as Parquet")
    readers: dict[str, Callable[..., pl.DataFrame]] = {
        ".json": lambda file: pl.read_json(file, infer_schema_length=None),
        ".jsonl": lambda file: pl.read_ndjson(file, infer_schema_length=None),
        ".ndjson": lambda file: pl.read_ndjson(file, infer_schema_length=None),
        ".arrow": pl.read_ipc,
        ".feather": pl.read_ipc,
    }
    if suffix not in readers:
        return _from_csv(path, title, expected)
    with path.open("rb") as file:
        return replace(_from_polars(readers[suffix](file).lazy(), title), is_text="json" in suffix)


def _from_polars(frame: pl.LazyFrame, title: str) -> Table:
    names, height = frame.collect_schema().names(), frame.select(pl.len()).collect().item()
    require_memory(100.0 * height, f"reading {height:,} rows", "read a part of them")
    return Table(title, names, lambda i: frame.select(pl.nth(i)).collect().to_series(), height)


def _from_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return pl.Series(column.to_numpy())
    return as_series(column.astype(object).where(column.notna(), None).tolist())


def as_series(values: Any) -> pl.Series:
    """Values of one plain type get that type. Tuples and mixtures stay Python objects."""
    if isinstance(values, pl.Series) or (isinstance(values, np.ndarray) and values.dtype.kind != "O"):
        return pl.Series(values)
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or (len(kinds) == 1 and (kinds <= {str, bool} or hasattr(kinds.pop(), "isoformat"))):
        return pl.Series(values, strict=False)
    return pl.Series(values, dtype=pl.Object)


def _from_csv(path: Path, title: str, expected: Iterable[str]) -> Table:
    """Every cell as text. The header, and with it the separator, is whatever gives the most known column names."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        top = list(islice(file, _TITLE_LINES))
        line_end = "\r" if getattr(file, "newlines", None) == "\r" else "\n"
    weights = {plain(name): min(len(name), 2) for names in USUAL.values() for name in names}  # a letter may be a label
    weights |= {plain(name): 10 if len(name) > 1 else 2 for name in expected}

    def likeness(names: list[str]) -> tuple[int, bool]:
        return sum(weights.get(name, 0) for name in set(map(plain, names))), sum(map(bool, names)) > 1

    headers = [
        (at, separator, [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))])
        for at, line in enumerate(top, 1)
        for separator in ",;\t|"
    ]
    at, separator, names = max(headers, key=lambda header: likeness(header[2]))
    while names and not names[-1]:
        names.pop()

    schema = {str(i): pl.String for i in range(len(names) + 2)}  # the spare columns show a line that is too long
    cells = pl.scan_csv(
        path,
        has_header=False,
        skip_lines=at,
        separator=separator,
        eol_char=line_end,
        schema=schema,
        missing_columns="insert",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        glob=False,
    )
    cells = cells.select(pl.when(pl.all().str.contains(r"\S")).then(pl.all()).name.keep())
    rows = cells.with_row_index("line", at + 1).filter(pl.any_horizontal(pl.exclude("line").is_not_null())).collect()
    if len(long := rows.filter(pl.any_horizontal(pl.nth(-2, -1).is_not_null()))):
        raise ScoutError(
            f"{title}, line {long['line'][0]}: it has more cells than the header has names; "
            f"put quotes around a value that holds {separator!r}"
        )
    notes = [f"The header is on line {at}: what stands above it was taken as a title."] * (at > 1)
    return Table(
        title, names, lambda i: rows[str(i)], rows.height, rows["line"].to_numpy(), True, separator == ";", notes
    )
