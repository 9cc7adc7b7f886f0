"""The default planner: backward induction on smoothed rows and rewards, so that one lucky sample misleads it little.

The rows are those of `planning.smoothing`, and the rewards those of `planning.reward_means`. An outcome that nothing
foretells is worth an average one, and never more than staying put: no policy counts on a short cut that was not
seen. Of two equally good actions it takes the one that pays sooner.
"""

from dataclasses import dataclass

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.planner import Plan, Planner, plan_in_blocks
from scoutrl.planning.reward_means import smoothed_payoff
from scoutrl.planning.smoothed_backward import induct_smoothed
from scoutrl.planning.smoothing import smoothed

_HASTE = 1 - 1e-13  # a discount that breaks ties: above rounding, and below any figure shown


@dataclass
class Cautious(Planner):
    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        model, observed = smoothed(counts), counts.empirical

        def solve_block(lanes: Ints) -> tuple[Floats, Ints]:
            payoff = smoothed_payoff(tasks, counts, model, lanes)
            return induct_smoothed(observed, model, payoff, discount * _HASTE, wary=True)

        return plan_in_blocks(solve_block, observed, len(tasks))

    def departure(self, counts: Counts) -> Floats:
        """[layers, S, A]: how far a backup can be from the observed mean, as a share of the values' range."""
        return (smoothed(counts).moved + (1 - _HASTE)).clip(0, 1).reshape(counts.shape)
