"""The default planner: backward induction on rows that are shrunk towards their state's average."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from scoutrl.core.counts import Counts
from scoutrl.core.model import Rows
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.planner import Plan, Planner, optimal_plan
from scoutrl.planning.planners.plugin import plugin_model


@dataclass
class Cautious(Planner):
    """`strength` is the number of pseudo-counts that a row takes from the average of its state's rows."""

    strength: float = 1.0

    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        model = plugin_model(counts)
        frequencies = model.rows.to_matrix(model.n_outcomes)
        allowed, visits = model.allowed.ravel(), counts.visits.reshape(-1, 1)
        state = np.arange(allowed.size) // model.n_actions
        members = sparse.csr_array((allowed * 1.0, (np.arange(allowed.size), state)))
        averages = (members.T @ frequencies).multiply(1 / members.sum(axis=0)[:, None])
        shrunk = frequencies.multiply(visits) + self.strength * (members @ averages)
        return optimal_plan(replace(model, rows=Rows.from_matrix(shrunk).normalised()), tasks, discount)
