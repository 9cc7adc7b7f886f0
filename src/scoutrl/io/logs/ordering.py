"""Rows into episodes: which belong together, and in what order."""

import numpy as np
import polars as pl

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.errors import ScoutError
from scoutrl.io.tables import cells
from scoutrl.io.tables.coding import EMPTY, combine, distinct
from scoutrl.io.tables.names import USUAL, plain
from scoutrl.io.tables.roles import Roles
from scoutrl.io.tables.table import Table


def by_episode(table: Table, roles: Roles, ordered: bool) -> tuple[Ints, Ints]:
    """The rows, episode after episode, and each episode's offset among them.

    Episodes stand in the order of their ids or, if `ordered`, of their first rows.
    """
    episode, count = _ids(table, roles["episode"] or roles["user"])
    if roles["episode"] and roles["user"] and _ids(table, roles["episode"] + roles["user"], True)[1] > count:
        names = roles["user"] + roles["episode"]
        raise ScoutError(
            f"{table.title}: one {names[1]!r} has several values of {names[0]!r}: "
            f"say what marks an episode, with episode={names} or episode={names[1]!r}"
        )
    if ordered:
        first = np.empty(count, np.int64)
        first[episode[::-1]] = np.arange(table.height)[::-1]
        episode = np.argsort(np.argsort(first))[episode]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(episode))])
    if roles["step"] and not _is_clock(table, roles["step"][0]):
        return _by_step(table, roles["step"][0], episode, offsets), offsets
    if clock := roles["step"] or roles["time"]:
        return _by_time(table, clock[0], episode), offsets
    table.notes.append("There is no step or time column, so each episode's rows were taken in the table's order.")
    return np.argsort(episode, kind="stable").astype(np.int32), offsets


def by_position(table: Table, roles: Roles, ended: Flags) -> Ints | None:
    """The offsets of episodes that stand one after another with no id, if their steps or end flags show them."""
    if roles["step"] and not _is_clock(table, roles["step"][0]):
        step = cells.whole(table, roles["step"][0])
        ended = np.append(np.diff(step) != 1, True)
        stray = np.append(True, ended[:-1]) & (step != step.min())
        if not roles["next_state"]:
            table.refuse(stray, roles["step"][0], "out of turn: name the episodes with episode=")
        ended &= not stray.any() and step.min() < step.max()
    elif (clock := roles["step"] or roles["time"]) and ended.any() and not roles["next_state"]:
        time = cells.times(table, clock[0])
        early = np.flatnonzero((time[1:] < time[:-1]) & ~ended[:-1]) + 1
        table.refuse(
            early, clock[0], "which is before the row above: sort the rows, or name the episodes with episode="
        )
    return np.unique(np.concatenate([[0], np.flatnonzero(ended) + 1, [table.height]])) if ended.any() else None


def _is_clock(table: Table, name: str) -> bool:
    """Whether a column given as the step holds times, which give an order and need not be consecutive."""
    return plain(name) in map(plain, USUAL["time"]) or cells.is_dated(table[name])


def _ids(table: Table, names: list[str], may_be_empty: bool = False) -> tuple[Ints, int]:
    columns = []
    for name in names:
        column = table[name]
        codes, _ = distinct(column if table.lines is None else cells.trimmed(column).str.strip_suffix(".0"))
        if not may_be_empty:
            table.refuse(codes == EMPTY, name, "where an episode's id is expected")
        columns.append(codes)
    return combine(columns)


def _by_step(table: Table, name: str, episode: Ints, offsets: Ints) -> Ints:
    """Steps run on from the least one, so each row's place is known without sorting."""
    advice = "if the column only gives the order, pass it as time="
    step = cells.whole(table, name, f": {advice}")
    place = step - step.min()
    beyond = place >= np.diff(offsets).astype(np.int32)[episode]
    table.refuse(beyond, name, f"and its episode lacks an earlier step (they start at {step.min()}): {advice}")
    place += offsets[episode]
    rows, every = np.full(table.height, -1, np.int32), np.arange(table.height, dtype=np.int32)
    rows[place] = every
    if rows.min() < 0:
        twice = np.flatnonzero(rows[place] != every)
        table.refuse(twice, name, f"as does {table.place(rows[place[twice[0]]])} of the same episode")
    return rows


def _by_time(table: Table, name: str, episode: Ints) -> Ints:
    time = cells.times(table, name)
    frame = pl.DataFrame({"episode": episode, "time": time})
    rows = frame.select(pl.arg_sort_by("episode", "time")).to_series().to_numpy().astype(np.int32)
    tied = rows[1:][(np.diff(episode[rows]) == 0) & (np.diff(time[rows]) == 0)]
    table.refuse(
        tied, name, "as does another row of its episode: name a step=, or pass time=False for the file's order"
    )
    return rows
