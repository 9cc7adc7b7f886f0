"""Exact values of given policies on a model."""

from collections.abc import Sequence

import numpy as np

from scoutrl.core.arrays import Array, Floats, Ints
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Payoff, Tasks
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import WIDE, blocks, over_blocks


def optimal_values(model: Model, tasks: Tasks, discount: float = 1.0) -> Floats:
    def solve_block(lanes: Ints) -> Floats:
        return induct(model, tasks.payoff(model, lanes), discount).value

    return np.concatenate(over_blocks(solve_block, model, len(tasks)))[: len(tasks)]


def policy_values(model: Model, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float = 1.0) -> Floats:
    """The value of policy i on task i."""
    plain = [policy for policy in policies if isinstance(policy, Policy)]
    if len(plain) < len(policies):
        payoffs = (tasks.payoff(model, np.full(WIDE, i)) for i in range(len(tasks)))
        return np.array([_mixed_value(model, *pair, discount) for pair in zip(payoffs, policies, strict=True)])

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


def _mixed_value(model: Model, payoff: Payoff, policy: Policy | Mixture, discount: float) -> float:
    """The average value of the members, each distinct one evaluated once."""
    if isinstance(policy, Policy):
        return float(induct(model, payoff, discount, follow=stack_tables([policy] * WIDE, model)).value[0])
    firsts = np.union1d([0], policy.changes.member)
    values = [
        induct(model, payoff, discount, follow=stack_tables([policy.member(k) for k in firsts[lanes]], model)).value
        for lanes in blocks(len(firsts), WIDE)
    ]
    return float(np.average(np.concatenate(values)[: len(firsts)], weights=np.diff(firsts, append=policy.size)))
