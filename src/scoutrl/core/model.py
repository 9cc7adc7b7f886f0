"""The one sparse form of a transition model, known or estimated.

Row (layer * S + s) * A + a holds the outcomes of action a in state s. A stationary model has one layer, and a
step-dependent one a layer per step. Outcome s' continues in s'; outcome S + s' arrives in s' and terminates.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.space import InSpace, Space

if TYPE_CHECKING:
    from scoutrl.core.counts import Counts


class Rows(NamedTuple):
    """Compressed sparse rows. An entry is called an edge."""

    indptr: Ints  # int64
    outcome: Ints  # int32, ascending within a row
    weight: Floats  # a probability or a count

    @classmethod
    def from_matrix(cls, matrix: Any) -> "Rows":
        """From a SciPy matrix, which is left as it is. Repeated entries are added."""
        matrix = matrix.tocsr(copy=True).astype(np.float64, copy=False)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)

    def to_matrix(self, n_outcomes: int) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.weight, self.outcome, self.indptr), shape=(len(self.indptr) - 1, n_outcomes))

    def edge_rows(self) -> Ints:
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))

    def sums(self, values: Floats) -> Floats:
        """Add per-edge `values`, along the first axis, within each row."""
        filled = np.flatnonzero(np.diff(self.indptr))
        totals = np.zeros((len(self.indptr) - 1, *values.shape[1:]))
        totals[filled] = np.add.reduceat(values, self.indptr[filled])
        return totals

    def normalised(self) -> "Rows":
        return self._replace(weight=self.weight / np.repeat(self.sums(self.weight), np.diff(self.indptr)))


@dataclass(eq=False, repr=False)
class Model(InSpace):
    """What planners work on. Probability that a row lacks ends the episode."""

    space: Space
    rows: Rows
    start: Floats  # [S]
    allowed: Flags  # [layers, S, A]: the actions that a planner may pick
    counts: "Counts | None" = None  # the data behind an estimated model

    @property
    def layers(self) -> int:
        return len(self.allowed)

    @cached_property
    def n_outcomes(self) -> int:
        """S where nothing terminates, otherwise 2S."""
        return self.n_states * (2 if self.rows.outcome.max(initial=0) >= self.n_states else 1)

    @cached_property
    def dense(self) -> Floats | None:
        """[layers, S * A, outcomes], where the rows are full enough for BLAS to be faster."""
        if self.n_states < 64 or 3 * len(self.rows.weight) < self.allowed.size * self.n_outcomes:
            return None
        return self.rows.to_matrix(self.n_outcomes).toarray().reshape(self.layers, -1, self.n_outcomes)

    @cached_property
    def is_steady(self) -> bool:
        """Whether the model is stationary, and no allowed row lacks any probability."""
        lacking = 1 - self.rows.sums(self.rows.weight)[self.allowed.ravel()]
        return self.layers == 1 and bool(np.abs(lacking).max() < 1e-14)

    def edges(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each edge's layer, state, action and next state."""
        layer, state, action = np.unravel_index(self.rows.edge_rows(), self.allowed.shape)
        return layer, state, action, self.rows.outcome % self.n_states
