"""How each episode ended. Termination pays nothing afterwards; a cut says nothing about what would have followed."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels

_INDEPENDENT = "Episodes that were cut off were cut whatever their outcome would have been."
_UNEVEN = (
    "Steps that were cut off show no next state, while other last steps show their outcome, so the bounds allow for "
    "any outcome there. Logging each episode's final state removes that cost."
)


class End(IntEnum):
    """The answers to `ends=`."""

    TERMINATED = 0
    TRUNCATED = 1  # cut off, whatever the outcome was
    UNKNOWN = 2  # either, perhaps because of the outcome
    LIMIT = 3  # the longest episodes met a time limit, and the others terminated


class Ending(NamedTuple):
    at_random: bool  # every missing outcome was cut off, whatever it would have been
    assumptions: list[str]
    notes: list[str]


def answer_to(ends: str | None) -> End | None:
    if ends is not None and str(ends).upper() not in End.__members__:
        raise ScoutError(f"ends must be terminated, truncated, limit or unknown, not {ends!r}")
    return None if ends is None else End[ends.upper()]


def close_episodes(
    record: Episodes, flags: dict[str, Flags], terminal: Flags, answer: End | None, horizon: int
) -> Ending:
    """Write each episode's end into `record`, from the steps' `flags` or else the user's `answer`."""
    last, lengths = record.offsets[1:] - 1, np.diff(record.offsets)
    arrival, longest = record.next_state[last], lengths == lengths.max()
    flags, end = {kind: flag[last] for kind, flag in flags.items()}, np.full(record.size, -1)
    if "truncated" in flags:
        end[flags["truncated"]] = End.TRUNCATED
    end[flags.get("terminated", False) | np.append(terminal, False)[arrival]] = End.TERMINATED
    is_open = end < 0
    if answer is not None:
        end[is_open] = answer
    elif "terminated" in flags or terminal.any():  # the file says that these did not terminate
        end[is_open] = End.UNKNOWN
        end[is_open & (longest | ((arrival != MISSING) & ("truncated" not in flags)))] = End.TRUNCATED
    elif "done" in flags and ("truncated" in flags or longest.sum() == 1):
        end[is_open] = np.where(flags["done"], End.TERMINATED, End.UNKNOWN)[is_open]
    elif horizon <= lengths.max() and (longest[is_open].all() or "done" in flags):
        end[is_open] = np.where(flags.get("done", True) | longest, End.LIMIT, End.UNKNOWN)[is_open]
    elif is_open.any():
        raise ScoutError(
            f"the logs do not say how {is_open.sum():,} of their {record.size:,} episodes end. Name a terminated= "
            'column, or pass ends="terminated" (nothing follows), "truncated" (cut off, whatever was happening), '
            '"limit" (the longest were cut off, the others terminated) or "unknown" (bounds allow for the worst)'
        )

    end[(end == End.LIMIT) & ~longest] = End.TERMINATED
    record.terminated[last[end == End.TERMINATED]] = True
    _settle_at_limit(record, last[end == End.LIMIT], len(terminal))
    end[end == End.LIMIT] = np.where(record.terminated[last], End.TERMINATED, End.TRUNCATED)[end == End.LIMIT]
    record.next_state[last[end == End.UNKNOWN]] = MISSING
    is_hidden, counts = record.next_state[last] == MISSING, np.bincount(end, minlength=3)
    notes, is_cut = [_account(counts), *_end_in_place(record)], is_hidden & (end == End.TRUNCATED)
    if counts[End.UNKNOWN]:
        return Ending(False, [], notes)
    if is_cut.any() and (counts[End.TERMINATED] or not is_hidden.all()):  # a cut hides some outcomes and shows others
        if is_cut[~longest].any():
            return Ending(False, [], [*notes, _UNEVEN])
        record.next_state[last[longest]] = MISSING
    return Ending(True, [_INDEPENDENT] if counts[End.TRUNCATED] else [], notes)


def close_transitions(
    record: Episodes, flags: dict[str, Flags], terminal: Flags, answer: End | None, states: Labels
) -> Ending:
    """The same for a table with no episodes, where the open question is what a state that never acts means."""
    done = flags.get("done", False) & ~flags.get("truncated", np.False_)
    record.terminated[:] = flags.get("terminated", done) | np.append(terminal, False)[record.next_state]
    notes = [f"{record.terminated.sum():,} transitions are marked as terminating.", *_end_in_place(record)]
    arrives = np.bincount(record.next_state[~record.terminated] + 1, minlength=len(states) + 1) > 0
    idle = arrives[1:] & (np.bincount(record.state, minlength=len(states)) == 0)
    is_told = bool({"terminated", "done"} & set(flags)) or terminal.any()
    blank = record.next_state == MISSING
    for count, subject in [
        (idle.sum(), f"states, such as {states[idle.argmax()]!r}, are reached and never acted in"),
        (blank.sum(), "rows have no next state"),
    ]:
        if count and (answer is End.LIMIT or (answer is None and not is_told)):
            raise ScoutError(
                f'{count:,} {subject}. Pass ends="terminated" if they end an episode, ends="truncated" if the logs '
                "only stop there, or name the states that end one with terminal="
            )
        notes += [f"{count:,} {subject}: read as {'ends' if answer is End.TERMINATED else 'gaps in the logs'}."] * bool(
            count
        )
    if answer is End.TERMINATED:
        record.terminated[np.append(idle, True)[record.next_state]] = True
        _end_in_place(record)
    return Ending(answer is End.TRUNCATED, [], notes[0 if is_told else 1 :])


def _end_in_place(record: Episodes) -> list[str]:
    """A terminating step with no next state arrives where it began."""
    entries = np.flatnonzero(record.terminated & (record.next_state == MISSING))
    record.next_state[entries] = record.state[entries]
    return [f"{len(entries):,} terminating steps name no next state, and end in their own."] * bool(len(entries))


def _settle_at_limit(record: Episodes, entries: Ints, n_states: int) -> None:
    """A step that meets the time limit may also have terminated. Its arrival tells, if it always does elsewhere."""
    if not len(entries) or not record.terminated.any():
        return
    goes_on = ~record.terminated
    goes_on[entries] = False
    ending, continuing = (
        np.bincount(record.next_state[f] + 1, minlength=n_states + 1) > 0 for f in (record.terminated, goes_on)
    )
    if ending[0] or (ending & continuing).any():
        record.next_state[entries] = MISSING
    else:
        record.terminated[entries] = ending[record.next_state[entries] + 1]


def _account(counts: Ints) -> str:
    ways = [
        "terminated",
        "were cut off",
        "stop for no stated reason, so the bounds allow for any outcome of their last step (ends= says otherwise)",
    ]
    told = ", ".join(f"{count:,} {way}" for count, way in zip(counts, ways, strict=True) if count)
    return f"Of {counts.sum():,} episodes, {told}."
