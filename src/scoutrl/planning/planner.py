"""What a planner is, and exact planning on a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.errors import require_memory
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import over_blocks


class Plan(NamedTuple):
    value: Floats  # [N]: the planner's estimate of each policy's value
    policies: Sequence[Policy | Mixture]


class Planner(ABC):
    per_step: bool | None = None  # True for a method that is printed with per-step counts

    @abstractmethod
    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan: ...

    def plan_known(self, model: Model, tasks: Tasks, discount: float) -> Plan:
        return optimal_plan(model, tasks, discount)


def optimal_plan(model: Model, tasks: Tasks, discount: float) -> Plan:
    return plan_in_blocks(lambda lanes: induct(model, tasks.payoff(model, lanes), discount)[:2], model, len(tasks))


def plan_in_blocks(solve_block: Callable[[Ints], tuple[Floats, Ints]], model: Model, n_tasks: int) -> Plan:
    """`solve_block` gives a block's values [B] and actions [H,S,B]. Each policy is a view of its block."""
    job = f"{n_tasks:,} policies of {model.horizon:,} steps and {model.n_states:,} states"
    require_memory(float(n_tasks + 32) * model.horizon * model.n_states, job, "solve fewer tasks at a time")
    values, actions = zip(*over_blocks(solve_block, model, n_tasks), strict=True)
    seen = None if model.counts is None else model.counts.seen
    policies = [Policy(model.space, table, seen) for block in actions for table in block.transpose(2, 0, 1)]
    return Plan(np.concatenate(values)[:n_tasks], policies[:n_tasks])
