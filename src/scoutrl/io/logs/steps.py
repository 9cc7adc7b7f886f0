"""A table's rows as steps, in episodes or standing alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints, as_floats
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels
from scoutrl.core.threads import in_threads
from scoutrl.io.logs.ordering import by_episode, by_position
from scoutrl.io.tables import cells
from scoutrl.io.tables.coding import EMPTY, encode
from scoutrl.io.tables.roles import Roles
from scoutrl.io.tables.table import Table

Ranges = dict[str, tuple[float, float] | None]


@dataclass
class Steps:
    """Columns as indices and numbers, with an entry per step."""

    rows: Ints  # the row that holds the step's action
    state: Ints
    action: Ints
    next_state: Ints  # MISSING where the table does not give it
    rewards: Floats  # [entries, rewards], NaN where a cell is empty
    flags: dict[str, Flags]  # those of terminated, truncated and done that the table has

    def take(self, entries: Ints) -> "Steps":
        columns: list[Any] = [self.rewards, self.rows, self.state, self.action, self.next_state, *self.flags.values()]
        rewards, rows, state, action, next_state, *flags = in_threads(lambda c: c.take(entries, axis=0), columns)
        return Steps(rows, state, action, next_state, rewards, dict(zip(self.flags, flags, strict=True)))

    def flagged(self) -> Flags:
        return np.logical_or.reduce([np.zeros(len(self.rows), bool), *self.flags.values()])

    def breaks(self, offsets: Ints) -> Ints:
        """The entries whose next state is not the state of the following entry in their episode."""
        differs = (self.next_state[:-1] != self.state[1:]) & (self.next_state[:-1] != MISSING)
        differs[offsets[1:-1] - 1] = False
        return np.flatnonzero(differs)

    def record(self, offsets: Ints) -> Episodes:
        return Episodes(offsets, self.state, self.action, self.next_state, np.zeros(len(self.rows), bool), self.rewards)


def read_steps(table: Table, roles: Roles, bins: Mapping[str, Any], exact: bool) -> tuple[Steps, Labels, Labels]:
    """The rows as they stand, and the states and actions."""
    bins = dict(zip(table.named(bins), bins.values(), strict=True))
    if stray := set(bins) - {*roles["state"], *roles["action"]}:
        raise ScoutError(f"bins names {stray.pop()!r}, which is no column of the state or the action")
    (state, *arrival), states = encode(table, list(filter(None, [roles["state"], roles["next_state"]])), bins, exact)
    (action,), actions = encode(table, [roles["action"]], bins, exact)
    table.refuse(state == EMPTY, roles["state"][0], "where a state is expected")
    rewards = np.empty((table.height, len(roles["rewards"])))
    for i, name in enumerate(roles["rewards"]):
        rewards[:, i] = cells.numbers(table, name)
    kinds = ("terminated", "truncated") if roles["terminated"] else ("done", "truncated")
    flags = {kind: cells.flags(table, roles[kind][0], action == EMPTY) for kind in kinds if roles[kind]}
    next_state = arrival[0] if arrival else np.full(table.height, MISSING, np.int32)
    steps = Steps(np.arange(table.height, dtype=np.int32), state, action, next_state, rewards, flags)
    return steps, Labels(states), Labels(actions, "action")


def arrange(
    table: Table, roles: Roles, steps: Steps, *, ordered: bool, leading: bool, separate: bool
) -> tuple[Steps, Ints | None]:
    """The steps in order, each with its next state, and the episodes' offsets; None where there are no episodes."""
    if leading and roles["next_state"]:
        raise ScoutError("with leading=True the next state is the following row's: pass next_state=False")
    if roles["episode"] or roles["user"]:
        rows, offsets = by_episode(table, roles, ordered)
        return _link(table, roles, steps if (rows == steps.rows).all() else steps.take(rows), offsets, leading)
    found = None if separate else by_position(table, roles, steps.flagged())
    if found is not None and not len(steps.breaks(found)):
        table.notes.append(
            f"A new episode begins {'where the step starts again' if roles['step'] else 'after each flag'}."
        )
        return _link(table, roles, steps, found, leading)
    if not roles["next_state"]:
        raise ScoutError(
            f"{table.title} does not show what follows a row: name a column with episode= or next_state=; "
            f"{table.listing()}"
        )
    table.notes.append("The rows form no episodes, so each is a transition on its own, at an unknown step.")
    return steps, None


def reward_ranges(table: Table, roles: Roles, given: Any) -> Ranges:
    ranges: Ranges = dict.fromkeys(roles["rewards"])
    if len(ranges) < len(roles["rewards"]):
        raise ScoutError(f"rewards names a column twice: {roles['rewards']}")
    for name, span in given.items() if isinstance(given, Mapping) else ():
        if span is not None:
            pair = as_floats(f"the range of {name!r}", span)
            if pair.shape != (2,) or not np.isfinite(pair).all() or pair[0] > pair[1]:
                raise ScoutError(f"the range of {name!r} must be (low, high), both finite; got {span!r}")
            ranges[table.named(name)[0]] = (float(pair[0]), float(pair[1]))
    return ranges


def check_steps(
    table: Table, roles: Roles, steps: Steps, offsets: Ints | None, ranges: Ranges, terminal: Flags, fill: float | None
) -> None:
    """Refuse a step with no action, with a reward that is missing or out of range, or after its episode's end."""
    if not len(steps.rows):
        raise ScoutError(f"{table.title} holds no step: every row lacks its action or what follows")
    table.refuse(steps.rows[steps.action == EMPTY], roles["action"][0], "where an action is expected")
    if terminal.any():
        table.refuse(steps.rows[terminal[steps.state]], roles["state"][0], "which is terminal, yet an action follows")
    for kind, flag in steps.flags.items() if offsets is not None else ():
        early = flag.copy()
        early[offsets[1:] - 1] = False  # type: ignore[index]
        table.refuse(steps.rows[early], roles[kind][0], "yet its episode goes on: is its id used twice?")
    for (name, span), paid in zip(ranges.items(), steps.rewards.T, strict=True):
        if not (is_finite := np.isfinite(paid)).all():
            empty = np.isnan(paid)
            table.refuse(steps.rows[~is_finite & ~empty], name, "where a finite number is expected")
            if not isinstance(fill, int | float) or not np.isfinite(fill):
                table.refuse(steps.rows[empty], name, "where a reward is expected: fill_rewards=0 reads that as 0")
            paid[empty] = fill
            table.notes.append(f"{empty.sum():,} empty cells of {name!r} were read as {fill:g}.")
        if span is not None:
            table.refuse(steps.rows[(paid < span[0]) | (paid > span[1])], name, f"outside its range {span}")


def _link(table: Table, roles: Roles, steps: Steps, offsets: Ints, leading: bool) -> tuple[Steps, Ints]:
    """Give each step the state of the one that follows.

    An episode's last row may hold a state and no action: it is then the arrival of the step before.
    """
    last = offsets[1:] - 1
    if len(broken := steps.breaks(offsets)):
        fault = (
            f"but its episode goes on from another state, in {table.place(steps.rows[broken[0] + 1])}: "
            "a row is missing or out of order; episode=False reads the rows as separate transitions"
        )
        table.refuse(steps.rows[broken[:1]], roles["next_state"][0], fault)
    arrivals = steps.next_state[last]
    steps.next_state[:-1] = steps.state[1:]
    steps.next_state[last] = arrivals
    if leading:
        steps = _shifted(table, steps, offsets)
    closing = last[steps.action[last] == EMPTY]
    if not len(closing):
        return steps, offsets

    for name, paid in zip(roles["rewards"], steps.rewards[closing].T, strict=True):
        fault = "in a row with no action: if actions and rewards lead into their row's state, pass leading=True"
        table.refuse(steps.rows[closing[np.nan_to_num(paid) != 0]], name, fault)
    is_alone = np.isin(closing, offsets)
    for flag in steps.flags.values():
        flag[closing[~is_alone] - 1] |= flag[closing[~is_alone]]
    if is_alone.any():
        table.notes.append(f"{is_alone.sum():,} episodes hold a state and no step, and were left out.")
        table.assumptions.append("Values are those of episodes that take at least one step.")
    table.notes.append(f"The last row of {len(closing):,} episodes was read as their final state alone.")
    kept = np.delete(np.arange(len(steps.rows)), closing)
    return steps.take(kept), np.unique(offsets - np.searchsorted(closing, offsets))


def _shifted(table: Table, steps: Steps, offsets: Ints) -> Steps:
    """Move each action, with its rewards and flags, to the row before."""
    first, last = offsets[:-1], offsets[1:] - 1
    if lost := ((steps.action[first] != EMPTY) | np.nan_to_num(steps.rewards[first]).any(axis=1)).sum():
        table.notes.append(f"The action and rewards in {lost:,} episodes' first rows come from no state: not used.")
    moved = steps.take(np.roll(np.arange(len(steps.rows)), -1))
    moved.action[last], moved.rewards[last] = EMPTY, 0.0
    for flag in moved.flags.values():
        flag[last] = False
    return replace(moved, state=steps.state, next_state=steps.next_state)
