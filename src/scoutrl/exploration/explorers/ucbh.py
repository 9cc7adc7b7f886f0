"""UCB-H (Jin, Allen-Zhu, Bubeck and Jordan 2018), the single-task baseline: the one method that a reward steers.

It is `qlearning` on one recorded reward, with b_t = c sqrt(H^3 iota / t) and iota = log(SAHK / p). On that reward and
range the planner UCBZero replays the same updates, and so returns the mixture of the policies that were played.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoutrl.core.errors import ScoutError
from scoutrl.core.tasks.base import Tasks, position_of
from scoutrl.exploration.explorer import SerialExplorer
from scoutrl.exploration.history import History
from scoutrl.exploration.qlearning import Tables, learn, learn_step
from scoutrl.planning.optimism import Bonus, scale


@dataclass
class UCBH(SerialExplorer):
    """`reward` is the name or position of one of the source's rewards; `MDP.with_rewards` gives a model others."""

    c: float = 0.01
    p: float = 0.05
    reward: int | str = 0
    reward_range: tuple[float, float] | None = None  # by default the source's own

    needs_budget = True
    learn, learn_step = learn, learn_step

    def begin(self, history: History) -> None:
        blank, shape = history.recorder.blank, history.table_shape("UCB-H")
        if not (names := list(blank.reward_ranges)):
            raise ScoutError("UCB-H follows a reward, and this source has none: pass mdp.with_rewards(...)")
        column = position_of(self.reward, names)
        low, high = Tasks.recorded(names[column], reward_range=self.reward_range).ranges(blank)[0]
        if np.isnan(low):
            raise ScoutError("UCB-H needs the range of its reward: pass UCBH(reward_range=(low, high))")
        factor, ceiling = scale(low, high, self.reward_range is not None, history.horizon)
        self._first_bonus = Bonus(self.c, self.p).first_bonus(shape, history.required_budget("UCB-H"))
        self.tables = Tables.initial(shape, ceiling, float(factor * self._first_bonus), column)

    def notes(self) -> dict[str, Any]:
        return {"c": self.c, "p": self.p, "n_tasks": 1, "first_bonus": self._first_bonus}
