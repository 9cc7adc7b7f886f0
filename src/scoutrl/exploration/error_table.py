"""What RF-UCRL and RF-Express share: act greedily on a table of errors, rebuilt backward after each episode.

    E_h(s,a) = min(cap_h, weight_h * scale * bonus(n) + carry * sum over s' of p(s'|s,a) max_b E_{h+1}(s',b))

n and p are the visits and observed frequencies of (s,a). An untried pair stands at the cap. Where there is none it
takes bonus(1), unscaled, and a uniform successor. E is 0 after the last step and after termination.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import fraction, positive
from scoutrl.core.jit import kernel, specialize
from scoutrl.core.lanes import aligned_zeros, minimum, store, where
from scoutrl.exploration.history import History
from scoutrl.exploration.ledger import GROUP, Ledger, cell_of, expected, group_at, record, row_of, row_width
from scoutrl.exploration.replanning import ReplanningExplorer, is_due, mark_best


class Recursion(NamedTuple):
    cap: Floats  # [H]
    weight: Floats  # [H]
    carry: float
    log_term: float  # the part of beta that does not grow with n
    first_bonus: float  # bonus(1)
    goal: float  # stop once max_a E_0(s,a) is at most this, in every start state seen


class Tables(NamedTuple):
    policy: Ints  # [H, S, P]
    ledger: Ledger
    schedule: Floats
    recursion: Recursion
    scale: float
    bonus: Floats  # [rows]
    values: Floats  # [2, S]: max_a E_h(s,a), in row h % 2
    q: Floats  # [P]: one state's row of E
    starts: Floats  # [S]: 1 where an episode has begun
    error: Floats  # [1]: the greatest E_0 in those states


@kernel
def rebuild(tables: Tables) -> bool:
    """Recompute the table and its policy, and say whether to stop."""
    policy, ledger, _, recursion, scale, bonus, values, q, starts, error = tables
    horizon, n_states, _ = policy.shape
    total = 0.0
    for s in range(n_states):
        values[horizon % 2, s] = 0.0
    for h in range(horizon - 1, -1, -1):
        after, now = values[(h + 1) % 2], values[h % 2]
        cap, weight, carry = recursion.cap[h], recursion.weight[h], recursion.carry
        untried = cap if cap < np.inf else weight * recursion.first_bonus + carry * total / n_states
        total = 0.0
        for s in range(n_states):
            best = untried
            if ledger.seen[cell_of(ledger, h, s)]:
                for a in range(0, row_width(ledger), GROUP):
                    row = row_of(ledger, h, s, a)
                    own = group_at(bonus, row)
                    errors = minimum(weight * scale * own + carry * expected(ledger, row, after), cap)
                    store(q, (a,), where(own > 0, errors, untried) + group_at(ledger.barred, row))
                best = mark_best(policy, ledger, h, s, q)
            now[s] = best
            total += best
    error[0] = 0.0
    for s in range(n_states):
        if starts[s]:
            error[0] = max(error[0], values[0, s])
    return error[0] <= recursion.goal


bonus_of: Any = None  # a method's kernel (n, S, log_term) -> bonus, bound by `learner`


def _learn(tables: Tables, available: Flags, tape: Episodes, k: int) -> bool:
    horizon, n_states, _ = tables.policy.shape
    full, first = record(tables.ledger, available, tape, k, horizon), tape.offsets[k]
    tables.starts[tape.state[first]] = 1
    for t in range(first, tape.offsets[k + 1]):
        row = row_of(tables.ledger, t - first, tape.state[t], tape.action[t])
        tables.bonus[row] = bonus_of(tables.ledger.visits[row], n_states, tables.recursion.log_term)
    return (is_due(tables.schedule) and rebuild(tables)) or full


def learner(bonus: Any) -> Any:
    return specialize(_learn, bonus_of=bonus)


@dataclass(kw_only=True)
class ErrorTableExplorer(ReplanningExplorer):
    """The defaults are the published method. Its guarantee needs `scale` = 1.

    epsilon, delta: stop by the paper's rule, once every reward in [0, 1] is solved to `epsilon`. None never stops.
    scale: multiplies the bonus of tried pairs. Without a cap it only weighs them against the untried ones.
    pooled: count a pair's visits over all steps together.
    capped: with the cap, actions tie until their counts are large, so exploration is long uniform.
    """

    epsilon: float | None = None
    delta: float = 0.1
    scale: float = 1.0
    pooled: bool = False
    capped: bool = True

    @abstractmethod
    def recursion(self, horizon: int, n_states: int, n_actions: int) -> Recursion:
        """The method's constants, with its cap."""

    def begin(self, history: History) -> None:
        fraction("delta", self.delta)
        if self.epsilon is not None:
            positive("epsilon", self.epsilon)
        policy, ledger, schedule = self.blank_tables(history, self.pooled)
        horizon, n_states, n_lanes = policy.shape
        recursion = self.recursion(horizon, n_states, history.n_actions)
        if not self.capped:
            recursion = recursion._replace(cap=np.full(horizon, np.inf))
        if self.epsilon is None:
            recursion = recursion._replace(goal=-np.inf)
        scale, bonus = positive("scale", self.scale), aligned_zeros(len(ledger.visits))
        work = np.zeros((2, n_states)), np.zeros(n_lanes), np.zeros(n_states), np.array([np.finfo(float).max])
        self.tables = Tables(policy, ledger, schedule, recursion, scale, bonus, *work)

    def resume(self, history: History) -> bool:
        return super().resume(history) and self.tables.error[0] > self.tables.recursion.goal

    def notes(self) -> dict[str, Any]:
        return {"stopping_statistic": float(self.tables.error[0])}
