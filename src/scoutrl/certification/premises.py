"""What bounds from a data set rest on: how it is counted, its share of delta, and the assumptions in words."""

from typing import Any, NamedTuple

import numpy as np

from scoutrl.certification.certifier import Certifier
from scoutrl.core.arrays import Floats
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.reach import ReachTasks

POOLED_SHARE = 0.9  # of delta, where the data decides; counts per step get the rest


class Premises(NamedTuple):
    certifier: Certifier
    notes: tuple[str, ...]


def premises(
    data: Dataset, tasks: Tasks | None, delta: float, per_step: bool | None = None, check: bool = True
) -> Premises:
    """`per_step` is the user's choice, if any. Without `check`, the data is checked only to make that choice."""
    objections, notes = data.objections, data.notes
    found = True if tasks is not None and tasks.sampled and _by_step(tasks) else data.per_step
    left_to_data = per_step is None and found is None
    if left_to_data:
        delta *= 1 - POOLED_SHARE if found else POOLED_SHARE
    if found and per_step is False:
        objections += ("The dynamics or the rewards depend on the step, so they cannot be pooled: pass per_step=True.",)
    if per_step and not data.has_episodes:
        raise ScoutError("counts per step need episodes, and this table has none: name its episode or step column")
    counts = Counts(data, bool(found if per_step is None else per_step))
    return Premises(Certifier(counts, delta, objections), notes)


def _by_step(tasks: Any) -> bool:
    """Whether the rewards, or the means that they are drawn from, are known to depend on the step."""
    inner = getattr(tasks, "base", None) or getattr(tasks, "means", None)
    return _by_step(inner) if inner else getattr(tasks, "by_step", False)


def assumptions(counts: Counts, tasks: Tasks) -> tuple[str, ...]:
    data, drawn = counts.data, " and rewards" if tasks.sampled else ""
    said = [f"The state is Markov: next states{drawn} depend on no earlier history."]
    if not counts.per_step:
        said.append(f"The dynamics{drawn} are the same at every step.")
    if not isinstance(tasks, ReachTasks):
        said += _interval("One step's reward", tasks.ranges(data))
        said += _interval("The reward still to come", tasks.to_go)
    if data.space.available.all():
        said.append(f"The optimum is over all {data.n_actions:,} actions.")
    else:
        said.append("The optimum is over the actions available in each state.")
    if counts.missing.any():
        said.append(
            "Whether a step's outcome is missing depends only on its state, action and outcome. "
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
