"""Uniformly random actions."""

from dataclasses import dataclass

import numpy as np

from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.history import History


@dataclass
class Uniform(Explorer):
    def propose(self, history: History) -> Proposal:
        return Proposal(np.empty((history.horizon, 0), np.int32), episodes=max(64, history.episodes))
