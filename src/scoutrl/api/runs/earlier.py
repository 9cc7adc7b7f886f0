"""Earlier runs and logs, as the first episodes of a new run."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels
from scoutrl.core.recorder import Recorder

SAME_SYSTEM = "The earlier data comes from the same system, with the same start distribution."


def as_dataset(given: Any) -> Dataset:
    if isinstance(given, str | PathLike):
        from scoutrl.io.store import load_dataset

        return load_dataset(given)
    if not isinstance(given, Dataset):
        raise ScoutError(f"expected a Dataset or a saved one, not {type(given).__name__}: read logs with read_logs")
    return given


def seeded_recorder(blank: Dataset, earlier: Dataset | None, environment: str) -> Recorder:
    """A recorder for the source that `blank` describes, which already holds the earlier episodes."""
    if earlier is None:
        return Recorder(blank)
    if earlier.reward_ranges and (
        absent := [name for name in blank.reward_ranges if name not in earlier.reward_ranges]
    ):
        raise ScoutError(
            f"the earlier data has the rewards {', '.join(earlier.reward_ranges)}, and not {absent[0]}: "
            "name its reward columns as the source does, or read it without any"
        )
    if blank.per_step and not earlier.has_episodes:
        raise ScoutError("the model depends on the step, and the earlier data does not say at which steps it was seen")
    unlisted = [label for label in earlier.states if blank.states.find(label) < 0]
    if unlisted and blank.space.complete:
        blank.states.index(unlisted[0])
    states = Labels([*blank.states, *unlisted]) if unlisted else blank.states
    available = np.pad(blank.space.available, ((0, len(unlisted)), (0, 0)), constant_values=True)
    start: Any = None
    if earlier.start is not None:
        start = np.bincount(earlier.states.positions_in(states), earlier.start, len(states))
    is_same = earlier.origin.get("environment") == environment
    notes = [f"The first {earlier.episodes:,} episodes are earlier data."]
    if left_out := sorted(set(blank.reward_ranges) ^ set(earlier.reward_ranges)):
        notes.append(f"The earlier data and the source do not both have {', '.join(left_out)}, so it is left out.")
    blank = replace(blank, space=replace(blank.space, states=states, available=available), start=start)
    blank = replace(blank, ordered=blank.ordered and is_same)  # only the same source's episodes make one run with ours
    blank = replace(blank, missing_at_random=True, assumptions=(*blank.assumptions, SAME_SYSTEM), notes=tuple(notes))
    recorder = Recorder(inherit(blank, earlier))
    recorder.extend(earlier, 0, earlier.episodes, masks=is_same and blank.per_step is None)
    return recorder


def inherit(data: Dataset, other: Dataset) -> Dataset:
    """What holds of `data` once it includes the episodes of `other`."""
    texts: dict[str, Any] = {
        name: tuple(dict.fromkeys(getattr(data, name) + getattr(other, name))) for name in ("assumptions", "objections")
    }
    return replace(
        data,
        per_step=data.per_step if data.per_step == other.per_step else data.per_step or other.per_step or None,
        markov=data.markov and other.markov,
        ordered=data.ordered and other.ordered,
        has_episodes=data.has_episodes and other.has_episodes,
        missing_at_random=data.missing_at_random
        and (other.missing_at_random or MISSING not in other.record.next_state),
        unnamed_endings=data.unnamed_endings or other.unnamed_endings,
        **texts,
    )


def joined(data: Dataset, earlier: Dataset) -> Dataset:
    """Without the rewards that the earlier episodes lack, and with an objection if the two contradict each other."""
    own, before = data.record.part(earlier.episodes, data.episodes), data.record.part(0, earlier.episodes)
    if own.size and before.size and not np.isin(own.state, before.state).any():
        example = f"{data.states[before.state[0]]!r} there and {data.states[own.state[0]]!r} here"
        objection = f"The earlier data shares no state with this run ({example}): label both in the same way."
        data = replace(data, objections=(*data.objections, objection))
    if data.start is not None and own.size and (odd := _contradicted(data.start, own)) is not None:
        objection = f"This run starts in {data.states[odd]!r} more or less often than the earlier data's start= says."
        data = replace(data, objections=(*data.objections, f"{objection} Read that data with the true start."))
    if earlier.reward_ranges:
        return data
    return replace(data, reward_ranges={}, record=Episodes._make([*data.record[:-1], data.record.rewards[:, :0]]))


def _contradicted(start: Floats, own: Episodes) -> int | None:
    """A state whose share of the starts refutes its chance, by a likelihood ratio with a flat prior."""
    from scipy.special import betaln, xlogy

    hits = np.bincount(own.state[own.offsets[:-1]], minlength=len(start))
    surprise = betaln(hits + 1, own.size - hits + 1) - xlogy(hits, start) - xlogy(own.size - hits, 1 - start)
    return int(surprise.argmax()) if surprise.max() > np.log(1000 * len(start)) else None
