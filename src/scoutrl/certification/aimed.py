"""The explorer for tasks that are known in advance: it samples where their gap bounds are widest.

A row's share of a bound is about need / sqrt(n), so one more visit is worth need / n^(3/2). Each batch plans on that
bonus, with the needs of the widest tasks: a Frank-Wolfe step on the worst bound. The needs are read from the bounds
that twice the data would give, and averaged over time, since the rows that bind take turns. Until the widest
bound says something, the default explorer runs: it finds good policies sooner.
"""

from dataclasses import dataclass

import numpy as np

from scoutrl.certification.certifier import Certifier
from scoutrl.certification.shares import width_shares
from scoutrl.core.arrays import Floats
from scoutrl.core.errors import ScoutError, fraction
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.source import ANY_ACTION
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.explorers.scout import Scout
from scoutrl.exploration.history import History
from scoutrl.planning.planners.cautious import Cautious

MOST_TASKS = 5  # whose needs count at a time
_READY = 20  # visits per tried row, on average, before aiming
_USEFUL = 0.7  # of its task's range of values: a wider bound is no guide
_GROWTH, _RENEWAL, _MEMORY = 0.01, 1.1, 0.8  # a batch's share of the run; how often needs are renewed; what is kept
_ANY_ROW = 0.001  # of an even share: every row's least need


@dataclass
class Aimed(Explorer):
    delta: float = 0.05

    def begin(self, history: History) -> None:
        if history.tasks is None:
            raise ScoutError("the aimed explorer needs the tasks in advance: pass tasks=")
        fraction("delta", self.delta)
        self._tasks, self._blind = history.tasks, Scout()
        self._need, self._renew_at = np.zeros((1, 0, history.n_actions)), 0.0
        self._blind.begin(history)

    def propose(self, history: History) -> Proposal:
        if not history.episodes:
            return self._blind.propose(history)
        counts = history.counts()
        self._need = np.pad(self._need, [(0, 0), (0, counts.n_states - self._need.shape[1]), (0, 0)])
        if history.episodes >= self._renew_at and counts.visits.sum() >= _READY * np.count_nonzero(counts.visits):
            need = _shares(Certifier(counts, self.delta, scale=2.0), self._tasks) * np.sqrt(counts.visits + 1)
            self._need, self._renew_at = _MEMORY * self._need + need / (need.sum() or 1), _RENEWAL * history.episodes
        if not self._need.any():
            return self._blind.propose(history)
        n = counts.visits + 0.01 * history.rng.random(counts.shape)  # breaks ties
        bonus = np.where(counts.visits > 0, (self._need + _ANY_ROW / n.size) / n**1.5, history.horizon + n)
        batch = 8 * (1 + int(_GROWTH * history.episodes) // 8)  # so that workers get equal shares
        return Proposal(np.where(counts.seen, history.plan(bonus), ANY_ACTION), batch)


def _shares(certifier: Certifier, tasks: Tasks) -> Floats:
    """[layers, S, A], summed over the widest tasks. A task that has no bound has none."""
    policies = Cautious().plan(certifier.counts, tasks, 1.0).policies
    gaps = np.nan_to_num(certifier.certify(tasks, policies).gap_bound)
    total = np.zeros(certifier.counts.shape)
    widest = np.argsort(-gaps, kind="stable")[:MOST_TASKS]
    if gaps.max() >= _USEFUL * certifier.rewards(tasks).block(widest[:1], 1.0).to_go[:, 0].sum():
        return total
    for i in widest:
        if gaps[i] > gaps.max() / 2:
            total += (gaps[i] / gaps.max()) ** 8 * width_shares(certifier, tasks, i, policies[i])
    return total
