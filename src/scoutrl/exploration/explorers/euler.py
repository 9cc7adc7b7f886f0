"""EULER (Zanette and Brunskill 2019), a learner of one task. With T steps in all and rewards in [0, 1],

    L = log(28 SAT / delta),    b_r = sqrt(2 Var(r) L / n) + 7L / (3(n - 1))
    b(V) = sqrt(2 Var_p(V) L / n) + HL / (3(n - 1)) + (4HL / 3 + H sqrt(2L)) / n + sqrt(2L p.(V+ - V-)^2 / n)
    Q_h(s,a) = min(H - h, r + b_r + p.V+ + b(V+)),    V+_h(s) = max_a Q_h(s,a)
    V-_h(s)  = max(0, r - b_r + p.V- - b(V-)) at the greedy action, or the least of these where several tie.

Steps count from 0; n, r and p are the visits, mean reward and observed frequencies of (s,a), and V+ and V- those of
step h + 1. Another range of rewards stretches the cap, the floor and the terms without a root.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.episodes import Episodes
from scoutrl.core.errors import ScoutError, fraction, positive, whole_number
from scoutrl.core.jit import kernel
from scoutrl.core.labels import as_label
from scoutrl.core.lanes import aligned_zeros, largest, maximum, minimum, splat, sqrt, store, where
from scoutrl.exploration.history import History
from scoutrl.exploration.ledger import (
    END,
    GROUP,
    LANES,
    Ledger,
    cell_of,
    counts_at,
    first_entry,
    group_at,
    record,
    row_of,
    row_width,
)
from scoutrl.exploration.replanning import ReplanningExplorer, is_due, mark_best

UPPER, LOWER, UPPER_SQUARED, LOWER_SQUARED, WIDTH = range(5)  # V+, V-, their squares, and (V+ - V-)^2


class Pairs(NamedTuple):
    """[rows] each."""

    total: Floats  # of the rewards
    squares: Floats
    noise: Floats  # the first term of b_r
    slack: Floats  # the terms in 1/n, for a range of 1


class Tables(NamedTuple):
    policy: Ints  # [H, S, P]
    ledger: Ledger
    schedule: Floats
    pairs: Pairs
    values: Floats  # [2, S, 5]: those five terms, in row h % 2
    q: Floats  # [2, P]: one state's upper and lower values
    limits: Floats  # the least and greatest reward, with 0 between them
    target: Ints  # its step and state; a step of -1 learns the recorded reward, and a state of -1 is yet to be found
    log_term: float
    scale: float


@kernel
def learn(tables: Tables, available: Flags, tape: Episodes, k: int) -> bool:
    policy, ledger, schedule, pairs, _, _, limits, target, log_term, _ = tables
    horizon, sampled = len(policy), target[0] < 0
    full = record(ledger, available, tape, k, horizon)
    for t in range(tape.offsets[k], tape.offsets[k + 1]):
        row = row_of(ledger, t - tape.offsets[k], tape.state[t], tape.action[t])
        n, reward = ledger.visits[row], tape.rewards[t, 0] if sampled and tape.rewards.shape[1] else 0.0
        limits[0], limits[1] = min(limits[0], reward), max(limits[1], reward)
        pairs.total[row] += reward
        pairs.squares[row] += reward**2
        variance = max(0.0, pairs.squares[row] / n - (pairs.total[row] / n) ** 2)
        pairs.noise[row] = math.sqrt(2 * variance * log_term / n)
        pairs.slack[row] = (7 * sampled + horizon) * log_term / (3 * max(1.0, n - 1))
        pairs.slack[row] += horizon * (4 * log_term / 3 + math.sqrt(2 * log_term)) / n
    if is_due(schedule):
        _plan(tables)
    return full or (not sampled and target[1] < 0)


@kernel
def _plan(tables: Tables) -> None:
    policy, ledger, _, pairs, values, q, limits, target, log_term, scale = tables
    horizon, n_states, _ = policy.shape
    last, span, uppers, lowers = horizon if target[0] < 0 else target[0], limits[1] - limits[0], q[0], q[1]
    for s in range(n_states):
        _set(values[last % 2], s, 1.0 * (s == target[1]), 1.0 * (s == target[1]))
    for h in range(last - 1, -1, -1):
        after, now, paying = values[(h + 1) % 2], values[h % 2], horizon - h if target[0] < 0 else 1
        floor, cap = paying * limits[0], paying * limits[1]
        for s in range(n_states):
            best, worst = cap, floor
            if ledger.seen[cell_of(ledger, h, s)]:
                for a in range(0, row_width(ledger), GROUP):
                    row = row_of(ledger, h, s, a)
                    upper, lower, upper_variance, lower_variance, width = _moments(ledger, row, after)
                    share = group_at(ledger.share, row)
                    rate, reward = 2 * log_term * share, group_at(pairs.total, row) * share
                    common = group_at(pairs.noise, row) + span * group_at(pairs.slack, row) + sqrt(rate * width)
                    upper = minimum(reward + upper + scale * (common + sqrt(rate * upper_variance)), cap)
                    lower = maximum(reward + lower - scale * (common + sqrt(rate * lower_variance)), floor)
                    store(uppers, (a,), where(share > 0, upper, cap) + group_at(ledger.barred, row))
                    store(lowers, (a,), where(share > 0, lower, floor))
                best, negated = mark_best(policy, ledger, h, s, uppers), splat(-np.inf, LANES)
                for a in range(0, row_width(ledger), GROUP):
                    negated = maximum(negated, where(group_at(uppers, a) == best, 0.0 - group_at(lowers, a), -np.inf))
                worst = -largest(negated)
            _set(now, s, best, worst)


@kernel
def _set(values: Floats, s: int, upper: float, lower: float) -> None:
    values[s, UPPER], values[s, LOWER], values[s, WIDTH] = upper, lower, (upper - lower) * (upper - lower)
    values[s, UPPER_SQUARED], values[s, LOWER_SQUARED] = upper * upper, lower * lower


@kernel
def _moments(ledger: Ledger, row: int, after: Floats) -> Any:
    """For a group's successors: the means of V+ and V-, their variances, and the mean of (V+ - V-)^2."""
    upper = lower = upper_squared = lower_squared = width = splat(0.0, LANES)
    entry, share = first_entry(ledger, row), group_at(ledger.share, row)
    while ledger.successor[entry] != END:
        p, s = counts_at(ledger, entry) * share, ledger.successor[entry]
        upper, upper_squared = upper + p * after[s, UPPER], upper_squared + p * after[s, UPPER_SQUARED]
        lower, lower_squared = lower + p * after[s, LOWER], lower_squared + p * after[s, LOWER_SQUARED]
        width += p * after[s, WIDTH]
        entry += np.uint64(1)
    return upper, lower, maximum(upper_squared - upper * upper, 0.0), maximum(lower_squared - lower * lower, 0.0), width


@dataclass(kw_only=True)
class EULER(ReplanningExplorer):
    """Learns the source's first recorded reward, which therefore steers it.

    target: (state, step), to learn instead the known reward of being there. Then b_r = 0 and the cap is 1, and from
        that step on the values are known and the actions uniform.
    scale: multiplies the bonuses. The guarantee needs 1; far smaller values learn sooner.
    pooled: False treats (state, step) as the state.
    """

    target: tuple[Any, int] | None = None
    delta: float = 0.1
    scale: float = 1.0
    pooled: bool = True

    needs_budget = True
    learn = learn

    def begin(self, history: History) -> None:
        step = state = -1
        if self.target is not None:
            if not isinstance(self.target, tuple | list) or len(self.target) != 2:
                raise ScoutError(f"target is (state, step), not {self.target!r}")
            if (step := whole_number("the target's step", self.target[1], 0)) >= history.horizon:
                raise ScoutError(f"step {step} is past the horizon: steps run from 0 to {history.horizon - 1}")
            space = history.recorder.space()
            state = (space.states.index if space.complete else space.states.find)(self.target[0])
        self.aim(history, history.required_budget("EULER"), step, state)

    def aim(self, history: History, episodes: int, step: int, state: int) -> None:
        """Start afresh, for a target given by its indices."""
        policy, ledger, schedule = self.blank_tables(history, self.pooled)
        n_pairs, n_steps = ledger.seen.size * history.n_actions, episodes * history.horizon
        log_term = math.log(28 * n_pairs * n_steps / fraction("delta", self.delta))
        declared = next(iter(history.recorder.blank.reward_ranges.values()), None) if step < 0 else None
        low, high = declared or (0, 1)
        pairs = Pairs(*aligned_zeros(4, len(ledger.visits)))
        work = pairs, np.zeros((2, policy.shape[1], 5)), aligned_zeros(2, ledger.padded)
        task = np.array([min(low, 0), max(high, 0)], float), np.array([step, state])
        self.tables = Tables(policy, ledger, schedule, *work, *task, log_term, positive("scale", self.scale))

    def resume(self, history: History) -> bool:
        if self.target is not None:
            self.tables.target[1] = history.recorder.indices.get(as_label(self.target[0]), -1)
        return super().resume(history)
