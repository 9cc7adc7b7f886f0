"""RF-RL-Plan, Algorithm 3 of Jin, Krishnamurthy, Simchowitz and Yu 2020.

Solve the task, with no bonus, on the per-step frequencies of RF-RL-Explore's second phase, whose episodes are i.i.d.
"""

from dataclasses import dataclass, field, replace

from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.planner import Plan, Planner
from scoutrl.planning.planners.plugin import Plugin, plugin_model


@dataclass
class RFRLPlan(Planner):
    """`solver` solves that model: exactly, or as `NPG()` does. Sampled rewards are averaged over both phases."""

    solver: Planner = field(default_factory=Plugin)

    per_step = True

    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        if not isinstance(self.solver, Planner):
            raise ScoutError(f"solver must be a planner, such as planners.NPG(), not {self.solver!r}")
        model = plugin_model(Counts(second_phase(counts.data), counts.per_step))
        return self.solver.plan_known(replace(model, counts=counts) if tasks.sampled else model, tasks, discount)


def second_phase(data: Dataset) -> Dataset:
    """The episodes that RF-RL-Explore drew from its mixture of policies."""
    first = data.origin.get("second_phase")
    if first is None or first >= data.episodes:
        raise ScoutError('this data has no second phase: collect it with method="rf-rl-explore", to its full budget')
    return replace(data, record=data.record.part(first, data.episodes), origin=data.origin | {"second_phase": 0})
