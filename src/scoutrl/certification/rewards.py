"""What is certain about a block of tasks' rewards."""

from typing import NamedTuple

import numpy as np

from scoutrl.certification.balls import Balls
from scoutrl.certification.means import least_mean
from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.tasks.base import ANY_STEP, Tasks
from scoutrl.core.tasks.blend import BlendTasks
from scoutrl.core.tasks.reach import ReachTasks
from scoutrl.core.tasks.sampled import moments


class Rewards(NamedTuple):
    """An axis of 2 holds upper bounds on x and on -x. A step axis is indexed modulo its length."""

    row: Floats  # [steps, S * A or 0, B]: an action's mean reward
    margin: Floats  # [steps, S * A or 0, B]: how far that can be off, where it is sampled
    edge: Floats  # [steps, edges or 0, B]: the reward on the balls' edges, where it depends on the next state
    any_edge: Floats  # [2, B]: the same for any outcome, seen or not
    to_go: Floats  # [2, H + 1, B]: any policy's value from any state, and never below 0
    beyond: Floats  # [3, H + 1, B]: the same for termination and unlisted states, and their gap
    goals: Ints  # [2 or 0, B]: reach tasks' targets and due times


class RewardBounds:
    """`level` is the chance of error that a row may spend on sampled rewards. A task with no range is left at 0."""

    def __init__(self, counts: Counts, balls: Balls, tasks: Tasks, level: float, scale: float = 1.0) -> None:
        self.counts, self.balls, self.tasks, self.level, self.scale = counts, balls, tasks, level, scale
        self.ranges = tasks.ranges(counts.data)
        self.ranged = np.asarray(np.isfinite(self.ranges).all(axis=1))
        self.broken = np.zeros(len(tasks), dtype=bool)  # a reward lies outside its range; set by `block`

    def block(self, lanes: Ints, discount: float) -> Rewards:
        distinct, copies = np.unique(lanes, return_inverse=True)
        if len(distinct) < len(lanes):
            return Rewards._make(part.take(copies, axis=-1) for part in self.block(distinct, discount))
        counts, tasks, size = self.counts, self.tasks, len(lanes)
        ends = _signed(self.ranges[lanes] * self.ranged[lanes, None])
        row = margin = edge = np.empty((1, 0, size))
        any_edge, goals = np.zeros((2, size)), np.empty((0, size), np.int64)
        if isinstance(tasks, ReachTasks):
            goals = np.array([tasks.indices(counts.space, lanes), tasks.due[lanes]])
            limits = np.zeros((3, counts.horizon + 1, size))
            limits[0] = (goals[1] == ANY_STEP) | (np.arange(counts.horizon + 1)[:, None] <= goals[1])
            limits[2] = limits[0] * (not counts.space.complete)
            return Rewards(row, margin, edge, any_edge, limits[:2].copy(), limits, goals)
        if tasks.sampled:
            means, self.broken[lanes] = self._means(tasks, lanes)
            high, negated = means.reshape(2, counts.layers, -1, size)
            row, margin = (high - negated) / 2, (high + negated) / 2
        elif (payoff := tasks.payoff(counts.empirical, lanes)).edge is not None:
            edge, any_edge = payoff.edge.take(self.balls.origin, axis=1), ends
            self.broken[lanes] = _exceeds(payoff.edge, payoff.edge, ends)
        elif payoff.row is not None:
            row, available = np.ascontiguousarray(payoff.row), counts.space.available.ravel()
            usable = row if available.all() else row[:, available]
            self.broken[lanes] = _exceeds(usable, usable, ends)
        to_go = _to_go(ends, None if tasks.to_go is None else _signed(tasks.to_go[lanes]), counts.horizon, discount)
        beyond = np.concatenate([to_go, to_go.sum(axis=0, keepdims=True)]) * (not counts.space.complete)
        return Rewards(row, margin, edge, any_edge, to_go, beyond, goals)

    def _means(self, tasks: Tasks, lanes: Ints) -> tuple[Floats, Flags]:
        """[2, rows, B], and which tasks drew a reward outside their range.

        A blend combines its parts' intervals, so its weights may be chosen after looking at the data.
        """
        if isinstance(tasks, BlendTasks) and tasks.reward_range is None:
            used, weights = tasks.parts(lanes)
            parts, broken = self._means(tasks.base, used)
            return parts @ weights.clip(min=0) - parts[::-1] @ weights.clip(max=0), broken @ (weights != 0)
        ranges = self.ranges if tasks is self.tasks else tasks.ranges(self.counts.data)
        ends, drawn = _signed(ranges[lanes]), self.counts.visits.ravel() > 0
        total, squares, least, most = (moment[drawn] for moment in moments(tasks, self.counts, lanes))
        n, level = self.counts.visits.reshape(-1, 1)[drawn], self.level / (2 * len(tasks))
        deviations = np.maximum(squares - total * total / n, 0) + 4e-16 * n * squares  # the excess covers rounding
        deviations = np.minimum(deviations, n * (most - least) ** 2 / 4)
        distance = ends[:, None] - np.stack([total, -total]) / n - 2e-16 * n * np.abs(ends).max(axis=0)  # likewise
        means = np.tile(ends[:, None], (1, len(drawn), 1))
        means[:, drawn] -= least_mean(self.scale * n, distance, self.scale * deviations, level)
        return means, _exceeds(least, most, ends) | np.isnan(total).any(axis=0)


def _signed(intervals: Floats) -> Floats:
    """[B, 2] (low, high) as [2, B] (high, -low), with 0 for NaN."""
    signed = np.stack([intervals[:, 1], -intervals[:, 0]])
    return np.where(np.isnan(signed), 0.0, signed)


def _exceeds(least: Floats, most: Floats, ends: Floats) -> Flags:
    """Per task, on the last axis; by more than the rounding that the bounds allow for."""
    axes = tuple(range(most.ndim - 1))
    extremes = np.stack([most.max(axis=axes, initial=-np.inf), -least.min(axis=axes, initial=np.inf)])
    return np.asarray((extremes > ends + 1e-14 * np.abs(ends).max(axis=0)).any(axis=0))


def _to_go(ends: Floats, declared: Floats | None, horizon: int, discount: float) -> Floats:
    """From the range, and from a declared bound on the undiscounted sums T_h.

    A discounted sum is T_h - (1 - discount) * the sum over t >= 1 of discount^(t-1) T_{h+t}.
    """
    steps = np.concatenate([np.cumsum(discount ** np.arange(horizon))[::-1], [0]])[:, None]
    limits = np.maximum(ends, 0)[:, None] * steps
    if declared is not None:
        declared = np.maximum(declared, 0)
        if discount < 1:
            declared = declared + (1 - discount**horizon) * declared[::-1]
        limits = np.minimum(limits, declared[:, None])
    return limits
