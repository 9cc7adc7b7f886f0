"""Checks that can refute what the bounds assume: that only the state and the action shape what happens next.

Transitions and each recorded reward are tested against the step, and against history (see `dependence`). The step
shows in history too, so where it matters, history counts only within a step, or where it explains more than the step.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scoutrl.certification.dependence import Evidence, evidence
from scoutrl.core.arrays import Array, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.threads import in_threads

ALARM = 0.005  # the chance of a false alarm, shared by all tests
MOST_STEPS = 2_000_000  # of more, evenly spaced episodes are checked


class Findings(NamedTuple):
    per_step: bool  # something depends on the step
    refuted: tuple[str, ...]  # why the state is not Markov, and what to pass
    notes: tuple[str, ...]


def check(data: Dataset, *, per_step: bool | None = None, markov: bool = False, rewards: bool = True) -> Findings:
    """What is known or asserted, here or in `data`, is not checked. `rewards` includes the recorded rewards."""
    per_step, markov = data.per_step if per_step is None else per_step, markov or data.markov
    if (per_step is not None and markov) or not data.transitions:
        return Findings(bool(per_step), (), ())
    if not data.has_episodes:
        return Findings(bool(per_step), (), ("With no episodes, dependence on the step or history cannot be checked.",))
    record = _thinned(data.record)
    names = ["Transitions", *(f"Rewards in {name!r}" for name in data.reward_ranges if rewards)]
    limit = math.log(2 * len(names) / ALARM)
    sample, by_step, refuted = _Sample(record, data.n_actions), [], []
    for i, name in enumerate(names):
        clock = 0.0 if per_step is not None else sample.test(i, sample.clocks).log
        if clock > limit:
            by_step.append(name)
        if markov:
            continue
        found = None if per_step else sample.test(i, sample.pasts)
        tested = sample
        if per_step or (found is not None and limit < found.log <= limit + clock and clock > limit):
            tested = _Sample(record, data.n_actions, per_step=True)
            found = tested.test(i, tested.pasts)
        if found is not None and found.log > limit:
            refuted.append(
                f"{name} depend on history in {_culprits(data, tested.state, found)}, so the state is not Markov. "
                "Add what it lacks to the state, or assert that it is with markov=True."
            )
    notes = [f"{name} depend on the step, so each step has its own model." for name in by_step]
    clean = ["the step"] * (per_step is None and not by_step) + ["history"] * (not markov and not refuted)
    if clean:
        notes.append(f"A check of {len(record.state):,} steps found no dependence on {' or '.join(clean)}.")
    return Findings(bool(per_step or by_step), tuple(refuted), tuple(notes))


class _Sample:
    """The steps, sorted by their row."""

    def __init__(self, record: Episodes, n_actions: int, per_step: bool = False) -> None:
        self.record, self.step = record, record.steps().astype(np.int32)
        self.pair = record.state.astype(np.int64) * n_actions + record.action
        row = self.pair * (self.step.max() + 1) + self.step if per_step else self.pair
        self.order = np.argsort(row.astype(np.min_scalar_type(row.max())), kind="stable")
        self.offsets = np.flatnonzero(np.diff(row[self.order], prepend=-1, append=-1))
        self.state = record.state[self.order]
        self._outcomes: dict[int, tuple[Ints, Ints, Ints]] = {}

    @cached_property
    def clocks(self) -> list[Ints]:
        """The step: exactly, on a log scale, in quarters, and as early or late for its row."""
        step, every = self.step[self.order], np.arange(self.step.max() + 1)
        scales = (np.frexp(every)[1], 4 * every // len(every))
        return [step, *(scale.astype(np.int32)[step] for scale in scales), self._above_mean(step)]

    @cached_property
    def pasts(self) -> list[Ints]:
        """The last state and action, the last other state, the first state, and the episode. A first step has none."""
        state, lengths = self.record.state, np.diff(self.record.offsets)
        entered = np.where((state != np.roll(state, 1)) | (self.step == 0), np.arange(len(state)), 0)
        entered = np.maximum.accumulate(entered)
        contexts = [
            np.roll(self.pair, 1),
            state[entered - (self.step[entered] > 0)],
            np.repeat(state[self.record.offsets[:-1]], lengths),
            np.repeat(np.arange(len(lengths)), lengths),
        ]
        return [np.where(self.step > 0, context, -1).astype(np.int32)[self.order] for context in contexts]

    def test(self, target: int, contexts: list[Ints]) -> Evidence:
        """The mean of E over the contexts. Target 0 is the transition, and i + 1 the i-th reward."""
        if target not in self._outcomes:
            self._outcomes = {target: self._varying(target)}
        kept, offsets, outcome = self._outcomes[target]
        found = in_threads(lambda context: evidence(offsets, outcome, context[kept]), contexts)
        best = max(found, key=lambda each: each.log)
        mean = float(np.logaddexp.reduce([each.log for each in found])) - math.log(len(found))
        return Evidence(mean, kept[best.entries], best.shares)

    def _varying(self, target: int) -> tuple[Ints, Ints, Ints]:
        """The entries whose outcome is known and varies within their row, their rows' offsets, and the outcomes."""
        record, starts, sizes = self.record, self.offsets[:-1], np.diff(self.offsets)
        if target:
            outcome = self._above_mean(record.rewards[:, target - 1][self.order])
        else:
            outcome = np.where(record.next_state == MISSING, -1, 2 * record.next_state + record.terminated)[self.order]
        varies = np.maximum.reduceat(outcome, starts) > np.minimum.reduceat(outcome, starts)
        kept = np.flatnonzero(np.repeat(varies, sizes) & (outcome >= 0))
        return kept, np.searchsorted(kept, self.offsets), outcome[kept].astype(np.int32)

    def _above_mean(self, values: Array) -> Ints:
        """1 where a value is above its row's mean by more than rounding."""
        sizes = np.diff(self.offsets)
        means = np.add.reduceat(values, self.offsets[:-1], dtype=float) / sizes
        return (values > np.repeat(means + 1e-6 * np.abs(means), sizes)).astype(np.int32)


def _thinned(record: Episodes) -> Episodes:
    stride = -(-len(record.state) // MOST_STEPS)
    if stride == 1:
        return record
    begins, lengths = record.offsets[:-1:stride], np.diff(record.offsets)[::stride]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    entries = np.arange(offsets[-1]) + np.repeat(begins - offsets[:-1], lengths)
    return Episodes._make([offsets, *(column[entries] for column in record[1:])])


def _culprits(data: Dataset, states: Ints, found: Evidence) -> str:
    """The states that carry the evidence, the strongest first."""
    weight = np.bincount(states[found.entries], found.shares)
    ranked = np.argsort(-weight, kind="stable")[
        : np.count_nonzero(weight >= min(weight.max() / 2, math.log(1 / ALARM)))
    ]
    named = ", ".join(repr(data.states[s]) for s in ranked[:5])
    return f"state{'s' * (len(ranked) > 1)} {named}" + f" and {len(ranked) - 5:,} more" * (len(ranked) > 5)
