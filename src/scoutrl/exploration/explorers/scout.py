"""The default explorer: it samples each action in proportion to its use to tasks that nobody has named yet.

A policy that takes an action d times errs in value by about d / sqrt(n), and the sum of the squares is least where
n is proportional to d. So each batch plays the best policies for a few random tasks that pay about

    weight(s,a) / n(s,a),    weight = 1/6 + 5/6 use / mean use,

which is a Frank-Wolfe step on the sum of weight * log n. `use` is how often the best policies for uniformly random
rewards take the action, averaged with the other actions of its state. The constant keeps remote states covered,
and an action's weight starts from 1, so that discovery comes first.

A few hundred visits each give good policies. What more data buys is the proof, which the rarest rows hold up: so
the pay then turns into 1 / n^2, a step on the sum of 1 / n, and the batches grow three times as fast.

The tasks' noise changes along the episode, and a second round of tasks counts the first round's visits as made.
So neither a long episode nor a large batch spends itself on one action.
"""

from dataclasses import dataclass

import numpy as np

from scoutrl.core.arrays import Floats, action_dtype
from scoutrl.core.errors import fraction, require_memory
from scoutrl.core.lanes import aligned_zeros
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.history import History
from scoutrl.exploration.random_tasks import LANES, NOISE_ROWS, Observed, RandomTasks, add_occupancy, best_actions

_FIRST_VISIT = 0.1  # added to every n
_UNTRIED = 0.5  # see `RandomTasks`
_SETTLED = 5  # the visits after which half of an action's weight applies, in the exponent
_AMPLE = 200  # the median visits at which the turn towards the proof is half made
_SPELL = 2  # steps for which the noise stays the same
_RENEWAL, _MEMORY = 1.3, 0.8  # at first `use` takes in new tasks when the episodes grow this much, and keeps this much
_RECENT = 2048  # episodes that tell where episodes start, and how long they last


@dataclass
class Scout(Explorer):
    growth: float = 0.08  # at first, a batch is about this share of the episodes so far

    def begin(self, history: History) -> None:
        fraction("growth", self.growth, one_allowed=True)
        self._noise = aligned_zeros(NOISE_ROWS, len(LANES))
        self._noise += history.rng.uniform(0.5, 1.5, self._noise.shape)
        self._use, self._renew_at = np.zeros((1, 0, history.n_actions)), 0.0

    def propose(self, history: History) -> Proposal:
        if not history.episodes:
            return Proposal(np.empty((history.horizon, 0), np.int32))
        shape = (history.horizon, history.n_states, history.n_actions)
        job = "exploring {:,} steps x {:,} states x {:,} actions".format(*shape)
        require_memory(8.0 * shape[0] * shape[1] * (2 * shape[2] + 1), job, "use a coarser state or a shorter horizon")

        counts, (start, steps) = history.counts(), _recent(history)
        n, entered = counts.visits, np.tile(counts.seen.any(axis=0), 2)
        entered[counts.rows.outcome] = True
        observed = Observed(counts.rows, n.ravel(), history.available, start, np.flatnonzero(entered[: shape[1]]))
        actions = np.empty((steps, history.n_states, len(LANES)), action_dtype(history.n_actions))

        def play(pay: Floats, spell: int, untried: float, occupancy: Floats) -> Floats:
            """Adds the tasks' best policies to `occupancy`, and returns an episode's mean visits [layers,S,A]."""
            shifts = (NOISE_ROWS * history.rng.random(steps)).astype(np.int64)[np.arange(steps) // spell]
            room, taken = aligned_zeros(2, 2 * history.n_states, len(LANES)), np.zeros(n.shape)
            best_actions(observed, RandomTasks(pay.ravel(), self._noise, shifts, untried), room, actions)
            add_occupancy(observed, actions, room, occupancy, taken)
            return taken

        tried = np.sort(n[n > 0])
        late = 1 - 1 / (1 + (tried[len(tried) // 2] / _AMPLE) ** 2)
        batch = 1 + int(self.growth * (1 + 2 * late) * history.episodes)
        batch -= batch % min(8, 1 << batch.bit_length() - 1)  # so that workers get equal shares

        if history.episodes >= self._renew_at:
            use = play(np.ones(n.shape), steps, 0.0, np.zeros((steps, *shape[1:])))
            use[:, : self._use.shape[1]] += _MEMORY * self._use
            self._use, self._weight = use, _weights(use, n)
            self._renew_at = _RENEWAL * history.episodes / (1 - late)
        weight, known, policy = np.ones(n.shape), self._weight.shape[1], np.zeros(shape)
        weight[:, :known] = self._weight ** ((1 - late) * n / (n + _SETTLED))[:, :known]
        expected = play(weight / (n + _FIRST_VISIT) ** (1 + late), _SPELL, _UNTRIED, policy)
        if batch >= 4:
            play(weight / (n + _FIRST_VISIT + batch / 2 * expected) ** (1 + late), _SPELL, _UNTRIED, policy)
        return Proposal(policy, batch)


def _recent(history: History) -> tuple[Floats, int]:
    """The start distribution, and the steps worth planning: twice the longest episode. Later ones act uniformly."""
    tape = history.recorder.tape
    offsets = tape.offsets[max(0, history.episodes - _RECENT) : history.episodes + 1]
    start = np.bincount(tape.state[offsets[:-1]], minlength=history.n_states) / (len(offsets) - 1)
    return start, min(history.horizon, max(32, 2 * int(np.diff(offsets).max())))


def _weights(use: Floats, visits: Floats) -> Floats:
    blended = use + use.mean(axis=2, keepdims=True)
    return np.asarray(1 / 6 + 5 / 6 * blended / max(blended[visits > 0].mean(), 1e-300))
