"""The planning phase of ZeroRMax, Appendix A of Jin, Krishnamurthy, Simchowitz and Yu 2020.

Draw one episode uniformly, and plan for the task on the model that the explorer held when it began: the observed
frequencies in the known (s,h), and a step from (s,h) to (s,h+1) in the others.
"""

from dataclasses import dataclass, replace

import numpy as np

from scoutrl.core.counts import Counts
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.known import known_model, known_states
from scoutrl.planning.planner import Plan, Planner, optimal_plan


@dataclass
class ZeroRMaxPlan(Planner):
    """`m` is by default the explorer's, and `seed` draws the episode. Sampled rewards come from all the data."""

    m: int | None = None
    seed: int = 0

    per_step = True

    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        data = counts.data
        if (m := data.origin.get("m") if self.m is None else self.m) is None:
            raise ScoutError("ZeroRMax did not collect this data: pass the planner ZeroRMaxPlan(m=...)")
        episode = np.random.default_rng(whole_number("seed", self.seed, 0)).integers(max(1, data.episodes))
        earlier = Counts(data.head(int(episode)), counts.per_step)
        model = known_model(earlier, known_states(earlier, whole_number("m", m)))
        model = replace(model, start=counts.empirical.start, counts=counts if tasks.sampled else earlier)
        return optimal_plan(model, tasks, discount)
