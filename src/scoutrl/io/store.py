"""Data sets and solutions on disk: one Parquet file, whose metadata holds a JSON header. docs/formats.md has both.

Kernels check no bounds, so every index that is read is checked here.
"""

import json
import zlib
from dataclasses import fields
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scoutrl.core.arrays import Array, action_dtype
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError, fraction, whole_number
from scoutrl.core.mixture import Changes, Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Bounds, Solution
from scoutrl.core.space import Space
from scoutrl.io.atomic import AnyPath, replacing
from scoutrl.io.header import decode, decode_flags, decode_space, encode, encode_flags, encode_space

FORMAT = 1
_CHECKSUM = b'"checksum":"'
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, OSError)
_STEP_COLUMNS = {"state": np.int32, "action": np.int32, "next_state": np.int32, "terminated": np.bool_}
_OWN_FIELDS = {  # those that are not among the header's plain values
    Dataset: ("space", "record", "start"),
    Solution: ("names", "policies", "value", "bounds", "tasks", "source", "certifier"),
}


def save_dataset(data: Dataset, path: AnyPath) -> None:
    record = data.record
    first = np.zeros(data.transitions, dtype=bool)
    first[record.offsets[:-1]] = True
    columns = {"first": first} | {
        name: getattr(record, name).astype(t, copy=False) for name, t in _STEP_COLUMNS.items()
    }
    columns |= {f"reward_{i}": column for i, column in enumerate(record.rewards.T)}
    start = None if data.start is None else data.start.tolist()
    _write(path, data, pl.DataFrame(columns), {"space": encode_space(data.space), "start": start})


def save_solution(solution: Solution, path: AnyPath) -> None:
    """The tasks' rewards and the data are not saved with it."""
    protect_dataset(path)
    space, kinds = solution.policy(0).space, ("actions", "probabilities", "changes")
    policies = pl.from_dicts(
        [_policy_row(policy, space) for policy in solution.policies],
        schema=dict.fromkeys(kinds, pl.Binary) | {"members": pl.Int64, "seen": pl.String, "seen_steps": pl.Int64},
    )
    numbers = pl.DataFrame({"task": solution.names, "value": solution.value, **solution.bounds._asdict()})
    _write(path, solution, numbers.hstack(policies), {"space": encode_space(space)})


def load(path: AnyPath) -> Any:
    """The `Dataset` or `Solution` that was saved there. Loading runs no code."""
    if not Path(path).expanduser().is_file():
        raise ScoutError(f"there is no file {path}")
    with Path(path).expanduser().open("rb") as file:  # a run in progress replaces the file, and this one stays whole
        try:
            metadata = pl.read_parquet_metadata(file)
        except (*_UNREADABLE, OSError) as error:
            raise ScoutError(f"{path} is not a saved data set or solution, or it is truncated") from error
        if metadata.get("scoutrl.kind") == "sweep":
            raise ScoutError(f"{path} holds a sweep: read it with Sweep.load")
        if "scoutrl.format" not in metadata:
            raise ScoutError(f"{path} was not saved by scoutrl: read a table of logs with read_logs")
        if (found := metadata["scoutrl.format"]) != str(FORMAT):
            raise ScoutError(f"{path} has format {found}, and this scoutrl reads format {FORMAT}: upgrade scoutrl")
        file.seek(0)
        content = file.read()
    try:
        place, checksum = _checksum(content)
        _require(content[place] == checksum, "its checksum does not match")
        read = {"dataset": _dataset, "solution": _solution}[metadata["scoutrl.kind"]]
        return read(json.loads(metadata["scoutrl.header"]), pl.read_parquet(content))
    except (*_UNREADABLE, *_MALFORMED) as error:
        raise ScoutError(f"{path} is damaged: {error}") from error


def load_dataset(path: AnyPath) -> Dataset:
    if not isinstance(data := load(path), Dataset):
        raise ScoutError(f"{path} holds a solution, where a data set is expected")
    return data


def stored_kind(path: AnyPath) -> str | None:
    """Either "dataset" or "solution" for a file that scoutrl saved, and None for anything else."""
    if not Path(path).expanduser().is_file():
        return None
    try:
        with Path(path).expanduser().open("rb") as file:
            return pl.read_parquet_metadata(file).get("scoutrl.kind")
    except (*_UNREADABLE, OSError):
        return None


def check_ending(path: AnyPath) -> None:
    if (ending := Path(path).suffix.lower()) in (".csv", ".xlsx", ".html"):
        raise ScoutError(f"{path} would hold Parquet, not {ending}: end it in .parquet. Only exported policies are CSV")


def protect_dataset(path: AnyPath) -> None:
    """Episodes are dear, so no other kind of file replaces them."""
    if stored_kind(path) == "dataset":
        raise ScoutError(f"{path} holds a data set, which would be lost: choose another name")


def _write(path: AnyPath, saved: Dataset | Solution, frame: pl.DataFrame, header: dict[str, Any]) -> None:
    check_ending(path)
    kind = Dataset if isinstance(saved, Dataset) else Solution
    plain = {f.name: encode(getattr(saved, f.name)) for f in fields(kind) if f.name not in _OWN_FIELDS[kind]}
    text = json.dumps(header | {"fields": plain, "checksum": "0" * 8}, separators=(",", ":"))
    metadata = {"scoutrl.format": str(FORMAT), "scoutrl.kind": kind.__name__.lower(), "scoutrl.header": text}
    frame.write_parquet(buffer := BytesIO(), compression_level=1, statistics=False, metadata=metadata)
    place, checksum = _checksum(buffer.getvalue())
    buffer.getbuffer()[place] = checksum
    with replacing(path) as file:
        file.write(buffer.getbuffer())


def _checksum(content: bytes) -> tuple[slice, bytes]:
    """Where the header's last entry stands, and what it should be: the CRC-32 of all the other bytes."""
    begin, view = content.rfind(_CHECKSUM) + len(_CHECKSUM), memoryview(content)
    return slice(begin, begin + 8), b"%08x" % zlib.crc32(view[begin + 8 :], zlib.crc32(view[:begin]))


def _plain_fields(header: dict[str, Any]) -> dict[str, Any]:
    return {name: decode(value) for name, value in header["fields"].items()}


def _dataset(header: dict[str, Any], frame: pl.DataFrame) -> Dataset:
    space, plain = decode_space(header["space"]), _plain_fields(header)
    first = _column(frame, "first", np.bool_)
    _require(bool(first[:1].all()), "its first step begins no episode")
    rewards = np.empty((len(frame), len(plain["reward_ranges"])))
    for i in range(rewards.shape[1]):
        rewards[:, i] = _column(frame, f"reward_{i}", np.float64)
    _require(bool(np.isfinite(rewards).all()), "a reward is not a finite number")
    steps = [_column(frame, name, dtype) for name, dtype in _STEP_COLUMNS.items()]
    record = Episodes._make([np.append(np.flatnonzero(first), len(frame)), *steps, rewards])
    _within("a state", record.state, 0, len(space.states))
    _within("an action", record.action, 0, len(space.actions))
    _within("a next state", record.next_state, MISSING, len(space.states))
    start = None if header["start"] is None else np.array(header["start"], np.float64).reshape(len(space.states))
    _require(start is None or _are_chances(start), "the start is no distribution")
    return Dataset(space, record, start=start, **plain)


def _solution(header: dict[str, Any], frame: pl.DataFrame) -> Solution:
    space, plain = decode_space(header["space"]), _plain_fields(header)
    fraction("delta", plain["delta"]), fraction("discount", plain["discount"], one_allowed=True)
    policies = [_policy(row, space) for row in frame.iter_rows(named=True, buffer_size=16)]
    bounds = Bounds._make(_column(frame, name, np.float64) for name in Bounds._fields)
    return Solution(frame["task"].to_list(), policies, _column(frame, "value", np.float64), bounds, **plain)


def _policy_row(policy: Policy | Mixture, space: Space) -> dict[str, Any]:
    row: dict[str, Any] = {}
    if policy.seen is not None:
        row = {"seen": encode_flags(policy.seen), "seen_steps": len(policy.seen)}
    if isinstance(policy, Mixture):
        row |= {"members": policy.size, "changes": np.array(policy.changes, np.int64).tobytes()}
    table = policy.first if isinstance(policy, Mixture) else policy.table
    name, dtype = ("probabilities", np.float64) if table.ndim == 3 else ("actions", action_dtype(len(space.actions)))
    return row | {name: table.astype(dtype, copy=False).tobytes()}


def _policy(row: dict[str, Any], space: Space) -> Policy | Mixture:
    n_states, n_actions = space.available.shape
    _require(row["seen_steps"] in (None, 1, space.horizon), "a policy's flags do not fit the horizon")
    seen = None if row["seen"] is None else decode_flags(row["seen"], (row["seen_steps"], n_states))
    if row["probabilities"] is not None:
        chances = np.frombuffer(row["probabilities"]).reshape(space.horizon, n_states, n_actions).copy()
        _require(_are_chances(chances), "a policy's probabilities are no distribution")
        return Policy(space, chances, seen)
    table = np.frombuffer(row["actions"], action_dtype(n_actions)).reshape(space.horizon, n_states).copy()
    _within("a policy's action", table, 0, n_actions)
    if row["members"] is None:
        return Policy(space, table, seen)
    size = whole_number("a mixture's size", row["members"])
    changes = Changes(*np.frombuffer(row["changes"], np.int64).reshape(3, -1).copy())
    for name, values, stop in zip(Changes._fields, changes, (size + 1, table.size, n_actions), strict=True):
        _within(f"a mixture's {name}", values, 0, stop)
    _require(bool((np.diff(changes.member) >= 0).all()), "a mixture's changes are out of order")
    return Mixture(space, size, table, lambda: changes, seen)


def _column(frame: pl.DataFrame, name: str, dtype: type) -> Array:
    values = frame[name].to_numpy(writable=True)
    _require(values.dtype == dtype and not frame[name].has_nulls(), f"the column {name} has the wrong type")
    return values


def _are_chances(values: Array) -> bool:
    return bool((values >= 0).all() and np.allclose(values.sum(axis=-1), 1))


def _within(what: str, indices: Array, low: int, stop: int) -> None:
    _require(not indices.size or low <= indices.min() <= indices.max() < stop, f"{what} is out of range")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
