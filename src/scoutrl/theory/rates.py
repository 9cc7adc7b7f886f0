"""The episodes that the bounds ask for (Zhang, Ma and Singla 2020, Table 1), and the reward grid of Theorem 6."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from scoutrl.core.arrays import Floats, as_floats
from scoutrl.core.errors import ScoutError, fraction, positive, whole_number

if TYPE_CHECKING:
    import polars as pl


class RewardGrid:
    """Theorem 6: cut [0, 1] into M = 3H / epsilon segments, so that rewards [H,S,A] fall in N = M^(HSA) cells.

    A policy that is epsilon/3-optimal for a cell's centre is epsilon-optimal throughout the cell. So
    `UCBZero(log_tasks=grid.log_size)` serves any number of known rewards.
    """

    def __init__(self, n_states: int, n_actions: int, horizon: int, epsilon: float) -> None:
        self.levels = math.ceil(3 * whole_number("horizon", horizon) / positive("epsilon", epsilon))
        entries = horizon * whole_number("n_states", n_states) * whole_number("n_actions", n_actions)
        self.log_size = entries * math.log(self.levels)

    def snap(self, rewards: Any) -> Floats:
        """Each reward moved to the centre of its segment."""
        values = as_floats("rewards", rewards)
        if not ((values >= 0) & (values <= 1)).all():
            raise ScoutError("the grid covers rewards in [0, 1]")
        return (np.minimum(np.floor(values * self.levels), self.levels - 1) + 0.5) / self.levels


def episode_bounds(
    n_states: int,
    n_actions: int,
    horizon: int,
    epsilon: float,
    n_tasks: int = 1,
    p: float = 0.05,
    constant: float = 1.0,
) -> "pl.DataFrame":
    """Table 1 and Theorem 6, each times `constant`, which no source gives. Logarithms are those that a theorem states.

    Columns: `setting, tasks, bound, source, formula, episodes`.
    """
    import polars as pl

    s, a, h = map(whole_number, ("n_states", "n_actions", "horizon"), (n_states, n_actions, horizon))
    e, p, c = positive("epsilon", epsilon), fraction("p", p), positive("constant", constant)
    log_n, log_jin = math.log(whole_number("n_tasks", n_tasks)), math.log(max(s * a * h / (p * e), math.e))
    single = c * h**2 * s * a / e**2

    def implicit(factor: float, log_tasks: float) -> float:
        """The K with K = factor * (log_tasks + log(SAHK/p))."""
        episodes = max(factor, 1)
        for _ in range(100):
            episodes = max(factor * (log_tasks + math.log(s * a * h * episodes / p)), 1)
        return episodes

    theorem_1 = ("UCBZero, Theorem 1", "(log N + iota) H^5 SA/eps^2", implicit(h**3 * single, log_n))
    theorem_5 = ("Theorem 5", "log(N/p) H^2 SA/eps^2", single * (log_n - math.log(p)))
    grid = implicit(h**4 * s * a * single, math.log(max(3 * h / e, 1)))
    rf_rl = h**3 * s * single * log_jin + c * s**4 * a * h**7 * log_jin**3 / e
    rows = [
        ("task-specific", "1", "upper", "ORLC, stationary", "H^2 SA/eps^2", single),
        ("task-specific", "1", "lower", "stationary", "H^2 SA/eps^2", single),
        ("reward-free", "N", "upper", *theorem_1),
        ("reward-free", "any", "upper", "RF-RL-Explore", "iota H^5 S^2 A/eps^2 + iota^3 H^7 S^4 A/eps", rf_rl),
        ("reward-free", "any", "upper", "UCBZero, Theorem 6", "(log(3H/eps) + iota) H^6 S^2 A^2/eps^2", grid),
        ("reward-free", "any", "lower", "Jin et al., Theorem 4.1", "H^2 S^2 A/eps^2", s * single),
        ("task-agnostic", "N", "upper", *theorem_1),
        ("task-agnostic", "N", "lower", *theorem_5),
        ("task-agnostic", "any", "upper", "Theorem 5", "infinite", math.inf),
        ("task-agnostic", "any", "lower", "Theorem 5", "infinite", math.inf),
    ]
    return pl.DataFrame(rows, ["setting", "tasks", "bound", "source", "formula", "episodes"], orient="row")
