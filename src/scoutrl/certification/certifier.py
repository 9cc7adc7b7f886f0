"""Proved bounds for any tasks and policies, from one set of counts. docs/guarantee.md has the proof."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoutrl.certification.balls import Balls, confidence_balls, row_level
from scoutrl.certification.recursion import GAP, LOWER, UPPER, bound_block, lanes_for
from scoutrl.certification.rehearsal import rehearsed_values
from scoutrl.certification.rewards import RewardBounds
from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.mixture import Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.threads import in_threads
from scoutrl.planning.blocks import blocks
from scoutrl.planning.evaluation import stack_tables


class Certificate(NamedTuple):
    """One entry per task, NaN where there is no bound. `withheld` says why."""

    value_low: Floats
    value_high: Floats
    gap_bound: Floats
    withheld: tuple[str, ...] = ()

    @classmethod
    def none(cls, n_tasks: int, withheld: tuple[str, ...]) -> "Certificate":
        low, high, gap = np.full((3, n_tasks), np.nan)
        return cls(low, high, gap, withheld)


class Certifier:
    """With probability 1 - delta, its answers hold for all policies and all known rewards at once.

    `objections` withhold every bound. A `scale` above 1 forecasts the bounds from that many times the data.
    """

    def __init__(self, counts: Counts, delta: float, objections: tuple[str, ...] = (), scale: float = 1.0) -> None:
        self.counts, self.delta, self.objections, self.scale = counts, delta, objections, scale
        self._balls: dict[bool, Balls] = {}

    def scaled(self, scale: float) -> "Certifier":
        return Certifier(self.counts, self.delta, self.objections, scale)

    def balls(self, sampled: bool = False) -> Balls:
        """Sampled rewards take half of delta."""
        if sampled not in self._balls:
            self._balls[sampled] = confidence_balls(self.counts, self.delta / (2 if sampled else 1), self.scale)
        return self._balls[sampled]

    def rewards(self, tasks: Tasks) -> RewardBounds:
        level = row_level(self.counts, self.delta / 2)
        return RewardBounds(self.counts, self.balls(tasks.sampled), tasks, level, self.scale)

    def certify(
        self, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float = 1.0, own_value: bool = False
    ) -> Certificate:
        """Policy i on task i. With `own_value`, `value_high` bounds the policy's value in place of the optimum."""
        if self.objections:
            return Certificate.none(len(tasks), self.objections)
        plain = [policy for policy in policies if isinstance(policy, Policy)]
        if len(plain) < len(policies):
            return Certificate.none(len(tasks), ('A mixture of policies has no bounds: pass planner="cautious".',))
        counts, rewards = self.counts, self.rewards(tasks)

        def bound(lanes: Ints) -> Floats:
            block, table = rewards.block(lanes, discount), stack_tables([plain[i] for i in lanes], counts.empirical)
            found = bound_block(counts, rewards.balls, block, table, discount, own_value=own_value)
            limits = np.vstack([block.to_go[:, 0], block.to_go[:, 0].sum(axis=0)])
            rounding = 1e-13 * counts.horizon * (limits[GAP] + np.abs(rewards.ranges[lanes]).max(axis=1))
            return np.minimum(found + rounding, limits)

        found = np.full((3, len(tasks)), np.nan)
        if rewards.ranged.any():
            size = lanes_for(counts, len(tasks))
            found = np.hstack(in_threads(bound, blocks(len(tasks), size)))[:, : len(tasks)]
        found[LOWER] = np.fmin(found[LOWER], -rehearsed_values(counts, tasks, plain, discount, self.delta, self.scale))
        reasons = {
            "No range is known for the rewards of {}: pass reward_range=(low, high).": ~rewards.ranged,
            "Some rewards of {} lie outside their range: pass a reward_range that holds them.": rewards.broken,
            "The data contradicts the to_go of {}: pass a wider one.": found[UPPER] + found[LOWER] < 0,
        }
        withheld, unexplained = [], np.ones(len(tasks), dtype=bool)
        for reason, lacking in reasons.items():
            if (lacking & unexplained).any():
                withheld.append(reason.format(_named(tasks, lacking & unexplained)))
                found[:, lacking], unexplained[lacking] = np.nan, False
        gap = np.full(len(tasks), np.nan) if own_value else np.minimum(found[GAP], found[UPPER] + found[LOWER])
        return Certificate(0.0 - found[LOWER], found[UPPER], gap, tuple(withheld))

    def value_interval(
        self, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float = 1.0
    ) -> tuple[Floats, Floats]:
        """Below and above the value of policy i on task i."""
        return self.certify(tasks, policies, discount, own_value=True)[:2]


def _named(tasks: Tasks, chosen: Flags) -> str:
    """A few of the chosen tasks, for a message."""
    names = [repr(tasks.names[i]) for i in np.flatnonzero(chosen)]
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
