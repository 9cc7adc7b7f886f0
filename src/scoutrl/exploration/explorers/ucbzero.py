"""The exploration phase of UCBZero, as Algorithm 1 of Zhang, Ma and Singla 2020 prints it.

It is `qlearning` with no reward and the bonus 2 b_t, where

    b_t = c sqrt(H^3 (log N + iota) / t),    iota = log(SAHK / p).
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from scoutrl.exploration.explorer import SerialExplorer
from scoutrl.exploration.history import History
from scoutrl.exploration.qlearning import NO_REWARD, Tables, learn, learn_step
from scoutrl.planning.optimism import Bonus


@dataclass
class UCBZero(Bonus, SerialExplorer):
    """The paper gives no value for `c`: its proof works at 1, and far smaller values explore sooner.

    `log_tasks` is log N in place of `n_tasks`, for an N too large to write down.
    """

    needs_budget = True
    learn, learn_step = learn, learn_step

    def begin(self, history: History) -> None:
        shape = history.table_shape("UCBZero")
        bonus = self.first_bonus(shape, history.required_budget("UCBZero"))
        self.tables = Tables.initial(shape, np.full(history.horizon, float(history.horizon)), 2 * bonus, NO_REWARD)

    def notes(self) -> dict[str, Any]:
        return asdict(self) | {"first_bonus": self.tables.first_bonus / 2}
