"""ZeroRMax, Appendix A of Jin, Krishnamurthy, Simchowitz and Yu 2020.

(s,h) is known once each of its actions has m visits at that step. Each episode is optimal for the model (7):

    V_h(s) = max over a of sum over s' of p_h(s'|s,a) V_{h+1}(s')  if (s,h) is known,  and 1 + V_{h+1}(s) otherwise.

There all actions of an unknown state tie, and a fixed choice would never make it known: the least tried is taken.
`ZeroRMaxPlan` is the planning phase.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import whole_number
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import store
from scoutrl.exploration.history import History
from scoutrl.exploration.ledger import GROUP, Ledger, expected, group_at, record, row_of, row_width
from scoutrl.exploration.replanning import ReplanningExplorer, is_due, mark_best


class Tables(NamedTuple):
    policy: Ints  # [H, S, P]
    ledger: Ledger
    schedule: Floats
    known: Flags  # [H, S]
    values: Floats  # [2, S], in row h % 2
    q: Floats  # [P]
    m: int


@kernel
def learn(tables: Tables, available: Flags, tape: Episodes, k: int) -> bool:
    policy, ledger, schedule, known, _, q, m = tables
    full = record(ledger, available, tape, k, len(policy))
    for h in range(tape.offsets[k + 1] - tape.offsets[k]):
        s = tape.state[tape.offsets[k] + h]
        if not known[h, s]:
            for a in range(len(q)):
                q[a] = ledger.barred[row_of(ledger, h, s, a)] - ledger.visits[row_of(ledger, h, s, a)]
            known[h, s] = -mark_best(policy, ledger, h, s, q) >= m
    if is_due(schedule):
        _plan(tables)
    return full


@kernel
def _plan(tables: Tables) -> None:
    policy, ledger, _, known, values, q, _ = tables
    horizon, n_states, _ = policy.shape
    for s in range(n_states):
        values[horizon % 2, s] = 0.0
    for h in range(horizon - 1, -1, -1):
        after, now = values[(h + 1) % 2], values[h % 2]
        for s in range(n_states):
            now[s] = 1 + after[s]
            if known[h, s]:
                for a in range(0, row_width(ledger), GROUP):
                    row = row_of(ledger, h, s, a)
                    store(q, (a,), expected(ledger, row, after) + group_at(ledger.barred, row))
                now[s] = mark_best(policy, ledger, h, s, q)


@dataclass(kw_only=True)
class ZeroRMax(ReplanningExplorer):
    """The paper's guarantee needs an `m` of order S H^8 / epsilon^2."""

    m: int = 10

    learn = learn

    def begin(self, history: History) -> None:
        policy, ledger, schedule = self.blank_tables(history, pooled=False)
        horizon, n_states, n_lanes = policy.shape
        work = np.zeros((horizon, n_states), bool), np.zeros((2, n_states)), np.zeros(n_lanes)
        self.tables = Tables(policy, ledger, schedule, *work, whole_number("m", self.m))

    def notes(self) -> dict[str, Any]:
        return {"m": self.tables.m}
