"""The early part of a run. A policy planned on it alone can be tested on the rest, which proves its value cheaply.

`certification.rehearsal` covers every such policy at once, so they are few: one for each of a fixed list of cuts, and
each state listed by then as the target. The cuts are far apart, so that an explorer has time to play one policy.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.mixture import Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.reach import plain_targets

CUTS = 32 * 4 ** np.arange(10)  # in episodes
_GROWTH = 3  # a cut is used once the run is this many times as long


class Early:
    def __init__(self, whole: Counts) -> None:
        self.episodes = int(CUTS[whole.data.episodes >= _GROWTH * CUTS][-1])
        self.counts = Counts(whole.data.head(self.episodes).without_hindsight(), whole.per_step)
        self.tables: dict[int, Ints] = {}  # by target: policies [H,S] that act on this part alone wherever it has data


_parts: WeakKeyDictionary[Counts, Early] = WeakKeyDictionary()


def early_part(counts: Counts, tasks: Tasks, discount: float) -> Early | None:
    """Only for plain reach tasks, on episodes that `explore` played: in a known order, with no outcome missing."""
    data = counts.data
    is_played = data.ordered and "logs" not in data.origin and not counts.missing.any()
    if not (is_played and plain_targets(tasks, discount) and data.episodes >= _GROWTH * CUTS[0]):
        return None
    if counts not in _parts:
        _parts[counts] = Early(counts)
    return _parts[counts]


def are_early(counts: Counts, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float) -> Flags:
    """Whether policy i is the early one for task i."""
    if not ((targets := plain_targets(tasks, discount)) and (early := _parts.get(counts))):
        return np.zeros(len(tasks), dtype=bool)
    tables = (early.tables.get(counts.states.find(target), ()) for target in targets)
    return np.array(
        [isinstance(p, Policy) and np.array_equal(p.table, t) for p, t in zip(policies, tables, strict=True)]
    )
