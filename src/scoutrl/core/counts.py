"""How often each transition was seen, pooled over steps or per step."""

from functools import cached_property

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import require_memory
from scoutrl.core.model import Model, Rows
from scoutrl.core.space import InSpace
from scoutrl.core.tally import Tally


class Counts(InSpace):
    """A data set's counts, in the rows of `Model`. `tally` is a finished count of the same data, if there is one."""

    visits: Floats  # [layers, S, A], the steps whose outcome is missing included
    missing: Ints  # [rows]
    starts: Ints  # [S]: the number of episodes that began in each state

    def __init__(self, data: Dataset, per_step: bool = False, tally: Tally | None = None) -> None:
        self.data, self.space, self.per_step = data, data.space, per_step
        self.layers = data.horizon if per_step else 1
        self.shape = (self.layers, data.n_states, data.n_actions)
        job = "counts for {:,} steps x {:,} states x {:,} actions".format(*self.shape)
        require_memory(64.0 * self.layers * data.space.available.size, job, "use a coarser state")
        if tally is None:
            tally = Tally(data.n_actions, self.layers, per_step)
            tally.add(data.record)
        self.rows, visits, self.missing, self.starts = tally.totals(data.n_states)
        self.visits = visits.reshape(self.shape)

    @cached_property
    def seen(self) -> Flags:
        """[layers, S]: whether any action was taken there."""
        return np.asarray(self.visits.any(axis=2))

    @cached_property
    def transition_rows(self) -> Ints:
        """The row of each transition in the data; -1 past the horizon of a per-step count."""
        record = self.data.record
        pair = record.state.astype(np.int64) * self.n_actions + record.action
        if not self.per_step:
            return pair
        step = record.steps()
        return np.where(step < self.layers, step * self.space.available.size + pair, -1)

    @cached_property
    def empirical(self) -> Model:
        """The observed frequencies, edge for edge as in `rows`. The row of an untried action is empty."""
        start = self.starts / max(1, self.data.episodes) if self.data.start is None else self.data.start
        totals = (self.visits.ravel() - self.missing).repeat(self.rows.indptr[1:] - self.rows.indptr[:-1])
        rows = Rows(self.rows.indptr, self.rows.outcome, self.rows.weight / totals)
        return Model(self.space, rows, start, self.space.available[None].repeat(self.layers, axis=0), self)
