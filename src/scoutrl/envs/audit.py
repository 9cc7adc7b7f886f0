"""What a simulator's episodes show to be untrue in what it declared. Each finding is put right, and noted."""

from dataclasses import replace

import numpy as np

from scoutrl.core.arrays import Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import Episodes

_CHANCE = 1e-6  # of taking terminations that merely coincide for a clock


def audited(data: Dataset, declared_states: int | None, first: int) -> Dataset:
    """The simulator's own episodes begin with number `first`."""
    data, notes = without_false_ranges(data), []
    if declared_states is not None and data.n_states > declared_states:
        notes.append(
            f"State {data.states[declared_states]!r} is past the {declared_states:,} declared: none are assumed."
        )
    own = data.record.part(first, data.episodes)
    lengths = np.diff(own.offsets)
    cut = lengths[(lengths < data.horizon) & ~own.terminated[own.offsets[1:] - 1]]
    if cut.size and cut.max() == lengths.max():
        notes.append(
            f"Episodes were cut off after {cut.max():,} steps, before the horizon of {data.horizon:,}. "
            "Being cut off is not termination: later steps are taken to follow the same dynamics."
        )
    return _without_clock(replace(data, notes=(*data.notes, *notes)), own)


def without_false_ranges(data: Dataset) -> Dataset:
    notes, ranges = [], dict(data.reward_ranges)
    for (name, ends), paid in zip(data.reward_ranges.items(), data.record.rewards.T, strict=True):
        if ends is not None and paid.size and not ends[0] <= paid.min() <= paid.max() <= ends[1]:
            ranges[name] = None
            notes.append(
                f"{name} was declared to lie in [{ends[0]:g}, {ends[1]:g}] and spans [{paid.min():g}, {paid.max():g}]: "
                "the declared range is not used."
            )
    return replace(data, reward_ranges=ranges, notes=(*data.notes, *notes))


def as_played(data: Dataset, first: int) -> Dataset:
    """With the termination flags that `audited` cleared."""
    return _with_last_flags(data, data.record.part(first, data.episodes), True) if data.origin.get("clock") else data


def _without_clock(data: Dataset, own: Episodes) -> Dataset:
    """A simulator may report its time limit as termination. Pooled over steps, that would end episodes at any time."""
    length = int(np.diff(own.offsets).max(initial=0))
    last = _last_steps(own, length)
    if len(last) < 2 or not own.terminated[last].all():
        return data
    keys = (own.state.astype(np.int64) * data.n_actions + own.action) * data.n_states + own.next_state
    _, kind = np.unique(keys, return_inverse=True)
    chance = np.bincount(kind, own.terminated) / np.bincount(kind)
    if np.log(chance[kind[last]]).sum() > np.log(_CHANCE):
        return data
    finding = f"Every episode that reaches {length:,} steps terminates there, on moves that continue at other steps: "
    if length == data.horizon and own.terminated.sum() == len(last):
        note, data = "that is a time limit, and is recorded as one.", _with_last_flags(data, own, False)
        return replace(data, notes=(*data.notes, finding + note), origin=data.origin | {"clock": True})
    note = "each step gets its own model. If that is a time limit, return it as truncated, and fewer episodes will do."
    return replace(data, per_step=True, notes=(*data.notes, finding + note))


def _last_steps(record: Episodes, length: int) -> Ints:
    return record.offsets[1:][np.diff(record.offsets) == length] - 1


def _with_last_flags(data: Dataset, own: Episodes, flag: bool) -> Dataset:
    terminated = data.record.terminated.copy()
    terminated[len(terminated) - len(own.terminated) + _last_steps(own, data.horizon)] = flag
    return replace(data, record=data.record._replace(terminated=terminated))
