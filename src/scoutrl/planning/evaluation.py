"""Exact values of given policies on a model."""

from collections.abc import Sequence

import numpy as np

from scoutrl.core.arrays import Array, Floats, Ints
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.threads import in_threads
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import over_blocks
from scoutrl.planning.members import member_values


def optimal_values(model: Model, tasks: Tasks, discount: float = 1.0) -> Floats:
    def solve_block(lanes: Ints) -> Floats:
        return induct(model, tasks.payoff(model, lanes), discount).value

    return np.concatenate(over_blocks(solve_block, model, len(tasks)))[: len(tasks)]


def policy_values(model: Model, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float = 1.0) -> Floats:
    """The value of policy i on task i."""
    plain = [policy for policy in policies if isinstance(policy, Policy)]
    if len(plain) < len(policies):
        return np.array(in_threads(lambda i: _value(model, tasks, i, policies[i], discount), range(len(tasks))))

    def follow_block(lanes: Ints) -> Floats:
        tables = stack_tables([plain[lane] for lane in lanes], model)
        return induct(model, tasks.payoff(model, lanes), discount, follow=tables).value

    return np.concatenate(over_blocks(follow_block, model, len(tasks)))[: len(tasks)]


def stack_tables(policies: Sequence[Policy], model: Model) -> Array:
    """Actions [H,S,B] in the model's indices, or probabilities [H,S,A,B] if any policy is stochastic."""
    tables = [policy.table_in(model.space) for policy in policies]
    if any(table.ndim == 3 for table in tables):
        tables = [table if table.ndim == 3 else np.eye(model.n_actions)[table] for table in tables]
    return np.stack(tables, axis=-1)


def _value(model: Model, tasks: Tasks, i: int, policy: Policy | Mixture, discount: float) -> float:
    payoff = tasks.payoff(model, np.array([i]))
    if isinstance(policy, Mixture):
        return float(member_values(model, payoff, policy, discount).mean())
    return float(induct(model, payoff, discount, follow=stack_tables([policy], model)).value[0])
