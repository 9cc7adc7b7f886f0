"""MaxEnt (Hazan, Kakade, Singh and Van Soest 2019): Frank-Wolfe on a concave function R of the occupancy d.

    entropy:  R = -sum d log(d + sigma)         log:  R = sum log(d + sigma), as in Appendix B of Jin et al. 2020

Each round plans for the reward dR/dd on the known states' model, where a state that is not known pays the most and
takes the actions that it lacks. The policy is rolled out. If it met only known states, it joins the mixture with
weight 1/t as its t-th member, and its roll-outs enter d. So the data tends to the mixture's own law.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import ScoutError, fraction, whole_number
from scoutrl.core.tasks.base import Payoff
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.history import History
from scoutrl.planning.backward import induct
from scoutrl.planning.known import known_model, known_states

_GRADIENTS: dict[str, Callable[[Any, float], Floats]] = {
    "entropy": lambda d, sigma: -np.log(d + sigma) - d / (d + sigma),
    "log": lambda d, sigma: 1 / (d + sigma),
}


@dataclass(kw_only=True)
class MaxEnt(Explorer):
    """objective: "entropy" or "log".
    discount: None takes d_h(s,a), for every step. A number g takes d(s), the mean of d_h(s) with weights g^h.
    smoothing: sigma.
    m: the visits to each action that make a state known.
    rollouts: episodes per round.
    """

    objective: str = "entropy"
    discount: float | None = None
    smoothing: float = 1e-4
    m: int = 10
    rollouts: int = 20

    def begin(self, history: History) -> None:
        if self.objective not in _GRADIENTS:
            raise ScoutError(f"objective is {' or '.join(map(repr, _GRADIENTS))}, not {self.objective!r}")
        self._discount = 1.0 if self.discount is None else fraction("discount", self.discount, one_allowed=True)
        fraction("smoothing", self.smoothing)
        whole_number("m", self.m)
        whole_number("rollouts", self.rollouts)
        self._members = 0
        self._visits = np.zeros((history.horizon, 0, history.n_actions))  # by the members' roll-outs
        self._known = np.zeros((history.horizon, 0), bool)

    def propose(self, history: History) -> Proposal:
        if not history.episodes:
            return Proposal(np.empty((history.horizon, 0), np.int32), self.rollouts)
        counts, gradient = history.counts(), _GRADIENTS[self.objective]
        known = known_states(counts, self.m)
        self._known = np.broadcast_to(known, (history.horizon, counts.n_states))
        if found := counts.n_states - self._visits.shape[1]:
            self._visits = np.pad(self._visits, ((0, 0), (0, found), (0, 0)))
        reward = np.where(known[:, :, None], gradient(self._occupancy(), self.smoothing), gradient(0, self.smoothing))
        payoff = Payoff(np.broadcast_to(reward, self._visits.shape).reshape(history.horizon, -1, 1))
        actions = induct(known_model(counts, known), payoff, self._discount).actions
        chosen = np.where(known[:, :, None], actions == np.arange(history.n_actions), counts.visits < self.m)
        return Proposal(chosen * 1.0, self.rollouts)

    def update(self, episodes: Episodes) -> None:
        step = episodes.steps()
        if episodes.state.max() < self._known.shape[1] and self._known[step, episodes.state].all():
            self._members += 1
            np.add.at(self._visits, (step, episodes.state, episodes.action), 1)

    def notes(self) -> dict[str, Any]:
        return {"members": self._members}

    def _occupancy(self) -> Floats:
        """[H, S, A], or discounted [1, S, 1]."""
        per_step = self._visits / max(1, self._members * self.rollouts)
        if self.discount is None:
            return per_step
        weights = self._discount ** np.arange(len(per_step))
        return np.average(per_step.sum(axis=2, keepdims=True), axis=0, weights=weights, keepdims=True)
