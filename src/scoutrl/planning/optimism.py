"""The bonus and the ceiling of optimistic Q-learning, which both phases of UCBZero and UCB-H share.

    b_t = c sqrt(H^3 (log N + iota) / t),    iota = log(SAHK / p).

Rewards in [low, high], a range that holds 0, get the same policies as if they were scaled to [0, 1] and termination
led to a state known to pay the scaled 0. In the user's units, b_t grows by the factor high - low, and H becomes
the ceiling (high - low) H + low * (steps to go).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats
from scoutrl.core.errors import fraction, positive, whole_number


@dataclass
class Bonus:
    c: float = 0.01
    p: float = 0.05
    n_tasks: int = 1
    log_tasks: float | None = None

    def first_bonus(self, shape: tuple[int, int, int], episodes: int) -> float:
        """b_1, for tables [H, S, A]."""
        n_tasks = whole_number("n_tasks", self.n_tasks)
        log_n = math.log(n_tasks) if self.log_tasks is None else positive("log_tasks", self.log_tasks)
        iota = math.log(math.prod(shape) * episodes / fraction("p", self.p))
        return positive("c", self.c) * math.sqrt(shape[0] ** 3 * (log_n + iota))


def scale(low: Any, high: Any, declared: bool, horizon: int, discount: float = 1.0) -> tuple[Floats, Floats]:
    """The factor on b_t, and the ceiling [H, ...]. A range within [0, 1] is taken as [0, 1] unless `declared`."""
    high = np.where((low >= 0) & (high <= 1) & (not declared), 1, np.maximum(high, 0))
    low, to_go = np.minimum(low, 0), np.cumsum(discount ** np.arange(horizon))[::-1]
    return high - low, (high - low) * horizon + np.multiply.outer(to_go, low)
