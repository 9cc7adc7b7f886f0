"""Whatever a path holds: a stored run or solution, logs, or a model."""

from inspect import signature
from itertools import chain
from pathlib import Path
from typing import Any

from scoutrl.core.errors import ScoutError
from scoutrl.io.store import load, stored_kind


def open_source(path: Path, *, kind: str | None = None, **options: Any) -> tuple[Any, list[str]]:
    """A `Dataset`, `Solution` or `MDP`, and the notes on reading a model. `options` go to its reader."""
    if not path.expanduser().exists():
        raise ScoutError(f"there is no file {path}")
    if stored_kind(path) or _is_cut_short(path.expanduser()):
        if options:
            raise ScoutError(f"{path} was saved by scoutrl and is read as it is: leave out {next(iter(options))}=")
        return load(path), []

    from scoutrl.io.logs.minari import is_minari
    from scoutrl.io.logs.reading import read_logs
    from scoutrl.io.models import is_npz, read_noted_model
    from scoutrl.io.tables.names import USUAL
    from scoutrl.io.tables.table import read_table

    source: Any = path
    if is_npz(path):
        kind = "model"
    elif not is_minari(path):
        named = [[names] if isinstance(names, str) else names for role, names in options.items() if role in USUAL]
        source = read_table(path, chain.from_iterable(filter(None, named)))
        has = {role: options.get(role, any(map(source.find, names))) for role, names in USUAL.items()}
        if kind is None and has["probability"] and has["next_state"] and not (has["episode"] or has["user"]):
            try:
                return read_noted_model(source, **options)
            except ScoutError as error:
                raise ScoutError(f"{error} (it was read as a model; kind='logs' reads it as logs)") from error
    if kind == "model":
        return read_noted_model(source, **options)
    if stray := set(options) - set(signature(read_logs).parameters):
        raise ScoutError(f"{path} was read as logs, to which {stray.pop()}= does not apply; see kind=")
    return read_logs(source, **options), []


def _is_cut_short(path: Path) -> bool:
    """A Parquet file begins and ends with the same four bytes."""
    if not path.is_file() or path.stat().st_size < 4:
        return False
    with path.open("rb") as file:
        begins = file.read(4)
        file.seek(-4, 2)
        return begins == b"PAR1" != file.read()
