"""What the methods share that plan on their counts again after every episode."""

from dataclasses import dataclass

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.errors import positive
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import largest, maximum, store, where
from scoutrl.exploration.explorer import Proposal, SerialExplorer
from scoutrl.exploration.history import History
from scoutrl.exploration.ledger import GROUP, Ledger, group_at, row_width


@dataclass(kw_only=True)
class ReplanningExplorer(SerialExplorer):
    """`tables` has a `ledger`, and a `policy` that marks every best action with 1, so that ties are drawn at random.

    growth: plan again only once the episodes have grown by this share. At 0, as published, after every episode.
    """

    growth: float = 0.0

    def blank_tables(self, history: History, pooled: bool) -> tuple[Ints, Ledger, Floats]:
        """A uniform policy, no counts, and the schedule for `is_due`. A step-dependent model is never pooled."""
        shape = history.table_shape(type(self).__name__)
        ledger = Ledger.empty(shape, pooled and not history.recorder.blank.per_step)
        policy = np.ones((*shape[:2], ledger.padded), np.int8)
        growth = 0.0 if self.growth == 0 else positive("growth", self.growth)
        return policy, ledger, np.array([0.0, 0.0, growth])

    def propose(self, history: History) -> Proposal | None:
        return None if self.stopped else Proposal(self.tables.policy[:, :, : history.n_actions] * 1.0)

    def resume(self, history: History) -> bool:
        self.tables = self.tables._replace(ledger=self.tables.ledger.with_room(history.horizon))
        return True


@kernel
def is_due(schedule: Floats) -> bool:
    """Count an episode, and say whether to plan. `schedule` is the episodes, those at the last plan, and `growth`."""
    schedule[0] += 1
    due = schedule[0] >= schedule[1] * (1 + schedule[2])
    if due:
        schedule[1] = schedule[0]
    return due


@kernel
def mark_best(policy: Ints, ledger: Ledger, h: int, s: int, q: Floats) -> float:
    """Mark the actions at which a state's values `q` [P] are greatest, and return that value."""
    top = group_at(q, 0)
    for a in range(GROUP, row_width(ledger), GROUP):
        top = maximum(top, group_at(q, a))
    best: float = largest(top)
    for a in range(0, row_width(ledger), GROUP):
        store(policy, (h, s, a), where(group_at(q, a) == best, 1.0, 0.0))
    return best
