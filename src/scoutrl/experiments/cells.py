"""Experiments as cells: a function and its settings give rows, which are stored under a digest of both."""

import json
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scoutrl.api.exploring import unattended
from scoutrl.core.errors import ScoutError
from scoutrl.core.executors import Workers, open_workers
from scoutrl.core.progress import Bar
from scoutrl.experiments.fingerprint import fingerprint, versions
from scoutrl.io.atomic import AnyPath, replacing

if TYPE_CHECKING:
    import polars as pl

Rows = list[dict[str, Any]]


class Cell(NamedTuple):
    """`function(**settings)` returns a dict or several, of numbers, strings, lists or arrays.

    `labels` head the cell's rows in the table and are no part of its key. By default they are the plain settings.
    `along` names a setting that is a list, such as budgets, whose entries do not affect one another's rows. Each row
    gives its entry under that name, and the function is asked only for the entries that are not stored.
    """

    function: Callable[..., Any]
    settings: Mapping[str, Any]
    labels: Mapping[str, Any] | None = None
    along: str | None = None

    @property
    def heading(self) -> dict[str, Any]:
        if self.labels is not None:
            return dict(self.labels)
        return {name: value for name, value in self.settings.items() if isinstance(value, str | int | float)}

    def remainder(self, stored: Rows | None) -> "Cell | None":
        """What is left to compute."""
        if stored is None or self.along is None:
            return self if stored is None else None
        done = {row[self.along] for row in stored}
        missing = [entry for entry in self.settings[self.along] if entry not in done]
        return self._replace(settings={**self.settings, self.along: missing}) if missing else None

    def select(self, stored: Rows | None) -> Rows:
        """The rows that were asked for."""
        if self.along is None:
            return stored or []
        return [row for entry in self.settings[self.along] for row in stored or () if row[self.along] == entry]


class Failure(NamedTuple):
    labels: dict[str, Any]
    error: str
    traceback: str = ""

    def __str__(self) -> str:
        return f"{', '.join(f'{name}={value}' for name, value in self.labels.items()) or 'a cell'}: {self.error}"


_CRASH = Failure({}, "its process crashed, or was killed for lack of memory")


@dataclass(repr=False)
class Results:
    cells: Sequence[Cell]
    rows: list[Rows]  # per cell, in the order given
    failures: list[Failure]
    reused: int  # cells that came from the store

    @cached_property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        rows = [cell.heading | row for cell, rows in zip(self.cells, self.rows, strict=True) for row in rows]
        return pl.DataFrame(rows, infer_schema_length=None)

    def check(self) -> "Results":
        """These results, or an error if any cell failed."""
        if self.failures:
            first = self.failures[0]
            error = ScoutError(f"{len(self.failures)} of {len(self.cells)} cells failed, first {first}")
            error.add_note(first.traceback)
            raise error
        return self


def run_cells(
    cells: Iterable[Cell],
    *,
    store: AnyPath | None = None,
    workers: int = 1,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Compute the cells that the folder `store` lacks, and store each as it ends.

    `progress(done, total)` takes the place of the bar on a terminal.
    """
    cells = list(cells)
    files = [] if store is None else [Path(store, f"{key}.json").expanduser() for key in _keys(cells)]
    stored = [_read(file) for file in files] or [None] * len(cells)
    missing = {i: rest for i, cell in enumerate(cells) if (rest := cell.remainder(stored[i]))}
    reused, failures = len(cells) - len(missing), {}
    if store is not None:
        Path(store).expanduser().mkdir(parents=True, exist_ok=True)
    with closing(Bar()) as bar, closing(_run_all(missing, workers, scheduler)) as outcomes:
        report = progress or (lambda done, total: bar.show(f"{done:,} of {total:,} cells", done / max(total, 1)))
        report(reused, len(cells))
        for done, (i, outcome) in enumerate(outcomes, start=reused + 1):
            if isinstance(outcome, Failure):
                failures[i] = outcome._replace(labels=cells[i].heading)
            else:
                stored[i] = (stored[i] or []) + json.loads(outcome)
                if files:
                    with replacing(files[i]) as file:
                        file.write(json.dumps(stored[i]).encode())
            report(done, len(cells))
    return Results(cells, list(map(Cell.select, cells, stored)), [failures[i] for i in sorted(failures)], reused)


def _keys(cells: Sequence[Cell]) -> Iterator[str]:
    """A setting that many cells share, such as a model, is read once."""
    distinct = {id(value): value for cell in cells for value in (cell.function, *cell.settings.values())}
    digests = {place: fingerprint(value) for place, value in distinct.items()}
    for cell in cells:
        settings = sorted((name, digests[id(value)]) for name, value in cell.settings.items() if name != cell.along)
        yield fingerprint((versions(), digests[id(cell.function)], cell.along, settings))[:32]


def _read(file: Path) -> Rows | None:
    try:
        return list(json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError):  # a damaged cell is computed again
        return None


def _run_all(cells: dict[int, Cell], workers: int, scheduler: Any) -> Generator[tuple[int, str | Failure], None, None]:
    """A crash takes other cells with it. They all run again one at a time, which shows the one to blame."""
    waiting = deque(cells)
    suspects: deque[int] = deque()
    while waiting or suspects:
        alone, running = bool(suspects), dict[Future[Any], int]()
        queue = suspects if alone else waiting
        with open_workers(workers, scheduler) as executor:
            try:
                while queue or running:
                    room = 2 * executor.size if executor.remote and not alone else 1
                    while queue and len(running) < room:
                        running[_submit(executor, cells[queue[0]])] = queue[0]
                        queue.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        outcome = _outcome(future)
                        if outcome is _CRASH and not alone:
                            suspects.append(running.pop(future))
                        else:
                            yield running.pop(future), outcome
            except BrokenExecutor:
                if alone and running:
                    yield running.popitem()[1], _CRASH
                suspects += running.values()


def _submit(executor: Workers, cell: Cell) -> Future[Any]:
    return executor.submit(_compute, cell.function, cell.settings, versions(), not executor.remote)


def _outcome(future: Future[Any]) -> str | Failure:
    try:
        return future.result()
    except BrokenExecutor:
        raise
    except Exception as error:
        if future.cancelled():
            raise ScoutError("the Dask scheduler was lost, or cancelled a cell") from error
        return _CRASH if type(error).__name__ == "KilledWorker" else _failure(error)


def _compute(function: Any, settings: Mapping[str, Any], client: dict[str, str], shared: bool) -> str | Failure:
    """The rows as JSON. Settings that are `shared` with other cells are copied, as they are for a worker."""
    try:
        if other := [f"{name} {own}, not {client[name]}" for name, own in versions().items() if own != client[name]]:
            raise ScoutError(f"a worker has {'; '.join(other)}: install the same versions everywhere")
        with unattended():
            rows = function(**(deepcopy(dict(settings)) if shared else settings))
            return json.dumps([dict(row) for row in ([rows] if isinstance(rows, Mapping) else rows)], default=_plain)
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as compiled code hands on Ctrl-C
            raise KeyboardInterrupt from None
        return _failure(error)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise ScoutError(f"a cell's rows hold numbers, strings, lists and arrays, not {type(value).__name__}")
    return value.tolist()


def _failure(error: Exception) -> Failure:
    cause = str(error) if isinstance(error, ScoutError) else f"{type(error).__name__}: {error}"
    return Failure({}, cause, "".join(traceback.format_exception(error)))
