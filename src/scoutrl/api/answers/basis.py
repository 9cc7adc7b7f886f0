"""What the answers rest on: a solution's model, its tasks, and the confidence sets behind its bounds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scoutrl.certification.certifier import Certifier
from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.errors import ScoutError
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Solution
from scoutrl.core.tasks.base import ANY_STEP, Tasks
from scoutrl.core.tasks.reach import ReachTasks
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import block_size, blocks
from scoutrl.planning.evaluation import policy_values, stack_tables
from scoutrl.planning.planners.plugin import plugin_model


class Basis:
    """`model` is the known model, or the observed frequencies. On data, a policy may take any action."""

    def __init__(self, solution: Solution) -> None:
        if not isinstance(solution, Solution):
            raise ScoutError(f"expected the Solution that solve returns, not {type(solution).__name__}")
        if solution.source is None or solution.tasks is None:
            raise ScoutError("a saved solution holds neither its data nor its tasks: load the data and solve it again")
        self.tasks, self.discount, source = solution.tasks, solution.discount, solution.source
        self.certifier: Certifier | None = solution.certifier
        if isinstance(source, Model):
            self.model = source
        elif not source.transitions:
            raise ScoutError("the data holds no steps")
        else:
            self.model = plugin_model(self.certifier.counts if self.certifier else Counts(source, solution.per_step))

    def positions(self, given: Any) -> list[int]:
        """Of one task or several, by name or position."""
        several = isinstance(given, Iterable) and not isinstance(given, str)
        if not (found := list(dict.fromkeys(map(self.tasks.position, given if several else [given])))):
            raise ScoutError("there are no tasks")
        return found

    def only(self, positions: Sequence[int]) -> Tasks:
        """Some of the tasks, with the confidence sets that they have among all."""
        tasks = self.tasks
        if list(positions) == list(range(len(tasks))):
            return tasks
        if isinstance(tasks, ReachTasks):
            steps = None if tasks.due[0] == ANY_STEP else tasks.due[positions].tolist()
            return ReachTasks([tasks.targets[i] for i in positions], steps)
        return tasks.blend([{i: 1.0} for i in positions], [tasks.names[i] for i in positions])

    def blocks(self, n_tasks: int) -> list[Ints]:
        """On a small model they are as wide as the solution's own were, so that no other width is compiled."""
        is_small = self.model.horizon * self.model.space.available.size < 2**18
        return blocks(n_tasks, block_size(self.model, len(self.tasks) if is_small else n_tasks))

    def best_policies(self, tasks: Tasks) -> list[Policy]:
        """The optimal ones on `model`."""
        plans = (
            induct(self.model, tasks.payoff(self.model, lanes), self.discount) for lanes in self.blocks(len(tasks))
        )
        return [Policy(self.model.space, table) for plan in plans for table in plan.actions.transpose(2, 0, 1)][
            : len(tasks)
        ]

    def appraise(self, tasks: Tasks, policy: Policy | Mixture) -> Floats:
        """[3, N]: one policy's value on each task, and the interval around it, which is NaN where none is proved."""
        model, certifier, policies = self.model, self.certifier, [policy] * len(tasks)
        if model.counts is not None and isinstance(policy, Policy) and _strays(policy):
            counts = _with_every_action(model.counts)
            model = plugin_model(counts)
            certifier = certifier and Certifier(counts, certifier.delta, certifier.objections)
        if isinstance(policy, Mixture):
            value = policy_values(model, tasks, policies, self.discount)
        else:
            parts = self.blocks(len(tasks))
            tables = stack_tables([policy] * len(parts[0]), model)
            found = [induct(model, tasks.payoff(model, lanes), self.discount, follow=tables).value for lanes in parts]
            value = np.concatenate(found)[: len(tasks)]
        if certifier is None:
            return np.stack([value, *[value if model.counts is None else np.full_like(value, np.nan)] * 2])
        low, high = certifier.value_interval(tasks, policies, self.discount)
        return np.stack([np.fmin(np.fmax(value, low), high), low, high])


def _strays(policy: Policy) -> bool:
    """Whether it takes an action outside those that the data offers."""
    return policy.stochastic and bool(policy.table[:, ~policy.space.available].any())


def _with_every_action(counts: Counts) -> Counts:
    space = replace(counts.space, available=np.ones_like(counts.space.available))
    return Counts(replace(counts.data, space=space), counts.per_step)
