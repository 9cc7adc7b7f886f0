"""The exploration phase of UCBZero, as Algorithm 1 of Zhang, Ma and Singla 2020 prints it.

Q starts at H. On the t-th visit to (h, s, a), with iota = log(SAHK/p):

    b_t = c sqrt(H^3 (log N + iota) / t),    alpha_t = (H + 1) / (H + t)
    Q_h(s,a) <- (1 - alpha_t) Q_h(s,a) + alpha_t [V_{h+1}(s') + 2 b_t],    V_h(s) = min(H, max_a Q_h(s,a))

V is 0 after the last step and after termination. Ties go to the first action.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import fraction, whole_number
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import ONE, load, maximum, minimum, splat, store, where
from scoutrl.exploration.explorer import SerialExplorer
from scoutrl.exploration.history import History


class Tables(NamedTuple):
    policy: Ints  # [H, S]
    q: Floats  # [H, S, A]
    v: Floats  # [H + 1, S]
    visits: Floats  # [H, S, A]
    first_bonus: float  # b_1


@kernel
def learn(tables: Tables, available: Flags, tape: Episodes, k: int) -> bool:
    policy, q, v, visits, first_bonus = tables
    horizon, _, n_actions = q.shape
    begin = tape.offsets[k]
    for h in range(tape.offsets[k + 1] - begin):
        i = np.uint64(begin + h)
        s, a = np.uint32(tape.state[i]), np.uint32(tape.action[i])
        t = visits[h, s, a] = visits[h, s, a] + 1
        alpha = (horizon + 1) / (horizon + t)
        after = 0.0 if tape.terminated[i] else v[h + 1, np.uint32(tape.next_state[i])]
        q[h, s, a] = (1 - alpha) * q[h, s, a] + alpha * (after + 2 * first_bonus / math.sqrt(t))
        best, greedy = splat(-math.inf, ONE), splat(0, ONE)
        for b in range(n_actions):
            if available[s, b]:
                value = load(q, (h, s, b), ONE)
                greedy, best = where(value > best, b, greedy), maximum(value, best)
        store(policy, (h, s), greedy)
        store(v, (h, s), minimum(best, horizon))
    return False


@dataclass
class UCBZero(SerialExplorer):
    """The paper gives no value for `c`: its proof works at 1, and far smaller values explore sooner."""

    c: float = 0.01
    p: float = 0.05
    n_tasks: int = 1

    needs_budget = True
    learn = learn

    def begin(self, history: History) -> None:
        shape = horizon, n_states, _ = history.table_shape("UCBZero")
        iota = math.log(math.prod(shape) * history.required_budget("UCBZero") / fraction("p", self.p))
        first_bonus = self.c * math.sqrt(horizon**3 * (math.log(whole_number("n_tasks", self.n_tasks)) + iota))
        v = np.full((horizon + 1, n_states), float(horizon))
        v[horizon] = 0
        policy = np.zeros((horizon, n_states), np.int32)
        self.tables = Tables(policy, np.full(shape, float(horizon)), v, np.zeros(shape), first_bonus)

    def notes(self) -> dict[str, Any]:
        return asdict(self) | {"first_bonus": self.tables.first_bonus}
