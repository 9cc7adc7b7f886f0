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
from scoutrl.core.errors import ScoutError, fraction, whole_number
from scoutrl.core.jit import kernel
from scoutrl.core.labels import as_label
from scoutrl.core.lanes import largest, load, maximum, minimum, splat, sqrt, store, where
from scoutrl.exploration.history import History
from scoutrl.exploration.ledger import GROUP, LANES, Ledger, entries, layer_of, record
from scoutrl.exploration.replanning import ReplanningExplorer, is_due, mark_best, not_negative

TOTAL, SQUARES, NOISE, SLACK = range(4)  # of a pair's rewards; then its bonus terms that do not depend on V


class Tables(NamedTuple):
    policy: Ints  # [H, S, P]
    ledger: Ledger
    schedule: Floats
    pairs: Floats  # [4, L, S, P]
    values: Floats  # [2, S, 2]: V+ and V-, in row h % 2
    q: Floats  # [2, P]: one state's upper and lower values
    limits: Floats  # the least and greatest reward, and 0 between them
    target: Ints  # its step and state; a step of -1 learns the recorded reward, and a state of -1 is yet to be found
    log_term: float
    scale: float


@kernel
def learn(tables: Tables, available: Flags, tape: Episodes, k: int) -> bool:
    policy, ledger, schedule, pairs, _, _, limits, target, log_term, _ = tables
    horizon, sampled = len(policy), target[0] < 0
    full = record(ledger, available, tape, k, horizon)
    for t in range(tape.offsets[k], tape.offsets[k + 1]):
        row = layer_of(ledger, t - tape.offsets[k]), tape.state[t], tape.action[t]
        n, reward = ledger.visits[row], tape.rewards[t, 0] if sampled and tape.rewards.shape[1] else 0.0
        limits[0], limits[1] = min(limits[0], reward), max(limits[1], reward)
        pairs[TOTAL][row] += reward
        pairs[SQUARES][row] += reward**2
        variance = max(0.0, pairs[SQUARES][row] / n - (pairs[TOTAL][row] / n) ** 2)
        pairs[NOISE][row] = math.sqrt(2 * variance * log_term / n)
        pairs[SLACK][row] = (7 * sampled + horizon) * log_term / (3 * max(1.0, n - 1))
        pairs[SLACK][row] += horizon * (4 * log_term / 3 + math.sqrt(2 * log_term)) / n
    if is_due(schedule):
        _plan(tables)
    return full or (not sampled and target[1] < 0)


@kernel
def _plan(tables: Tables) -> None:
    policy, ledger, _, _, values, q, limits, target, _, _ = tables
    horizon, n_states, n_lanes = policy.shape
    last = horizon if target[0] < 0 else target[0]
    for s in range(n_states):
        values[last % 2, s, 0] = values[last % 2, s, 1] = s == target[1]
    for h in range(last - 1, -1, -1):
        layer, after, now = layer_of(ledger, h), values[(h + 1) % 2], values[h % 2]
        paying = horizon - h if target[0] < 0 else 1
        floor, cap = paying * limits[0], paying * limits[1]
        for s in range(np.uint64(n_states)):
            now[s, 0], now[s, 1] = cap, floor
            if ledger.seen[layer, s]:
                top, bottom = splat(-np.inf, LANES), splat(-np.inf, LANES)
                for a in range(np.uint64(0), np.uint64(n_lanes), np.uint64(GROUP)):
                    upper, lower = _bounds(tables, layer, s, a, after)
                    tried = load(ledger.share, (layer, s, a), LANES) > 0
                    upper = where(tried, minimum(upper, cap), cap) + load(ledger.barred, (s, a), LANES)
                    store(q, (0, a), upper)
                    store(q, (1, a), where(tried, maximum(lower, floor), floor))
                    top = maximum(top, upper)
                best = largest(top)
                for a in range(np.uint64(0), np.uint64(n_lanes), np.uint64(GROUP)):
                    greedy = load(q, (0, a), LANES) == best
                    bottom = maximum(bottom, where(greedy, 0.0 - load(q, (1, a), LANES), -np.inf))
                now[s, 0], now[s, 1] = best, -largest(bottom)
                mark_best(policy, np.uint64(h), s, q[0], best)


@kernel
def _bounds(tables: Tables, layer: int, s: int, a: int, after: Floats) -> Any:
    """The upper and lower values of the group that starts at action `a`, before the cap and the floor."""
    ledger, pairs, limits = tables.ledger, tables.pairs, tables.limits
    upper = lower = upper_squared = lower_squared = width_squared = splat(0.0, LANES)
    share = load(ledger.share, (layer, s, a), LANES)
    for e in entries(ledger, layer, s, a):
        p = load(ledger.counts, (e, 0), LANES) * share
        high, low = after[ledger.successor[e], 0], after[ledger.successor[e], 1]
        upper, upper_squared = upper + p * high, upper_squared + p * (high * high)
        lower, lower_squared = lower + p * low, lower_squared + p * (low * low)
        width_squared += p * (high - low) ** 2
    rate, reward = 2 * tables.log_term * share, load(pairs, (TOTAL, layer, s, a), LANES) * share
    common = load(pairs, (NOISE, layer, s, a), LANES) + sqrt(rate * width_squared)
    common += (limits[1] - limits[0]) * load(pairs, (SLACK, layer, s, a), LANES)
    above = common + sqrt(rate * maximum(upper_squared - upper * upper, 0.0))
    below = common + sqrt(rate * maximum(lower_squared - lower * lower, 0.0))
    return reward + upper + tables.scale * above, reward + lower - tables.scale * below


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
        work = np.zeros((4, *ledger.visits.shape)), np.zeros((2, policy.shape[1], 2)), np.zeros((2, policy.shape[2]))
        task = np.array([min(low, 0), max(high, 0)], float), np.array([step, state])
        self.tables = Tables(policy, ledger, schedule, *work, *task, log_term, not_negative("scale", self.scale))

    def resume(self, history: History) -> bool:
        if self.target is not None:
            self.tables.target[1] = history.recorder.indices.get(as_label(self.target[0]), -1)
        return super().resume(history)
