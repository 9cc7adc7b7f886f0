"""RF-UCRL (Kaufmann, Ménard, Domingues, Jonsson, Leurent and Valko 2021).

With steps h = 1..H, discount g and sigma_m = 1 + g + ... + g^(m-1):

    beta(n)  = log(2SAH / delta) + (S - 1) log(e (1 + n / (S - 1)))
    E_h(s,a) = min(g sigma_{H-h}, g sigma_{H-h} sqrt(2 beta(n) / n) + g sum over s' of p(s'|s,a) max_b E_{h+1}(s',b))

It acts greedily on E, and stops once max_a E_1(s_1,a) <= epsilon / 2. Without the cap the bonus is
g sigma_{H-h+1} sqrt(beta(n) / n), as in the authors' experiments, which also pool the counts.
"""

import math
from dataclasses import dataclass

import numpy as np

from scoutrl.core.errors import fraction
from scoutrl.core.jit import kernel
from scoutrl.exploration.error_table import ErrorTableExplorer, Recursion, learner


@kernel
def bonus(n: float, n_states: int, log_term: float) -> float:
    return math.sqrt((log_term + (n_states - 1) * (1 + math.log(1 + n / max(1, n_states - 1)))) / n)


@dataclass(kw_only=True)
class RFUCRL(ErrorTableExplorer):
    discount: float = 1.0

    learn = learner(bonus)

    def recursion(self, horizon: int, n_states: int, n_actions: int) -> Recursion:
        discount = fraction("discount", self.discount, one_allowed=True)
        longer = np.cumsum(discount ** np.arange(1, horizon + 1))[::-1].copy()  # g sigma_{H-h+1}
        cap = np.append(longer[1:], 0.0)
        log_term = math.log(2 * n_states * n_actions * horizon / self.delta)
        weight = math.sqrt(2) * cap if self.capped else longer
        return Recursion(cap, weight, discount, log_term, bonus(1.0, n_states, log_term), (self.epsilon or 0) / 2)


@dataclass(kw_only=True)
class PooledRFUCRL(RFUCRL):
    """The form that explores best: pooled over steps, and uncapped."""

    pooled: bool = True
    capped: bool = False
