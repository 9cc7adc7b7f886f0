"""The policy-optimization phase of UCBZero (Zhang, Ma and Singla 2020, Algorithm 1), for a block of tasks.

The episodes are replayed in order through the update of `exploration.qlearning`, with a task's rewards and the
bonus b_t. pi_k is greedy for Q before episode k. A step whose outcome is missing teaches nothing.

A reach task pays once, so its state also says whether it has paid. Arriving at the target pays 1 and leads to
the half of the states where nothing more is paid, whose tables learn from the same transitions.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints, action_dtype
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.core.jit import inlined_kernel, kernel
from scoutrl.core.lanes import ONE, Width, aligned_zeros, load, maximum, minimum, splat, store, where, width
from scoutrl.core.mixture import Changes
from scoutrl.core.model import Rows
from scoutrl.core.tasks.base import ANY_STEP, Payoff, Tasks
from scoutrl.core.tasks.sampled import moments
from scoutrl.core.threads import thread_count
from scoutrl.planning.blocks import block_size, blocks
from scoutrl.planning.optimism import scale

_CHUNK = 2**17  # sampled rewards, or changes of policy, held at a time


class Tables(NamedTuple):
    q: Floats  # [H, S, A, B]; -inf for an unavailable action
    v: Floats  # [H + 1, S, B]
    paid_q: Floats  # the same two with B = 1, for reach tasks that have paid; empty for other tasks
    paid_v: Floats
    visits: Floats  # [H, S, A]
    earned: Floats  # [H, S, A, B]: the sum of the sampled rewards; empty for known ones
    ceiling: Floats  # [H, B]: the paper's H
    first_bonus: Floats  # [B]
    total: Floats  # [B]: the sum over episodes of V_1^k(s_1)
    available: Flags
    discount: float

    def greedy(self) -> Ints:
        """[H, S, B]: the current policies."""
        actions = np.empty(self.v[1:].shape, action_dtype(self.q.shape[2]))
        _choose(self.q, actions, width(len(self.total)))
        return actions

    def mean_rewards(self) -> Payoff:
        """Of the samples so far; where there are none, the least mean."""
        visits = self.visits[..., None]
        means = self.earned / np.maximum(visits, 1)
        least = np.nan_to_num(means.min(axis=(0, 1, 2), where=visits > 0, initial=np.inf), posinf=0)
        return Payoff(np.where(visits > 0, means, least).reshape(len(means), -1, len(least)))


class Rewards(NamedTuple):
    """Transition t pays table[step, i], where i is entry[t - shift] or, without entries, s * A + a.

    For reach tasks, table[time, s] is what being in s pays.
    """

    table: Floats  # [steps, or 1 for all steps, n, B]
    entry: Ints = np.empty(0, np.int64)
    shift: int = 0


class Replay:
    def __init__(self, counts: Counts, tasks: Tasks, first_bonus: float, discount: float = 1.0) -> None:
        if not counts.data.has_episodes or not counts.data.episodes:
            raise ScoutError("UCBZero replays whole episodes step by step, and this data has none: use another planner")
        self.counts, self.data, self.tasks = counts, counts.data, tasks
        self.first_bonus, self.discount = first_bonus, float(discount)
        self.ranges = tasks.ranges(self.data)
        self.blocks = blocks(len(tasks), block_size(counts.empirical, len(tasks)))
        cells = self.data.horizon * counts.n_states * (counts.n_actions + 3) * (1 + tasks.sampled)
        job = f"UCBZero's tables for {counts.n_states:,} states"
        require_memory(8.0 * cells * (len(self.blocks[0]) + 1) * thread_count(), job, "use another planner")

    def run(self, lanes: Ints, stops: Iterable[int], log: list[Changes] | None = None) -> Iterator[Tables]:
        """The tables after each of these numbers of episodes. `log` gathers the changes of a single task's policy."""
        payoff = None if self.tasks.sampled else self.tasks.payoff(self.counts.empirical, lanes)
        tables, record, done = self._initial(lanes, payoff), self.data.record, 0
        known = None if payoff is None else self._known_rewards(payoff)
        stride = max(1, _CHUNK * record.size // (len(lanes) * self.data.transitions))
        policy = None if log is None else tables.greedy().ravel()
        for stop in stops:
            while done < stop:
                end = min(stop, done + stride) if known is None or log is not None else stop
                span = slice(int(record.offsets[done]), int(record.offsets[end]))
                rewards = known or self._sampled_rewards(lanes, span)
                changes = None if log is None else Changes(*np.empty((3, span.stop - span.start), np.int64))
                count = _replay(tables, record, rewards, done, end, policy, changes, width(len(lanes)))
                if log is not None and changes is not None:
                    log.append(Changes._make(column[:count].copy() for column in changes))
                done = end
            yield tables

    def changes(self, task: int) -> Changes:
        """How pi_k changes with k. What the last episode teaches reaches no member."""
        log = [Changes(*np.empty((3, 0), np.int64))]
        next(self.run(np.array([task]), [self.data.episodes - 1], log))
        return Changes._make(map(np.concatenate, zip(*log, strict=True)))

    def _initial(self, lanes: Ints, payoff: Payoff | None) -> Tables:
        horizon, available = self.data.horizon, self.data.space.available
        declared = self.tasks.reward_range is not None
        factor, ceiling = scale(*self._range(lanes, payoff), declared, horizon, self.discount)
        q = aligned_zeros(horizon, *available.shape, len(lanes))
        v = aligned_zeros(horizon + 1, len(available), len(lanes))
        q[:], v[:horizon] = ceiling[:, None, None], ceiling[:, None]
        q[:, ~available] = -np.inf
        depth = 0 if payoff is None or payoff.target is None else None
        paid = q[:depth, ..., :1].copy(), v[:depth, ..., :1].copy()
        visits, earned = np.zeros(q.shape[:3]), aligned_zeros(horizon * (payoff is None), *q.shape[1:])
        bonus, total = self.first_bonus * factor, np.zeros(len(lanes))
        return Tables(q, v, *paid, visits, earned, ceiling, bonus, total, available, self.discount)

    def _range(self, lanes: Ints, payoff: Payoff | None) -> tuple[Floats, Floats]:
        """Of one step's reward: declared, known, or else observed."""
        low, high = self.ranges[lanes].T
        if (unknown := np.isnan(low)).any():
            if payoff is None:
                seen = np.concatenate(moments(self.tasks, self.counts, lanes)[2:])
            else:
                seen = self._known_rewards(payoff).table.reshape(-1, len(lanes))
            low = np.where(unknown, seen.min(axis=0, initial=0, where=np.isfinite(seen)), low)
            high = np.where(unknown, seen.max(axis=0, initial=0, where=np.isfinite(seen)), high)
        return low, high

    def _known_rewards(self, payoff: Payoff) -> Rewards:
        if payoff.edge is not None:
            return Rewards(np.ascontiguousarray(payoff.edge), self._edges)
        if payoff.target is None or payoff.due is None:
            return Rewards(np.ascontiguousarray(payoff.row))
        times = np.arange(1 if (payoff.due == ANY_STEP).all() else self.data.horizon + 1)[:, None, None]
        there = np.arange(self.data.n_states)[:, None] == payoff.target
        return Rewards((there & ((payoff.due == ANY_STEP) | (payoff.due == times))) * 1.0)

    def _sampled_rewards(self, lanes: Ints, span: slice) -> Rewards:
        samples = np.ascontiguousarray(self.tasks.samples(self.data, lanes, span))
        return Rewards(samples[None], np.arange(len(samples)), span.start)

    @cached_property
    def _edges(self) -> Ints:
        edges = np.empty(self.data.transitions, np.int64)
        _find_edges(self.counts.rows, self.counts.shape, self.counts.per_step, self.data.record, edges)
        return edges


@kernel
def _replay(
    tables: Tables,
    record: Episodes,
    rewards: Rewards,
    first: int,
    stop: int,
    policy: Ints | None,
    changes: Changes | None,
    lanes: Width,
) -> int:
    """Episodes `first` to `stop` - 1. Returns the number of changes written."""
    q, v, paid_q, paid_v, visits, earned, ceiling, first_bonus, total, available, discount = tables
    (table, entry, shift), (horizon, n_states, n_actions), count = rewards, visits.shape, 0
    is_reach, by_step = len(paid_v) > 0, len(table) > 1
    for k in range(first, stop):
        begin = record.offsets[k]
        for h in range(min(record.offsets[k + 1] - begin, horizon)):
            i = np.uint64(begin + h)
            s, a, arrival = np.uint32(record.state[i]), np.uint32(record.action[i]), record.next_state[i]
            if h == 0:
                value = load(v, (0, s, 0), lanes)
                if is_reach:
                    value = where(load(table, (0, s, 0), lanes) > 0, 1 + paid_v[0, s, 0], value)
                store(total, (0,), load(total, (0,), lanes) + value)
            if arrival == MISSING or not available[s, a]:
                continue
            t = visits[h, s, a] = visits[h, s, a] + 1
            alpha, decay = (horizon + 1) / (horizon + t), 1 / np.sqrt(t)
            later = horizon if record.terminated[i] else h + 1
            after, target = load(v, (later, arrival, 0), lanes), load(first_bonus, (0,), lanes) * decay
            if is_reach:
                idle = load(paid_v, (later, arrival, 0), ONE)
                arrives = load(table, ((h + 1) * by_step, arrival, 0), lanes) > 0
                after = where(arrives, 1 + paid_v[later, arrival, 0], after)
                _update(paid_q, paid_v, ceiling, h, s, a, alpha, first_bonus[0] * decay + discount * idle, ONE)
            else:
                place = entry[np.uint64(begin + h - shift)] if len(entry) else np.int64(s) * n_actions + np.int64(a)
                reward = load(table, (h * by_step, place, 0), lanes)
                target += reward
                if len(earned):
                    store(earned, (h, s, a, 0), load(earned, (h, s, a, 0), lanes) + reward)
            _update(q, v, ceiling, h, s, a, alpha, target + discount * after, lanes)
            if policy is not None and changes is not None:
                cell, greedy, most = h * n_states + np.int64(s), 0, -np.inf
                for b in range(n_actions):
                    greedy, most = (b if q[h, s, b, 0] > most else greedy), max(most, q[h, s, b, 0])
                changes.member[count], changes.cell[count], changes.action[count] = k + 1, cell, greedy
                count += greedy != policy[cell]
                policy[cell] = greedy
    return count


@inlined_kernel
def _update(
    q: Floats, v: Floats, ceiling: Floats, h: int, s: int, a: int, alpha: float, target: Any, lanes: Width
) -> None:
    store(q, (h, s, a, 0), (1 - alpha) * load(q, (h, s, a, 0), lanes) + alpha * target)
    best = load(q, (h, s, 0, 0), lanes)
    for b in range(1, q.shape[2]):
        best = maximum(best, load(q, (h, s, b, 0), lanes))
    store(v, (h, s, 0), minimum(load(ceiling, (h, 0), lanes), best))


@kernel
def _choose(q: Floats, actions: Ints, lanes: Width) -> None:
    for h in range(q.shape[0]):
        for s in range(q.shape[1]):
            best, choice = splat(-np.inf, lanes), splat(0.0, lanes)
            for a in range(q.shape[2]):
                value = load(q, (h, s, a, 0), lanes)
                choice, best = where(value > best, a, choice), maximum(value, best)
            store(actions, (h, s, 0), choice)


@kernel
def _find_edges(rows: Rows, shape: tuple[int, int, int], per_step: bool, record: Episodes, edges: Ints) -> None:
    """Each transition's edge in the counts, by bisection."""
    layers, n_states, n_actions = shape
    for k in range(len(record.offsets) - 1):
        length = record.offsets[k + 1] - record.offsets[k]
        for h in range(min(length, layers) if per_step else length):
            i = np.uint64(record.offsets[k] + h)
            row = (h * per_step * n_states + record.state[i]) * n_actions + record.action[i]
            outcome = record.next_state[i] + n_states * record.terminated[i]
            edge, size = rows.indptr[row], rows.indptr[row + 1] - rows.indptr[row]
            while size > 1:
                edge += size // 2 * (rows.outcome[np.uint64(edge + size // 2)] <= outcome)
                size -= size // 2
            edges[i] = edge
