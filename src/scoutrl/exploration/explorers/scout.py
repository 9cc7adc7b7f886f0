"""The default explorer: plan on a count bonus over pooled counts, and replan in growing batches."""

from dataclasses import dataclass

import numpy as np

from scoutrl.core.tasks.base import Payoff
from scoutrl.envs.source import ANY_ACTION
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.history import History
from scoutrl.planning.backward import induct


@dataclass
class Scout(Explorer):
    growth: float = 0.03  # each batch is this share of the episodes so far

    def propose(self, history: History) -> Proposal:
        if not history.episodes:
            return Proposal(np.empty((history.horizon, 0), np.int32))
        counts = history.counts()
        visits = counts.visits + 0.01 * history.rng.random(counts.shape)
        bonus = np.where(counts.visits > 0, 1 / visits, history.horizon + visits)
        actions = induct(counts.empirical, Payoff(bonus.reshape(counts.layers, -1, 1))).actions[:, :, 0]
        return Proposal(np.where(counts.seen, actions, ANY_ACTION), max(1, int(self.growth * history.episodes)))
