"""Tasks whose reward function is known, and the two kinds that are stored as arrays."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import AXES, Axes, Floats, Ints, arrange, as_floats, axis_names, check_sizes
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import MISSING
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels
from scoutrl.core.model import Model
from scoutrl.core.space import Space
from scoutrl.core.tasks.base import Payoff, Tasks, names_for


class Points(NamedTuple):
    """Transitions to look rewards up for, as indices of a space. Entries that a task ignores may be anything."""

    step: Ints
    state: Ints
    action: Ints
    next_state: Ints


class KnownTasks(Tasks):
    by_step = False
    by_outcome = False

    @abstractmethod
    def lookup(self, space: Space, points: Points, lanes: Ints) -> Floats:
        """[points, B]."""

    def payoff(self, model: Model, lanes: Ints) -> Payoff:
        if not self.by_outcome:
            return Payoff(self.grid(model.space, lanes))
        layer, *move = model.edges()
        steps = (
            [np.full_like(layer, h) for h in range(model.horizon)] if self.by_step and model.layers == 1 else [layer]
        )
        edge = np.stack([self.lookup(model.space, Points(step, *move), lanes) for step in steps])
        row = np.stack([model.rows.sums(model.rows.weight[:, None] * rewards) for rewards in edge])
        return Payoff(row.reshape(-1, model.space.available.size, len(lanes)), edge)

    def grid(self, space: Space, lanes: Ints) -> Floats:
        """[1 or H, S * A, B] for rewards that ignore the next state; 0 where an action is unavailable."""
        shape = (space.horizon if self.by_step else 1, *space.available.shape)
        step, state, action = np.nonzero(np.broadcast_to(space.available, shape))
        rewards = np.zeros((*shape, len(lanes)))
        rewards[step, state, action] = self.lookup(space, Points(step, state, action, state), lanes)
        return rewards.reshape(shape[0], -1, len(lanes))

    def samples(self, data: Dataset, lanes: Ints, span: slice) -> Floats:
        record = data.record
        step = state = record.state[span]
        if self.by_step:
            entries = np.arange(*span.indices(data.transitions))
            step = entries - record.offsets[np.searchsorted(record.offsets, entries, side="right") - 1]
            step = np.minimum(step, data.horizon - 1)
        points = Points(step, state, record.action[span], record.next_state[span])
        if self.by_outcome and MISSING in points.next_state:
            raise ScoutError("these rewards depend on the next state, so they cannot be drawn on steps that lack one")
        n_pairs = data.space.available.size
        if self.by_outcome or len(state) < n_pairs * (data.horizon if self.by_step else 1):
            return self.lookup(data.space, points, lanes)
        cells = self.by_step * n_pairs * step + state * data.n_actions + points.action
        return self.grid(data.space, lanes).reshape(-1, len(lanes)).take(cells, axis=0)


class ArrayTasks(KnownTasks):
    def __init__(
        self,
        rewards: Any,
        names: Sequence[str] | None = None,
        axes: Axes | None = None,
        *,
        states: Iterable[Any] | None = None,
        actions: Iterable[Any] | None = None,
        reward_range: Any = None,
        to_go: Any = None,
    ) -> None:
        array = as_floats("rewards", rewards)
        if axes is None and array.ndim != 3:
            raise ScoutError(f'rewards are [N,S,A], not {array.shape}: name other axes, as in axes="task,state"')
        axes = axes.split(",") if isinstance(axes, str) else list(axes or ["state", "action"])
        self._axes = axis_names("rewards", ["task"] * (len(axes) < array.ndim) + axes, array.shape, ("task", *AXES))
        self._rewards = arrange(array, self._axes, ("task", *AXES))
        super().__init__(names_for(len(self._rewards), names), reward_range, to_go)
        self.by_step, self.by_outcome = "step" in self._axes, "next" in self._axes
        _, _, n_states, n_actions, n_next = self._rewards.shape
        self._listed = states is not None
        self._states = _labels(states, max(n_states, n_next), "state")
        self._actions = _labels(actions, n_actions, "action")
        sizes = {"state": len(self._states), "action": len(self._actions), "next": len(self._states)}
        check_sizes("rewards", array.shape, self._axes, sizes)
        if not array.size or not np.isfinite(array.sum()):
            place = dict(zip(self._axes, np.argwhere(~np.isfinite(array))[:1].ravel().tolist(), strict=False))
            raise ScoutError(f"rewards must be finite numbers; see {place or array.shape}")

    def lookup(self, space: Space, points: Points, lanes: Ints) -> Floats:
        index = [
            position[point] if axis in self._axes else np.zeros_like(point)
            for axis, position, point in zip(AXES, self._positions(space), points, strict=True)
        ]
        return self._rewards[(lanes, *(part[:, None] for part in index))]

    def grid(self, space: Space, lanes: Ints) -> Floats:
        block = self._rewards[lanes, :, :, :, 0]
        for axis, position in enumerate(self._positions(space)[1:3], start=2):
            if AXES[axis - 1] in self._axes and not np.array_equal(position, np.arange(block.shape[axis])):
                block = block.take(position, axis)
        block = np.broadcast_to(block, (*block.shape[:2], *space.available.shape))
        return np.ascontiguousarray(block.transpose(1, 2, 3, 0)).reshape(block.shape[1], -1, len(lanes))

    def _positions(self, space: Space) -> list[Ints]:
        """For each axis, where the space's indices lie along it."""
        if self.by_step and self._rewards.shape[1] != space.horizon:
            raise ScoutError(f"the rewards have {self._rewards.shape[1]} steps, and the horizon is {space.horizon}")
        state = _cover(space.states, self._states, self.by_outcome or "state" in self._axes)
        return [np.arange(space.horizon), state, _cover(space.actions, self._actions, "action" in self._axes), state]

    def _known_ranges(self, data: Dataset) -> Floats:
        declared = data.space.declared_states
        by_state = self.by_outcome or "state" in self._axes
        if by_state and (self._listed if declared is None else declared > len(self._states)):
            return super()._known_ranges(data)  # states that are not listed may pay anything
        return np.stack([self._rewards.min(axis=(1, 2, 3, 4)), self._rewards.max(axis=(1, 2, 3, 4))], axis=1)


class TableTasks(KnownTasks):
    """A model's rewards on its transitions: per name a sparse [S*A, S] or [H*S*A, S] matrix. Other entries are 0."""

    by_outcome = True

    def __init__(self, matrices: Mapping[str, Any], space: Space) -> None:
        super().__init__(matrices)
        self._space, self._matrices = space, [matrix.tocsr() for matrix in matrices.values()]
        n_rows, n_states = space.available.size, len(space.states)
        self.by_step = self._matrices[0].shape[0] != n_rows
        for name, matrix in zip(self.names, self._matrices, strict=True):
            if matrix.shape != (n_rows * (space.horizon if self.by_step else 1), n_states):
                raise ScoutError(f"sparse rewards must have shape {(n_rows, n_states)}, not {matrix.shape}")
            if not np.isfinite(matrix.data).all():
                raise ScoutError(f"the rewards of {name!r} must be finite numbers")

    def lookup(self, space: Space, points: Points, lanes: Ints) -> Floats:
        state, action = _cover(space.states, self._space.states), _cover(space.actions, self._space.actions)
        row = state[points.state] * len(self._space.actions) + action[points.action]
        row += self.by_step * points.step * self._space.available.size
        if not len(row):
            return np.zeros((0, len(lanes)))
        columns = {lane: np.asarray(self._matrices[lane][row, state[points.next_state]]).ravel() for lane in set(lanes)}
        return np.stack([columns[lane] for lane in lanes], axis=1).astype(np.float64, copy=False)

    def _known_ranges(self, data: Dataset) -> Floats:
        return np.array([(matrix.min(), matrix.max()) for matrix in self._matrices], dtype=np.float64)


def _labels(given: Iterable[Any] | None, count: int, noun: str) -> Labels:
    return given if isinstance(given, Labels) else Labels(count if given is None else given, noun)


def _cover(needed: Labels, given: Labels, required: bool = True) -> Ints:
    positions = needed.positions_in(given)
    if required and positions.min(initial=0) < 0:
        raise ScoutError(
            f"the rewards have no entry for the {needed.noun} {needed[positions.argmin()]!r}: they cover "
            f"{len(given):,} {needed.noun}s, and {needed.noun}s= gives their labels"
        )
    return positions
