"""The one reader of users' tables. Every row is kept and can be named, except blank ones and a title."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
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
_NOT_TABLES = {".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npz", ".npy", ".h5", ".hdf5", ".zip"}


@dataclass
class Table:
    title: str  # what messages call it
    names: list[str]
    load: Callable[[int], pl.Series]  # the column at a position
    height: int
    lines: Ints | None = None  # each row's line in a CSV file, whose cells are all text
    decimal_comma: bool = False  # whether a label such as 1,5 is a number
    notes: list[str] = field(default_factory=list)  # how it was read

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
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().splitlines()[0]
        advice = ": save it as UTF-8" if "utf" in cause.lower() else ""
        raise ScoutError(f"{title} cannot be read: {cause[:200]}{advice}") from error


def _from_file(path: Path, title: str, expected: Iterable[str]) -> Table:
    path = path.resolve(strict=True)
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    if path.is_dir():
        parts = sorted(p for p in path.rglob("*.parquet") if p.is_file())
        if not parts:
            raise ScoutError(f"{title} is a folder with no Parquet files, and no stored run")
        return _from_polars(
            pl.scan_parquet(path if any("=" in p.parent.name for p in parts) else parts, glob=False), title
        )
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
        return _from_polars(readers[suffix](file).lazy(), title)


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
    separator, line_end, width = _dialect(path, title)
    schema = {str(i): pl.String for i in range(width + 2)}  # the spare columns show a line that is too long
    cells = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        eol_char=line_end,
        schema=schema,
        missing_columns="insert",
        truncate_ragged_lines=True,
        glob=False,
    )
    filled = pl.col(list(schema)).str.strip_chars() != ""
    frame = cells.select(pl.when(filled).then(pl.col(list(schema))).name.keep()).with_row_index("line", 1)
    rows = frame.filter(pl.any_horizontal(filled)).collect()
    if rows.is_empty():
        raise ScoutError(f"{title} is empty")

    known = {plain(name) for names in (expected, *USUAL.values()) for name in names}
    top = [[re.sub(r'^\s*"?|"?\s*$', "", cell or "") for cell in row[1:]] for row in rows.head(_TITLE_LINES).rows()]
    at = max(range(len(top)), key=lambda i: len({plain(cell) for cell in top[i]} & known))
    names = top[at][: max(i for i, name in enumerate(top[at]) if name or not i) + 1]
    body = rows.slice(at + 1)
    table = Table(title, names, lambda i: body[str(i)], body.height, body["line"].to_numpy(), separator == ";")
    if len(
        long := body.filter(pl.any_horizontal(False, *(pl.col(c).is_not_null() for c in list(schema)[len(names) :])))
    ):
        raise ScoutError(
            f"{title}, line {long['line'][0]}: it has more cells than the header has names; "
            f"put quotes around a value that holds {separator!r}"
        )
    if at:
        table.notes.append(f"The header is on line {rows['line'][at]}: what stands above it was taken as a title.")
    return table


def _dialect(path: Path, title: str) -> tuple[str, str, int]:
    """The separator, the line end and the width. DuckDB only sniffs: its reader can skip lines without a word."""
    import duckdb

    query = """SELECT Delimiter, NewLineDelimiter, len(Columns) FROM sniff_csv(?, quote = '"', escape = '"',
        comment = '', all_varchar = true, ignore_errors = true, strict_mode = false, sample_size = 500)"""
    try:
        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
            separator, line_end, width = connection.execute(query, [glob.escape(str(path))]).fetchall()[0]
    except (duckdb.Error, UnicodeError) as error:
        raise ScoutError(f"{title} cannot be read as CSV: it needs a header, separated cells and UTF-8 text") from error
    return separator, "\r" if line_end == r"\r" else "\n", width
