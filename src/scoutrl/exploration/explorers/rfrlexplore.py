"""RF-RL-Explore, Algorithm 2 of Jin, Krishnamurthy, Simchowitz and Yu 2020.

1. For each of the SH targets (s,h), a fresh EULER plays N0 episodes on the reward of being in s at step h. Its N0
   policies, with a uniform action in (s,h), join the set Psi.
2. Each of the N remaining episodes follows a policy drawn uniformly from Psi.

The N draws are made at the start, so only the policies that will be drawn are kept. `RFRLPlan` plans on phase 2.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import ScoutError, require_memory, whole_number
from scoutrl.core.jit import kernel
from scoutrl.exploration.explorers.euler import EULER
from scoutrl.exploration.explorers.euler import Tables as EulerTables
from scoutrl.exploration.explorers.euler import learn as learn_target
from scoutrl.exploration.history import History
from scoutrl.exploration.ledger import GROUP
from scoutrl.exploration.replanning import ReplanningExplorer


class Tables(NamedTuple):
    policy: Ints  # EULER's own
    marks: Ints  # the same memory, flat
    euler: EulerTables
    kept: Ints  # the policies that are drawn, a bit per action and a byte per group of them
    slot: Ints  # [SH * N0]: where each member of Psi is kept, or -1
    draws: Ints  # [N]: the slot for each episode of phase 2
    clock: Ints  # the episodes played, and the one with which phase 2 began
    n0: int


@kernel
def learn(tables: Tables, available: Flags, tape: Episodes, k: int) -> bool:
    _, marks, euler, kept, slot, draws, clock, n0 = tables
    played = clock[0] = clock[0] + 1
    if played == len(slot):
        clock[1] = k + 1
    if played >= len(slot):
        member = kept[draws[(played - len(slot)) % len(draws)]]
        for i in range(len(member)):
            for lane in range(GROUP):
                marks[np.uint64(i * GROUP + lane)] = member[i] >> lane & 1
        return False
    if played % n0 == 0:
        return True
    full = learn_target(euler, available, tape, k)
    if slot[played] >= 0:
        member = kept[slot[played]]
        for i in range(len(member)):
            bits = 0
            for lane in range(GROUP):
                bits |= marks[np.uint64(i * GROUP + lane)] << lane
            member[i] = bits
    return full


@dataclass(kw_only=True)
class RFRLExplore(ReplanningExplorer):
    """The paper's N0 and N are far too large to run, and no guarantee holds for smaller ones.

    n0: episodes per target; by default phase 1 takes half of the budget. N is the rest.
    delta, scale: EULER's.
    """

    n0: int | None = None
    delta: float = 0.1
    scale: float = 1.0

    needs_budget = True
    learn = learn

    def begin(self, history: History) -> None:
        horizon, n_states, _ = history.table_shape("RFRLExplore")
        budget, targets = history.required_budget("RFRLExplore"), n_states * horizon
        n0 = max(1, budget // (2 * targets)) if self.n0 is None else whole_number("n0", self.n0)
        if budget <= targets * n0:
            raise ScoutError(
                f"RFRLExplore spends {n0:,} x {n_states:,} states x {horizon:,} steps = {targets * n0:,} episodes "
                f"on its first phase: pass more than that as episodes=, not {budget:,}"
            )
        drawn, draws = np.unique(history.rng.integers(targets * n0, size=budget - targets * n0), return_inverse=True)
        slot = np.full(targets * n0, -1)
        slot[drawn] = np.arange(len(drawn))
        self._euler = EULER(delta=self.delta, scale=self.scale, pooled=False, growth=self.growth)
        self._euler.aim(history, n0, 0, 0)
        size = self._euler.tables.policy.size // GROUP
        require_memory(1.0 * len(drawn) * size, f"keeping {len(drawn):,} of EULER's policies", "explore for less long")
        uniform = np.full((len(drawn), size), 2**GROUP - 1, np.uint8)  # as each EULER begins
        self.tables = Tables(*self._euler_tables(), uniform, slot, draws, np.zeros(2, np.int64), n0)

    def resume(self, history: History) -> bool:
        target, played = divmod(int(self.tables.clock[0]), self.tables.n0)
        if played:
            self._euler.resume(history)
        else:
            state, step = divmod(target, history.horizon)
            self._euler.aim(history, self.tables.n0, step, state)
        self.tables = Tables(*self._euler_tables(), *self.tables[3:])
        return True

    def notes(self) -> dict[str, Any]:
        return {"second_phase": int(self.tables.clock[1]) or None}

    def _euler_tables(self) -> tuple[Ints, Ints, EulerTables]:
        return self._euler.tables.policy, self._euler.tables.policy.ravel(), self._euler.tables
