"""The explorer for tasks that are known in advance: it samples where their gap bounds are widest.

A row's share of a bound is about need / sqrt(n), so one more visit is worth need / n^(3/2). Each batch plans on that
bonus, with the needs of the widest tasks: a Frank-Wolfe step on the worst bound. The needs are read from the bounds
that twice the data would give, and averaged over time, since the rows that bind take turns. Until the widest
bound says something, the default explorer runs: it finds good policies sooner.

An early policy's lower bound comes from playing it again on later outcomes (see `rehearsal`), and nothing supplies
those as well as the policy itself. So it is played, for its part of the width.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from scoutrl.certification.certifier import Certifier
from scoutrl.certification.shares import width_shares
from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.errors import ScoutError, fraction
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Tasks
from scoutrl.envs.source import ANY_ACTION
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.explorers.scout import Scout
from scoutrl.exploration.history import History
from scoutrl.planning.early import are_early
from scoutrl.planning.planners.cautious import Cautious

MOST_TASKS = 5  # whose needs count at a time
_READY = 5  # visits per tried row, on average, before aiming
_USEFUL = 0.95  # of its task's range of values: a wider bound is no guide
_GROWTH, _RENEWAL, _MEMORY = 0.01, 1.1, 0.8  # a batch's share of the run; how often needs are renewed; what is kept
_ANY_ROW = 0.001  # of an even share: every row's least need
_SURE = 0.9  # a chance of success from which playing the early policy is the cheapest proof, however wide the bound
_PLAYED = 0.7  # of the batches, at most: the rest fill the rows that such a policy rarely needs


class _Aim(NamedTuple):
    shares: Floats  # [layers, S, A], summed over the widest tasks
    plays: list[tuple[float, Ints]]  # an early policy's share of the batches, and its table


@dataclass
class Aimed(Explorer):
    delta: float = 0.05

    def begin(self, history: History) -> None:
        if history.tasks is None:
            raise ScoutError("the aimed explorer needs the tasks in advance: pass tasks=")
        fraction("delta", self.delta)
        self._tasks, self._blind = history.tasks, Scout()
        self._need, self._renew_at = np.zeros((1, 0, history.n_actions)), 0.0
        self._plays: list[tuple[float, Ints]] = []
        self._blind.begin(history)

    def propose(self, history: History) -> Proposal:
        if not history.episodes:
            return self._blind.propose(history)
        counts = history.counts()
        self._need = np.pad(self._need, [(0, 0), (0, counts.n_states - self._need.shape[1]), (0, 0)])
        if history.episodes >= self._renew_at and counts.visits.sum() >= _READY * np.count_nonzero(counts.visits):
            shares, self._plays = _aim(Certifier(counts, self.delta, scale=2.0), self._tasks)
            need = shares * np.sqrt(counts.visits + 1)
            self._need, self._renew_at = _MEMORY * self._need + need / (need.sum() or 1), _RENEWAL * history.episodes
        if not self._need.any():
            return self._blind.propose(history)
        batch = 8 * (1 + int(_GROWTH * history.episodes) // 8)  # so that workers get equal shares
        draw = history.rng.random()
        for chance, table in self._plays:
            if (draw := draw - chance) < 0:
                return Proposal(table, batch)
        n = counts.visits + 0.01 * history.rng.random(counts.shape)  # breaks ties
        bonus = np.where(counts.visits > 0, (self._need + _ANY_ROW / n.size) / n**1.5, history.horizon + n)
        return Proposal(np.where(counts.seen, history.plan(bonus), ANY_ACTION), batch)


def _aim(certifier: Certifier, tasks: Tasks) -> _Aim:
    """A task that has no bound has no share."""
    counts, (value, policies) = certifier.counts, Cautious().plan(certifier.counts, tasks, 1.0)
    low, high, gaps, _ = certifier.certify(tasks, policies)
    gaps, early, aim = np.nan_to_num(gaps), are_early(counts, tasks, policies, 1.0), _Aim(np.zeros(counts.shape), [])
    sure, widest = early & (value > _SURE), np.argsort(-gaps, kind="stable")[:MOST_TASKS]
    if gaps[~sure].max(initial=0) >= _USEFUL * certifier.rewards(tasks).block(widest[:1], 1.0).to_go[:, 0].sum():
        return aim
    widest = widest[gaps[widest] > gaps.max() / 2]
    weights = (gaps[widest] / gaps.max()) ** 8
    for i, weight in zip(widest, weights, strict=True):
        aim.shares[:] += weight * width_shares(certifier, tasks, i, policies[i])
        if sure[i] or (early[i] and gaps[i] >= high[i] - low[i]):
            part = weight * np.clip(value[i] - low[i], 0, gaps[i]) / (weights @ gaps[widest])
            aim.plays.append((_PLAYED * part, cast(Policy, policies[i]).table))
    return aim
