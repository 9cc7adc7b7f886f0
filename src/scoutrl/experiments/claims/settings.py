"""The models and measurements that the claims about UCBZero share."""

import numpy as np
import polars as pl

from scoutrl.api.solving import solve
from scoutrl.core.arrays import Floats
from scoutrl.core.dataset import Dataset
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.models import double_chain
from scoutrl.planning.evaluation import optimal_values
from scoutrl.planning.members import member_values
from scoutrl.planning.planners.ucbzero import UCBZero

CHAIN = "`double_chain(5, horizon=5)`"
PROVABLE = 1.0  # the c at which Azuma-Hoeffding gives optimism


def chain() -> MDP:
    return double_chain(5, horizon=5).with_rewards(None)


def random_tasks(mdp: MDP, count: int, seed: int) -> Tasks:
    """Uniform rewards [S,A]. More tasks begin as fewer do."""
    return Tasks.from_array(np.random.default_rng(seed).random((count, mdp.n_states, mdp.n_actions)))


def budgets(first: int, last: int) -> list[int]:
    """From 10^first to 10^last, two to a decade."""
    return np.logspace(first, last, 2 * (last - first) + 1).round().astype(int).tolist()


def worst_gaps(mdp: MDP, data: Dataset, tasks: Tasks) -> Floats:
    """[K]: the worst task's exact gap, had UCBZero's second phase stopped after each episode."""
    mixtures, best = solve(data, tasks, planner=UCBZero(), certify=False).policies, optimal_values(mdp, tasks)
    worst, counts = np.zeros(data.episodes), np.arange(1, data.episodes + 1)
    for i, mixture in enumerate(mixtures):
        values = member_values(mdp, tasks.payoff(mdp, np.array([i])), mixture)  # type: ignore[arg-type]
        np.maximum(worst, best[i] - values.cumsum() / counts, out=worst)
    return worst


def episodes_until(gaps: Floats, epsilon: float) -> float | None:
    """The number of episodes from which the gap stays within epsilon, or None if it ends outside."""
    return None if gaps[-1] > epsilon else float(np.flatnonzero(gaps > epsilon).max(initial=-1) + 2)


def by_constant(table: pl.DataFrame) -> list[tuple[float, pl.DataFrame]]:
    return [(c, table.filter(c=c)) for c in table["c"].unique().sort(descending=True)]


def tuning(passes: dict[float, bool]) -> str:
    """The caveat for a criterion that was tried at several c."""
    if passes[PROVABLE] or not any(passes.values()):
        return ""
    return f"Needs a tuned constant: it holds at c = {max(c for c in passes if passes[c]):g}, not at the provable 1."
