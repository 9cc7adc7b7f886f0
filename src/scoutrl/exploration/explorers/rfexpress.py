"""RF-Express (Ménard, Domingues, Jonsson, Kaufmann, Leurent and Valko 2021).

    beta(n)  = log(3SAH / delta) + S log(8e (n + 1))
    W_h(s,a) = min(H, 15 H^2 beta(n) / n + (1 + 1/H) sum over s' of p(s'|s,a) max_b W_{h+1}(s',b))

It acts greedily on W, and stops once 3e sqrt(w) + w <= epsilon / 2, where w = max_a W_1(s_1,a).
"""

import math
from dataclasses import dataclass

import numpy as np

from scoutrl.core.jit import kernel
from scoutrl.exploration.error_table import ErrorTableExplorer, Recursion, learner


@kernel
def bonus(n: float, n_states: int, log_term: float) -> float:
    return (log_term + n_states * math.log(8 * math.e * (n + 1))) / n


@dataclass(kw_only=True)
class RFExpress(ErrorTableExplorer):
    learn = learner(bonus)

    def recursion(self, horizon: int, n_states: int, n_actions: int) -> Recursion:
        cap, weight = np.full(horizon, float(horizon)), np.full(horizon, 15.0 * horizon**2)
        log_term = math.log(3 * n_states * n_actions * horizon / self.delta)
        root = (math.sqrt(9 * math.e**2 + 2 * (self.epsilon or 0)) - 3 * math.e) / 2  # the rule, solved for sqrt(w)
        return Recursion(cap, weight, 1 + 1 / horizon, log_term, bonus(1.0, n_states, log_term), root**2)


@dataclass(kw_only=True)
class PooledRFExpress(RFExpress):
    """The form that explores best: pooled over steps, and uncapped."""

    pooled: bool = True
    capped: bool = False
