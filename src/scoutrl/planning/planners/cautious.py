"""The default planner: backward induction on smoothed rows and rewards, so that one lucky sample misleads it little.

The rows are those of `planning.smoothing`, and the rewards those of `planning.reward_means`. An outcome that nothing
foretells is worth an average one, and never more than staying put: no policy counts on a short cut that was not
seen. Of two equally good actions it takes the one that pays sooner.

For a target that is likely to be reached, it keeps the policy of the run's early part if all the data finds that one
as good, to within `slack`. The later episodes can then prove its value: see `planning.early`.
"""

from dataclasses import dataclass

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.errors import fraction
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.reach import plain_targets
from scoutrl.planning.early import early_part
from scoutrl.planning.planner import Plan, Planner, plan_in_blocks
from scoutrl.planning.reward_means import smoothed_payoff
from scoutrl.planning.smoothed_backward import induct_smoothed
from scoutrl.planning.smoothing import smoothed

_HASTE = 1 - 1e-13  # a discount that breaks ties: above rounding, and below any figure shown
_LIKELY = 0.5


@dataclass
class Cautious(Planner):
    slack: float = 0.005  # of the chance to reach a target; 0 always plans on all the data

    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        early = early_part(counts, tasks, discount) if self.slack and fraction("slack", self.slack) else None
        models = {part: smoothed(part) for part in (counts, *([early.counts] if early else []))}

        def induct(part: Counts, lanes: Ints, follow: Ints | None = None) -> tuple[Floats, Ints]:
            payoff = smoothed_payoff(tasks, part, models[part], lanes)
            return induct_smoothed(part.empirical, models[part], payoff, discount * _HASTE, wary=True, follow=follow)

        def solve_block(lanes: Ints) -> tuple[Floats, Ints]:
            value, actions = induct(counts, lanes)
            if early is None or value.max() < _LIKELY:
                return value, actions
            part, older = early.counts, actions.copy()
            np.copyto(older[:, : part.n_states], induct(part, lanes)[1], where=part.seen[:, :, None])
            worth, targets = induct(counts, lanes, older)[0], plain_targets(tasks)
            for j in np.flatnonzero((value >= _LIKELY) & (worth >= value - self.slack)):
                if (target := part.states.find(targets[lanes[j]])) >= 0:
                    value[j], actions[:, :, j] = worth[j], older[:, :, j]
                    early.tables[target] = actions[:, :, j]
            return value, actions

        return plan_in_blocks(solve_block, counts.empirical, len(tasks))

    def departure(self, counts: Counts) -> Floats:
        """[layers, S, A]: how far a backup can be from the observed mean, as a share of the values' range."""
        return (smoothed(counts).moved + (1 - _HASTE)).clip(0, 1).reshape(counts.shape)
