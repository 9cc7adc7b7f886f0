"""Weighted sums of other tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats, Ints, as_floats
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.model import Model
from scoutrl.core.tasks.base import Payoff, Tasks, names_for
from scoutrl.core.tasks.reach import ReachTasks


class BlendTasks(Tasks):
    base: Tasks  # never a blend itself
    weights: Floats  # [M, len(base)]

    def __init__(self, base: Tasks, weights: Any, names: Sequence[str] | None = None) -> None:
        if isinstance(base, ReachTasks):
            raise ScoutError("reach tasks do not blend: each stops at its own target")
        if isinstance(weights, Mapping) or (isinstance(weights, list) and weights and isinstance(weights[0], Mapping)):
            weights = [_by_position(base, row) for row in ([weights] if isinstance(weights, Mapping) else weights)]
        matrix = np.atleast_2d(as_floats("weights", weights))
        if matrix.shape[1:] != (len(base),) or not np.isfinite(matrix).all():
            raise ScoutError(f"a blend needs a finite weight for each of {len(base)} tasks; got shape {matrix.shape}")
        super().__init__([_name(row, base) for row in matrix] if names is None else names_for(len(matrix), names))
        self.base, self.weights = (base.base, matrix @ base.weights) if isinstance(base, BlendTasks) else (base, matrix)
        self.sampled = base.sampled
        self.to_go = None if self.base.to_go is None else self._combine(self.base.to_go)

    def parts(self, lanes: Ints) -> tuple[Ints, Floats]:
        """The base tasks that a block uses, and their weights [parts, B]."""
        used = np.flatnonzero(self.weights[lanes].any(axis=0)) if self.weights[lanes].any() else np.arange(1)
        return used, self.weights[np.ix_(lanes, used)].T

    def payoff(self, model: Model, lanes: Ints) -> Payoff:
        used, weights = self.parts(lanes)
        row, edge, _, _ = self.base.payoff(model, used)
        return Payoff(None if row is None else row @ weights, None if edge is None else edge @ weights)

    def samples(self, data: Dataset, lanes: Ints, span: slice) -> Floats:
        used, weights = self.parts(lanes)
        return self.base.samples(data, used, span) @ weights

    def _known_ranges(self, data: Dataset) -> Floats:
        return self._combine(self.base.ranges(data))

    def _combine(self, intervals: Floats) -> Floats:
        """[M, 2]: where the weighted sums lie. A task with no weight adds nothing, even if unbounded."""
        ends = self.weights[:, :, None] * np.where(self.weights[:, :, None] != 0, intervals, 0.0)
        return np.stack([ends.min(axis=2).sum(axis=1), ends.max(axis=2).sum(axis=1)], axis=1)


def _by_position(base: Tasks, weights: Mapping[Any, float]) -> Floats:
    row = np.zeros(len(base))
    row[[base.position(task) for task in weights]] = as_floats("weights", list(weights.values()))
    return row


def _name(weights: Floats, base: Tasks) -> str:
    terms = [f"{weight:g} {name}" for weight, name in zip(weights, base.names, strict=True) if weight]
    return " + ".join(terms).replace("+ -", "- ") or "0"
