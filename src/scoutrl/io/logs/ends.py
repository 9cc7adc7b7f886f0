"""How each episode ended. Termination pays nothing afterwards; a cut says nothing about what would have followed."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels

_OPEN = -1
_ASK = (
    'Pass ends="terminated" (nothing follows), "truncated" (cut off, whatever was happening), "limit" (the longest '
    'were cut off, the others terminated) or "unknown" (bounds allow for the worst)'
)
_WORST_CASE = "The bounds allow for any outcome of a last step with no stated end. If you know better, pass ends=."
_INDEPENDENT = "Episodes that were cut off were cut whatever their outcome would have been."
_SET_ASIDE = (
    "The next states of {:,} last steps are not used, since the logs leave open whether those steps terminated. "
    'To use them, log a terminated flag, or pass terminal=, ends="terminated" or ends="truncated".'
)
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
    notes: list[str]
    at_random: bool = False  # every missing outcome was cut off, whatever it would have been
    assumptions: tuple[str, ...] = ()
    objections: tuple[str, ...] = ()


def answer_to(ends: str | None) -> End | None:
    if ends is not None and str(ends).upper() not in End.__members__:
        raise ScoutError(f"ends must be terminated, truncated, limit or unknown, not {ends!r}")
    return None if ends is None else End[ends.upper()]


def close_episodes(
    record: Episodes, flags: dict[str, Flags], terminal: Flags, answer: End | None, horizon: int
) -> Ending:
    """Write each episode's end into `record`, from the steps' `flags` or else the user's `answer`."""
    last, lengths = record.offsets[1:] - 1, np.diff(record.offsets)
    longest, end = lengths == lengths.max(), np.full(record.size, _OPEN)
    flags = {kind: flag[last] for kind, flag in flags.items()}
    end[flags.get("truncated", np.zeros(record.size, bool))] = End.TRUNCATED
    end[flags.get("terminated", False) | np.append(terminal, False)[record.next_state[last]]] = End.TERMINATED
    if (is_open := end == _OPEN).any() and answer is None:
        end = np.where(is_open, _usual_ends(flags, terminal, longest, is_open, horizon > lengths.max()), end)
    elif answer is not None:
        end[is_open] = answer

    end[(end == End.LIMIT) & ~longest] = End.TERMINATED
    record.terminated[last[end == End.TERMINATED]] = True
    is_logged = record.next_state[last] != MISSING
    if horizon > 1 and ("done" in flags or record.terminated.any()):  # a step at the limit may also have terminated
        if answer is None:
            _check_limit(record, record.next_state[last[end == End.LIMIT]])
        record.next_state[last[end == End.LIMIT]] = MISSING
    end[end == End.LIMIT] = End.TRUNCATED
    if answer is End.UNKNOWN:
        record.next_state[last[end == End.UNKNOWN]] = MISSING

    is_hidden, counts = record.next_state[last] == MISSING, np.bincount(end, minlength=3)
    notes, is_cut = [_account(counts), *_end_in_place(record)], is_hidden & (end == End.TRUNCATED)
    is_uneven = is_cut.any() and (counts[End.TERMINATED] or not is_hidden.all())  # hides some outcomes, shows others
    if is_uneven and is_cut[longest].any():
        record.next_state[last[longest]] = MISSING
    if unused := (is_logged & (record.next_state[last] == MISSING)).sum():
        notes.append(_SET_ASIDE.format(unused))
    if unexplained := ((end == End.UNKNOWN) & ~is_hidden).sum():
        return Ending(notes, objections=(f"{unexplained:,} episodes stop early, and the logs do not say why. {_ASK}.",))
    if counts[End.UNKNOWN]:
        return Ending([*notes, _WORST_CASE])
    if is_uneven and is_cut[~longest].any():
        return Ending([*notes, _UNEVEN])
    return Ending(notes, True, (_INDEPENDENT,) if counts[End.TRUNCATED] else ())


def _check_limit(record: Episodes, arrivals: Ints) -> None:
    """A time limit cuts episodes off in ordinary states. Those that nobody acts in look like true ends."""
    arrivals = arrivals[arrivals != MISSING]
    if 2 * (idle := (~np.isin(arrivals, record.state)).sum()) > len(arrivals):
        raise ScoutError(
            f"the longest episodes all end at the same step, as at a time limit, but {idle:,} of them in a state that "
            f"is never acted in, as at a true end. {_ASK}"
        )


def _usual_ends(flags: dict[str, Flags], terminal: Flags, longest: Flags, is_open: Flags, looks_past: bool) -> Ints:
    """How to read the ends that no flag names. Where the horizon `looks_past` the longest episode, its end matters."""
    if "terminated" in flags or terminal.any():
        return np.where(longest, End.TRUNCATED, End.UNKNOWN)
    if "done" in flags and ("truncated" in flags or longest.sum() == 1 or not flags["done"][longest].all()):
        return np.where(flags["done"], End.TERMINATED, np.where(longest, End.TRUNCATED, End.UNKNOWN))
    if not looks_past and ("done" in flags or longest[is_open].all()):
        return np.where(flags.get("done", True) | longest, End.LIMIT, End.UNKNOWN)
    raise ScoutError(f"the logs do not say how {is_open.sum():,} of their {len(longest):,} episodes end. {_ASK}")


def close_transitions(
    record: Episodes, flags: dict[str, Flags], terminal: Flags, answer: End | None, states: Labels
) -> Ending:
    """The same for a table with no episodes, where a `done` flag or a state that never acts may be open."""
    record.terminated[:] = flags.get("terminated", False) | np.append(terminal, False)[record.next_state]
    if "done" in flags and not terminal.any() and answer is not End.TRUNCATED:
        record.terminated[:] = done = flags["done"] & ~flags.get("truncated", np.False_)
        both = np.flatnonzero((_arrivals(record, done, len(states)) & _arrivals(record, ~done, len(states)))[1:])
        if len(both) and answer is not End.TERMINATED and "truncated" not in flags:
            raise ScoutError(
                f"arrival in {states[both[0]]!r} is done in some rows and not in others, as at a time limit. Pass "
                'ends="terminated" if done always means that nothing follows, or name the states that do with terminal='
            )
    is_told = bool({"terminated", "done"} & set(flags)) or terminal.any()
    notes = [f"{record.terminated.sum():,} transitions terminate.", *_end_in_place(record)] if is_told else []
    idle = _arrivals(record, ~record.terminated, len(states))[1:] & (
        np.bincount(record.state, minlength=len(states)) == 0
    )
    are_ends = answer is End.TERMINATED and not is_told
    for count, subject in [
        (idle.sum(), f"states, such as {states[idle.argmax()]!r}, are reached and never acted in"),
        ((record.next_state == MISSING).sum(), "rows have no next state"),
    ]:
        if count and answer in (None, End.LIMIT) and not is_told:
            raise ScoutError(
                f'{count:,} {subject}. Pass ends="terminated" if they end an episode, ends="truncated" if the logs '
                "only stop there, or name the states that end one with terminal="
            )
        if count:
            notes.append(f"{count:,} {subject}: read as {'ends' if are_ends else 'gaps in the logs'}.")
    if are_ends:
        record.terminated[np.append(idle, True)[record.next_state]] = True
        _end_in_place(record)
    return Ending(notes, answer is End.TRUNCATED)


def _arrivals(record: Episodes, entries: Flags, n_states: int) -> Flags:
    """Whether any of the entries has a missing next state, then whether any arrives in each state."""
    return np.bincount(record.next_state[entries] + 1, minlength=n_states + 1) > 0


def _end_in_place(record: Episodes) -> list[str]:
    """A terminating step with no next state arrives where it began."""
    entries = np.flatnonzero(record.terminated & (record.next_state == MISSING))
    record.next_state[entries] = record.state[entries]
    return [f"{len(entries):,} terminating steps name no next state, and end in their own."] * bool(len(entries))


def _account(counts: Ints) -> str:
    ways = ["terminated", "were cut off", "stop for no stated reason"]
    told = ", ".join(f"{count:,} {way}" for count, way in zip(counts, ways, strict=True) if count)
    return f"Of {counts.sum():,} episodes, {told}."
