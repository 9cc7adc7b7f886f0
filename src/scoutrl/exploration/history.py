"""What an explorer may look at."""

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.core.randomness import key_of
from scoutrl.core.recorder import Recorder
from scoutrl.core.tally import Tally
from scoutrl.core.tasks.base import Payoff, Tasks


class History:
    """The run so far, in dense indices. States appear as they are seen."""

    def __init__(
        self,
        recorder: Recorder,
        seed: int,
        budget: int | None,
        tasks: Tasks | None = None,
        most_states: int | None = None,
    ) -> None:
        self.recorder, self.budget, self.tasks = recorder, budget, tasks
        self.horizon, self.n_actions = recorder.blank.horizon, recorder.blank.n_actions
        self.rng = np.random.default_rng(key_of(seed, 1))
        self._most_states = recorder.blank.space.declared_states or most_states
        self._tallies: dict[bool, tuple[Tally, int]] = {}

    @property
    def episodes(self) -> int:
        return self.recorder.size

    @property
    def n_states(self) -> int:
        return self.recorder.n_states

    @property
    def available(self) -> Flags:
        """[S, A]; all actions count as available in a state that was never seen."""
        return self.recorder.available[: self.n_states]

    def counts(self, per_step: bool | None = None) -> Counts:
        """Pooled over steps, unless asked or the model is step-dependent. Only new episodes are counted."""
        per_step = bool(self.recorder.blank.per_step if per_step is None else per_step)
        if per_step not in self._tallies:
            self._tallies[per_step] = Tally(self.n_actions, self.horizon if per_step else 1, per_step), 0
        tally, counted = self._tallies.pop(per_step)  # an interrupted count starts afresh
        tally.add(self.recorder.tape.part(counted, self.episodes))
        self._tallies[per_step] = tally, self.episodes
        return Counts(self.recorder.data(), per_step, tally)

    def plan(self, rewards: Floats) -> Ints:
        """The best actions [H,S] for rewards [1 or H, S, A], on the observed frequencies; an untried action ends."""
        from scoutrl.planning.backward import induct

        shape = (self.n_states, self.n_actions)
        if np.shape(rewards) not in ((1, *shape), (self.horizon, *shape)):
            raise ScoutError(f"rewards must be [1 or {self.horizon}, {shape[0]}, {shape[1]}], not {np.shape(rewards)}")
        if not self.n_states:
            return np.empty((self.horizon, 0), np.int32)
        payoff = Payoff(np.asarray(rewards, np.float64).reshape(len(rewards), -1, 1))
        return induct(self.counts().empirical, payoff).actions[:, :, 0]

    def table_shape(self, method: str) -> tuple[int, int, int]:
        """(H, S, A), for a method that needs the number of states in advance."""
        if self._most_states is None or self._most_states > 10**9:
            raise ScoutError(f"{method} needs the number of states in advance: pass n_states=")
        shape = (self.horizon, max(self._most_states, self.n_states), self.n_actions)
        require_memory(
            32.0 * np.prod(shape, dtype=float), f"{method} on {shape[1]:,} states", "pass a smaller n_states="
        )
        return shape

    def required_budget(self, method: str) -> int:
        if self.budget is None:
            raise ScoutError(f"{method} needs its number of episodes in advance: pass episodes=")
        return self.budget
