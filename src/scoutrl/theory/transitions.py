"""Two estimates of P_h(s'|s,a), as arrays [H, S, A, S] in the order of the data's labels.

Theorem 4 of Zhang, Ma and Singla 2020 uses no counts. A task that pays 1 for the transition (h, s, a, s') has the
optimal value delta_h(s) P_h(s'|s,a), and one that pays 1 for (h, s) has delta_h(s). UCBZero estimates each by the
average of its optimistic V_1^k(s_1) over the episodes, and the estimate is their ratio.
"""

import math

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.core.space import Space
from scoutrl.core.tasks.known import KnownTasks, Points
from scoutrl.core.threads import in_threads
from scoutrl.planning.planners.ucbzero import UCBZero

_MOST_UPDATES = 1e12  # about half an hour on one core


def counted_transitions(data: Dataset) -> Floats:
    """The observed frequencies at each step. The row of an untried action is NaN."""
    counts, shape = _counts(data)
    frequencies = np.zeros(shape)
    np.add.at(frequencies, counts.empirical.edges(), counts.empirical.rows.weight)
    frequencies[~frequencies.any(axis=3)] = np.nan
    return frequencies


def ucbzero_transitions(data: Dataset, planner: UCBZero | None = None) -> Floats:
    """Theorem 4's estimate, from H S^2 A + H S replays. Rows need not sum to 1, and mean nothing where delta is 0."""
    counts, shape = _counts(data)
    if math.prod(shape) * data.transitions > _MOST_UPDATES:
        raise ScoutError(f"{math.prod(shape):,} replays of {data.transitions:,} steps are too many: use fewer episodes")
    tasks = _Indicators(shape)
    replay = (planner or UCBZero()).replay(counts, tasks)
    totals = in_threads(lambda lanes: next(replay.run(lanes, [data.episodes])).total, replay.blocks)
    moves, places = np.split(np.concatenate(totals)[: len(tasks)], [math.prod(shape)])
    return moves.reshape(shape) / places.reshape(*shape[:2], 1, 1)


def _counts(data: Dataset) -> tuple[Counts, tuple[int, ...]]:
    if not isinstance(data, Dataset) or not data.has_episodes:
        raise ScoutError("transitions per step need a Dataset of episodes")
    shape = (data.horizon, data.n_states, data.n_actions, data.n_states)
    require_memory(16.0 * math.prod(shape), f"a dense table of shape {shape}", "use a coarser state")
    return Counts(data, per_step=True), shape


class _Indicators(KnownTasks):
    """R^(1) for each (h, s, a, s'), then R^(2) for each (h, s)."""

    by_step = by_outcome = True

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(range(math.prod(shape) + math.prod(shape[:2])), reward_range=(0, 1))
        self._shape = shape

    def lookup(self, space: Space, points: Points, lanes: Ints) -> Floats:
        move = np.ravel_multi_index(points, self._shape)
        place = math.prod(self._shape) + np.ravel_multi_index(points[:2], self._shape[:2])
        return ((move[:, None] == lanes) | (place[:, None] == lanes)) * 1.0
