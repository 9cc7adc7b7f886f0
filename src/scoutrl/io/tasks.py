"""`read_tasks`: known rewards that a user lists in a table."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels
from scoutrl.core.model import Model
from scoutrl.core.space import Space
from scoutrl.core.tasks.known import KnownTasks, Points
from scoutrl.io.tables import cells
from scoutrl.io.tables.keyed import coded, may_act, open_keyed
from scoutrl.io.tables.matching import positions
from scoutrl.io.tables.roles import unused
from scoutrl.io.tables.table import Table


def read_tasks(
    path: Any, source: Dataset | Model | None = None, *, default: float | None = None, **more: Any
) -> "ListedTasks":
    """Known rewards from a table: any of `state`, `action`, `next_state` and `step`, then a column per task.

    Args:
        source: the data set or model that the tasks are for. Its terminal states then need no rows.
        default: the reward of whatever has no row. Without it, a row that is needed and absent is an error.
        more: the names of those columns, or of the `rewards`, where needed; `reward_range` and `to_go`.
    """
    bounds = {name: more.pop(name, None) for name in ("reward_range", "to_go")}
    table, roles = open_keyed(path, source, {"rewards": False} | more, (*Points._fields, "rewards"), required=())
    names = roles.pop("rewards") or [name for name in unused(table, roles) if not _is_remark(table[name])]
    if not any(roles.values()) or not names:
        raise ScoutError(f"{table.title} needs a state or action column, and a column per task; {table.listing()}")
    keys = {role: coded(table, columns, role) for role, columns in roles.items() if columns}
    rewards = np.stack([cells.finite(table, name) for name in names], axis=1)
    tasks = ListedTasks(table, keys, rewards, names, default, bounds)
    if source is not None:
        tasks.idle = {source.states[s] for s in np.flatnonzero(~may_act(source))}
        tasks.check_labels(source.space)
    return tasks


class ListedTasks(KnownTasks):
    def __init__(
        self,
        table: Table,
        keys: dict[str, tuple[Ints, Labels]],
        rewards: Floats,
        names: Sequence[str],
        default: float | None,
        bounds: dict[str, Any],
    ) -> None:
        super().__init__(names, **bounds)
        if default is not None and not np.isfinite(default):
            raise ScoutError(f"default must be a finite reward, not {default!r}")
        self.by_step, self.by_outcome = "step" in keys, "next_state" in keys
        self.idle: set[Any] = set()  # states in which no action is ever taken
        self._title, self._default = table.title, default
        self._labels = {role: labels for role, (_, labels) in keys.items()}
        key = self._key([codes for codes, _ in keys.values()])
        order = np.argsort(key, kind="stable")
        if len(twice := np.flatnonzero(np.diff(key[order]) == 0)):
            first, second = map(table.place, order[twice[0] : twice[0] + 2])
            raise ScoutError(f"{table.title}: {first} and {second} give rewards for the same {', '.join(keys)}")
        self._keys = key[order]
        self._rewards = np.vstack([rewards[order], rewards[:1] if default is None else np.full(len(names), default)])
        self._places: tuple[Space, list[Ints]] | None = None

    def lookup(self, space: Space, points: Points, lanes: Ints) -> Floats:
        if self._places is None or self._places[0] is not space:
            if space.complete:
                self.check_labels(space)
            self._places = space, [positions(_axis(space, role), listed) for role, listed in self._labels.items()]
        codes = [place[getattr(points, role)] for role, place in zip(self._labels, self._places[1], strict=True)]
        key = self._key(codes)
        row = np.searchsorted(self._keys, key).clip(max=len(self._keys) - 1)
        absent = (self._keys[row] != key) | (np.min(codes, axis=0) < 0)
        if self._default is None:
            needed = np.flatnonzero(absent & ~np.isin(points.state, positions(self.idle, space.states)))
            if len(needed):
                entry = ", ".join(f"{r} {_axis(space, r)[getattr(points, r)[needed[0]]]!r}" for r in self._labels)
                raise ScoutError(f"{self._title} has no row for {entry}: add it, or pass default=0 for all such")
        return self._rewards[np.ix_(np.where(absent, -1, row), lanes)]

    def check_labels(self, space: Space) -> None:
        """A label that the source lacks is an error where the source lists all that exist, and else a warning."""
        for role, listed in self._labels.items():
            found = positions(listed, known := _axis(space, role))
            if np.bincount(found + 1)[1:].max(initial=0) > 1:
                raise ScoutError(f"{self._title} writes {known[np.bincount(found + 1)[1:].argmax()]!r} in two ways")
            if (found < 0).any():
                if (found < 0).all() or space.complete or role == "step":
                    known.index(listed[found.argmin()])
                logging.getLogger("scoutrl").warning(
                    f"scoutrl: {(found < 0).sum():,} {known.noun}s in {self._title}, such as "
                    f"{listed[found.argmin()]!r}, never occur in the data"
                )

    def _key(self, codes: list[Ints]) -> Ints:
        return np.ravel_multi_index(codes, [len(labels) for labels in self._labels.values()], mode="clip")

    def _known_ranges(self, data: Dataset) -> Floats:
        if self._default is None and not data.space.complete and set(self._labels) != {"action"}:
            return super()._known_ranges(data)  # states that are not listed may pay anything
        return np.stack([self._rewards.min(axis=0), self._rewards.max(axis=0)], axis=1)


def _is_remark(column: pl.Series) -> bool:
    """A column of text in which nothing looks like a number or a flag."""
    if column.dtype != pl.String:
        return False
    text = column.str.strip_chars().str.to_lowercase()
    return text.null_count() < len(text) and not (text.str.contains(r"^\W*\d") | text.is_in(list(cells.FLAGS))).any()


def _axis(space: Space, role: str) -> Labels:
    return {"action": space.actions, "step": Labels(space.horizon, "step")}.get(role, space.states)
