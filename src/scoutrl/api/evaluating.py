"""`evaluate`: the truth about a solution, on a known model."""

import polars as pl

from scoutrl.api.solving import tasks_for
from scoutrl.core.errors import ScoutError
from scoutrl.core.mdp import MDP
from scoutrl.core.solution import Solution
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning.evaluation import optimal_values, policy_values


def evaluate(mdp: MDP, solution: Solution, tasks: Tasks | None = None) -> pl.DataFrame:
    """Each policy's exact `value`, the `optimal` value and their `gap`.

    `tasks` stands in for the solution's own: pass the true means of sampled rewards, or a loaded solution's tasks.
    """
    if not isinstance(mdp, MDP):
        raise ScoutError(f"evaluate needs a known MDP, not {type(mdp).__name__}")
    truth = tasks_for(mdp, tasks or solution.tasks)
    if len(truth) != len(solution) or (tasks is None and truth.names != solution.names):
        raise ScoutError(f"the solution's {len(solution)} tasks are not at hand: pass them as tasks=")
    value = policy_values(mdp, truth, solution.policies, solution.discount)
    optimal = optimal_values(mdp, truth, solution.discount)
    return pl.DataFrame({"task": solution.names, "value": value, "optimal": optimal, "gap": (optimal - value).clip(0)})
