"""Policies, in the user's labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoutrl.core.arrays import Array, Flags, Floats, action_dtype
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.space import InSpace, Space

FALLBACK = (
    "In a state with no data a policy takes the action with the best known reward, "
    "or the first action if the state was never listed."
)


@dataclass(eq=False, repr=False)
class Policy(InSpace):
    """An action, or a distribution over actions, for every step and state."""

    space: Space
    table: Array  # [H, S] action indices, or [H, S, A] probabilities
    seen: Flags | None = None  # [1 or H, S]: where data stands behind the choice; None for a known model

    @property
    def stochastic(self) -> bool:
        return self.table.ndim == 3

    def act(self, state: Any, step: int, rng: np.random.Generator | None = None) -> Any:
        """The action to take. `rng` draws it where the policy is stochastic."""
        chances = self._chances(state, step)
        if self.stochastic:
            return self.actions[np.random.default_rng(rng).choice(len(chances), p=chances)]
        return self.actions[chances.argmax()]

    def probabilities(self, state: Any, step: int) -> dict[Any, float]:
        return {self.actions[a]: float(p) for a, p in enumerate(self._chances(state, step)) if p > 0}

    def is_fallback(self, state: Any, step: int) -> bool:
        """Whether the choice rests on no data from this state."""
        index = self._locate(state, step)
        return index < 0 or (self.seen is not None and not self.seen[step % len(self.seen), index])

    def episode(self, seed: int | None = None) -> "Policy":
        """The policy to follow for one episode: this one. A mixture draws a member here."""
        return self

    def table_in(self, space: Space) -> Array:
        """The table in another space's indices. An action that is not available there yields to the first that is."""
        if space.matches(self.space):
            return self.table
        if space.horizon != self.horizon:
            raise ScoutError(f"the policy has horizon {self.horizon}, and the model {space.horizon}")
        state, action = space.states.positions_in(self.states), self.actions.positions_in(space.actions)
        if (state < 0).all() or (action < 0).any():
            noun, label = ("action", self.actions[action.argmin()]) if (action < 0).any() else ("state", self.states[0])
            raise ScoutError(f"the policy's labels are not the model's, which has no {noun} {label!r}")
        states, first = np.arange(len(state)), space.available.argmax(axis=1)
        if not self.stochastic:
            chosen = action[np.where(state >= 0, self.table[:, state], 0)]
            return np.where(space.available[states, chosen], chosen, first).astype(action_dtype(len(space.actions)))
        chances = np.zeros((self.horizon, *space.available.shape))
        chances[:, :, action] = np.where(state[:, None] >= 0, self.table[:, state], np.arange(len(action)) == 0)
        refused = (chances * ~space.available).sum(axis=2)
        chances *= space.available
        chances[:, states, first] += refused
        return chances

    def _locate(self, state: Any, step: int) -> int:
        if whole_number("step", step, 0) >= self.horizon:
            raise ScoutError(f"step {step} is past the horizon: steps run from 0 to {self.horizon - 1}")
        return self.states.find(state)

    def _chances(self, state: Any, step: int) -> Floats:
        index = self._locate(state, step)
        if index >= 0 and self.stochastic:
            return self.table[step, index]
        return (np.arange(self.n_actions) == (self.table[step, index] if index >= 0 else 0)) * 1.0

    def __repr__(self) -> str:
        kind = "stochastic" if self.stochastic else "deterministic"
        return f"Policy({kind}, {self.n_states:,} states, horizon {self.horizon})"
