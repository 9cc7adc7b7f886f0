"""Certainty equivalence: backward induction on the observed frequencies.

An action with no observed outcome leads to a uniformly drawn state, as in Kaufmann et al. 2021. On the benchmark's
models that needs fewer episodes than staying put, ending the episode, or never picking it.
"""

from dataclasses import dataclass, replace

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.model import Model, Rows
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.planner import Plan, Planner, optimal_plan, plan_in_blocks
from scoutrl.planning.smoothed_backward import induct_smoothed
from scoutrl.planning.smoothing import Smoothed


@dataclass
class Plugin(Planner):
    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        observed = counts.empirical
        untried = np.diff(observed.rows.indptr) == 0
        if not (untried & observed.allowed.ravel()).any():
            return optimal_plan(observed, tasks, discount)
        no_pool, zeros = observed.rows._replace(indptr=np.zeros(2, np.int64)), np.zeros(len(untried))
        uniform = (np.arange(observed.n_outcomes) < counts.n_states) / counts.n_states
        model = Smoothed(observed.rows, no_pool, zeros.astype(np.int64), zeros, untried * 1.0, uniform, untried * 1.0)
        paying = plugin_model(counts)  # a reward that depends on the outcome is that of staying put

        def solve_block(lanes: Ints) -> tuple[Floats, Ints]:
            return induct_smoothed(observed, model, tasks.payoff(paying, lanes), discount, wary=False)

        return plan_in_blocks(solve_block, observed, len(tasks))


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
