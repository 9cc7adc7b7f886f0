"""What bounds from a data set rest on: how it is counted, its share of delta, and the assumptions in words."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from scoutrl.certification.certifier import Certifier
from scoutrl.core.arrays import Floats
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.reach import ReachTasks
from scoutrl.core.tasks.sampled import GivenSamples, RecordedTasks

POOLED_SHARE = 0.9  # of delta, where the data decides; counts per step get the rest
_MOST_CHECKED = 8  # tasks given as samples


class Premises(NamedTuple):
    certifier: Certifier
    notes: tuple[str, ...]


def premises(
    data: Dataset, tasks: Tasks | None, delta: float, per_step: bool | None = None, check: bool = True
) -> Premises:
    """`per_step` is the user's choice, if any. Without `check`, the data is checked only to make that choice."""
    if per_step and not data.has_episodes:
        raise ScoutError("counts per step need episodes, and this table has none: name its episode or step column")
    drawn = _source(tasks) if tasks is not None and tasks.sampled else None
    checked = _with_samples(data, drawn) if isinstance(drawn, GivenSamples) else data
    known = True if per_step or getattr(drawn, "by_step", False) else checked.per_step
    found, objections, notes = bool(known), data.objections, data.notes
    if data.unnamed_endings and tasks is not None and _pays_on_arrival(_source(tasks)):
        objections += (
            "These tasks depend on where a step leads, and terminating steps name no next state: "
            'log each episode\'s final state, if only as a label such as "end".',
        )
    if (known is None and per_step is None) or (check and (known is None or not data.markov)):
        from scoutrl.certification import checks

        found, refuted, remarks = checks.check(
            checked, per_step=known, markov=not check, rewards=isinstance(drawn, RecordedTasks | GivenSamples)
        )
        objections, notes = objections + refuted, notes + (() if found and per_step is False else remarks)
    if known is None and per_step is None:
        delta *= 1 - POOLED_SHARE if found else POOLED_SHARE
    if found and per_step is False:
        objections += ("The dynamics or the rewards depend on the step, so they cannot be pooled: pass per_step=True.",)
    counts = Counts(data, found if per_step is None else per_step)
    return Premises(Certifier(counts, delta, objections), notes)


def _source(tasks: Any) -> Tasks:
    """What blends and draws are made from."""
    inner = getattr(tasks, "base", None) or getattr(tasks, "means", None)
    return _source(inner) if inner else tasks


def _pays_on_arrival(tasks: Tasks) -> bool:
    return isinstance(tasks, ReachTasks) or getattr(tasks, "by_outcome", False)


def _with_samples(data: Dataset, tasks: Tasks) -> Dataset:
    """With evenly spaced tasks' samples as its rewards. They may depend on the step even where the dynamics do not."""
    lanes = np.arange(0, len(tasks), -(-len(tasks) // _MOST_CHECKED))
    record = data.record._replace(rewards=tasks.samples(data, lanes, slice(None)))
    names = dict.fromkeys(tasks.names[lane] for lane in lanes)
    return replace(data, record=record, reward_ranges=names, per_step=data.per_step or None)


def assumptions(counts: Counts, tasks: Tasks) -> tuple[str, ...]:
    data, drawn = counts.data, " and rewards" if tasks.sampled else ""
    said = [f"The state is Markov: next states{drawn} depend on no earlier history."]
    if not counts.per_step:
        said.append(f"The dynamics{drawn} are the same at every step.")
    if data.space.declared_states is not None:
        said.append(f"There are at most {data.space.declared_states:,} states.")
    if not isinstance(tasks, ReachTasks):
        said += _interval("One step's reward", tasks.ranges(data))
        said += _interval("The reward still to come", tasks.to_go)
    if "logs" not in data.origin:  # logs say which actions they compare against
        every = f"all {data.n_actions:,} actions" if data.space.available.all() else "each state's available actions"
        said.append(f"The optimum is over {every}.")
    if counts.missing.any() and not data.missing_at_random:
        said.append(
            "An outcome goes missing by a chance that depends only on the state, the action and itself, or is cut "
            "off whatever it was. "
            f"The {counts.missing.sum():,} such steps count as the worst case below and the best above."
        )
    return (*said, *data.assumptions)


def _interval(what: str, intervals: Floats | None) -> list[str]:
    if intervals is None:
        return []
    distinct = np.unique(intervals[~np.isnan(intervals).any(axis=1)], axis=0)
    if len(distinct) > 1:
        return [f"{what} lies in its task's range, within [{np.min(distinct):g}, {np.max(distinct):g}]."]
    return [f"{what} lies in [{low:g}, {high:g}]." for low, high in distinct]
