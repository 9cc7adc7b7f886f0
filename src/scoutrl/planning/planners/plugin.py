"""Certainty equivalence: backward induction on the observed frequencies."""

from dataclasses import dataclass, replace

import numpy as np

from scoutrl.core.counts import Counts
from scoutrl.core.model import Model, Rows
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.planner import Plan, Planner, optimal_plan


@dataclass
class Plugin(Planner):
    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        return optimal_plan(plugin_model(counts), tasks, discount)


def plugin_model(counts: Counts) -> Model:
    """An action with no observed outcome stays where it is, and is picked only where all are like that."""
    model = counts.empirical
    indptr, outcome, prob = model.rows
    is_empty = indptr[1:] == indptr[:-1]
    empty = np.flatnonzero(is_empty)
    rows = Rows(
        indptr + np.concatenate([[0], np.cumsum(is_empty)]),
        np.insert(outcome, indptr[empty], empty // counts.n_actions % counts.n_states),
        np.insert(prob, indptr[empty], 1.0),
    )
    tried = model.allowed & ~is_empty.reshape(counts.shape)
    return replace(model, rows=rows, allowed=np.where(tried.any(axis=2, keepdims=True), tried, model.allowed))
