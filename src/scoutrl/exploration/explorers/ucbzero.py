"""The exploration phase of UCBZero, as Algorithm 1 of Zhang, Ma and Singla 2020 prints it.

It is `qlearning` with no reward and the bonus 2 b_t, where

    b_t = c sqrt(H^3 (log N + iota) / t),    iota = log(SAHK / p).
"""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from scoutrl.core.errors import fraction, positive, whole_number
from scoutrl.exploration.explorer import SerialExplorer
from scoutrl.exploration.history import History
from scoutrl.exploration.qlearning import NO_REWARD, Tables, learn


@dataclass
class UCBZero(SerialExplorer):
    """The paper gives no value for `c`: its proof works at 1, and far smaller values explore sooner.

    `log_tasks` is log N in place of `n_tasks`, for an N too large to write down.
    """

    c: float = 0.01
    p: float = 0.05
    n_tasks: int = 1
    log_tasks: float | None = None

    needs_budget = True
    learn = learn

    def first_bonus(self, shape: tuple[int, int, int], episodes: int) -> float:
        """b_1, for tables [H, S, A]."""
        n_tasks = whole_number("n_tasks", self.n_tasks)
        log_n = math.log(n_tasks) if self.log_tasks is None else positive("log_tasks", self.log_tasks)
        iota = math.log(math.prod(shape) * episodes / fraction("p", self.p))
        return positive("c", self.c) * math.sqrt(shape[0] ** 3 * (log_n + iota))

    def begin(self, history: History) -> None:
        shape = history.table_shape("UCBZero")
        bonus = self.first_bonus(shape, history.required_budget("UCBZero"))
        self.tables = Tables.initial(shape, np.full(history.horizon, float(history.horizon)), 2 * bonus, NO_REWARD)

    def notes(self) -> dict[str, Any]:
        return asdict(self) | {"first_bonus": self.tables.first_bonus / 2}
