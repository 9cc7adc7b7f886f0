"""A Minari data set as a table. Its episodes hold one more observation than actions."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scoutrl.core.errors import ScoutError, import_extra
from scoutrl.core.labels import as_label
from scoutrl.io.tables.table import Table, as_series


def is_minari(source: Any) -> bool:
    """A `MinariDataset`, or the folder of one."""
    return hasattr(source, "iterate_episodes") or (isinstance(source, str | PathLike) and _folder(source) is not None)


def minari_table(source: Any) -> tuple[Table, list[str]]:
    """The table and its state's columns. `state` is the whole observation, and `state_KEY` each part of it."""
    try:
        dataset = source if hasattr(source, "iterate_episodes") else _load(source)
        episodes = list(dataset.iterate_episodes())
    except (OSError, LookupError, TypeError, AssertionError, json.JSONDecodeError) as error:
        raise ScoutError(f"{source} cannot be read as a Minari data set: {error!r}") from error
    if not episodes:
        raise ScoutError(f"the Minari data set {dataset.id} has no episodes")

    def joined(part: Callable[[Any], Any], span: slice = slice(None)) -> pl.Series:
        pieces = [part(episode)[span] for episode in episodes]
        if all(isinstance(piece, np.ndarray) and piece.ndim == 1 for piece in pieces):
            return as_series(np.concatenate(pieces))
        return as_series([as_label(value) for piece in pieces for value in piece])

    def observed(key: Any, episode: Any) -> Any:
        return _each(episode.observations) if key is None else _each(_parts(episode.observations)[key])

    columns = {
        "episode": partial(joined, lambda e: np.full(len(e.rewards), e.id)),
        "step": partial(joined, lambda e: np.arange(len(e.rewards))),
        "action": partial(joined, lambda e: _each(e.actions)),
        "terminated": partial(joined, lambda e: e.terminations),
        "truncated": partial(joined, lambda e: e.truncations),
    }
    for key in _parts(episodes[0].rewards):
        columns[f"reward_{key}"] = partial(joined, partial(lambda k, e: e.rewards[:, k], key))
    if not _parts(episodes[0].rewards):
        columns["reward"] = partial(joined, lambda e: e.rewards)
    keys = list(_parts(episodes[0].observations))
    for key in [None, *keys]:
        name = "state" if key is None else f"state_{key}"
        columns[name] = partial(joined, partial(observed, key), slice(None, -1))
        columns[f"next_{name}"] = partial(joined, partial(observed, key), slice(1, None))
    loaders, height = list(columns.values()), sum(len(episode.rewards) for episode in episodes)
    is_flat = len(keys) > 1 and keys[0] == 0
    table = Table(f"the Minari data set {dataset.id}", list(columns), lambda i: loaders[i](), height)
    return table, [f"state_{key}" for key in keys] if is_flat else ["state"]


def _folder(path: Any) -> Path | None:
    root = Path(path).expanduser()
    return next((folder for folder in (root / "data", root) if (folder / "metadata.json").is_file()), None)


def _load(path: Any) -> Any:
    folder: Any = _folder(path)
    if not {"observation_space", "action_space"} <= set(json.loads((folder / "metadata.json").read_bytes())):
        raise ScoutError(f"{path} does not list its spaces, and Minari would run its environment to find them")
    return import_extra("minari", "minari").MinariDataset(folder)


def _parts(values: Any) -> Mapping[Any, Any]:
    """An episode's values by key, position or column."""
    if isinstance(values, Mapping):
        return values
    is_vectors = isinstance(values, np.ndarray) and values.ndim == 2
    return dict(enumerate(values.T if is_vectors else values)) if is_vectors or isinstance(values, tuple) else {}


def _each(values: Any) -> Any:
    """An episode's values, one per step, as the environment gave them."""
    if isinstance(values, Mapping):
        return [dict(zip(values, step, strict=True)) for step in zip(*map(_each, values.values()), strict=True)]
    return list(zip(*map(_each, values), strict=True)) if isinstance(values, tuple) else values
