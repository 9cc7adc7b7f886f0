"""A lower bound on an early policy's value, from playing it on the outcomes that came later.

Each row's later outcomes wait in a queue, in their order, and so do the later starts. They are independent draws that
the policy has not seen, so episodes played from the queues are as good as new ones. Play stops for good at the first
empty queue: going on would favour the episodes that happen to need no more. An episode fails once it is in a state
where the early part has no data.

The balls charge a rare loss at every step of an episode. This charges it once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoutrl.certification.balls import MISSING_SHARE
from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import Episodes
from scoutrl.core.jit import kernel
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.reach import plain_targets
from scoutrl.core.threads import in_threads
from scoutrl.planning.early import CUTS, Early, are_early, early_part
from scoutrl.planning.evaluation import policy_values

_SHARE = 2 * MISSING_SHARE  # of delta: what the balls keep for missing outcomes, which these runs cannot have
_PRIOR_FAILURES = 0.2  # beside one success: the chances that this bound serves best are near 1

Shape = tuple[int, int, int]  # layers, states, actions


class Queues(NamedTuple):
    starts: Ints
    bounds: Ints  # [rows + 1]
    outcomes: Ints  # a next state s, or ~s where the episode terminated


def rehearsed_values(
    counts: Counts, tasks: Tasks, policies: Sequence[Policy], discount: float, delta: float, scale: float = 1.0
) -> Floats:
    """Below the value of policy i on task i; NaN unless it is that task's early policy.

    A `scale` above 1 forecasts the bound from that many times the episodes, at the policy's estimated chance.
    """
    low, tested = np.full(len(tasks), np.nan), np.flatnonzero(are_early(counts, tasks, policies, discount))
    if not (len(tested) and (early := early_part(counts, tasks, discount))):
        return low
    queues, targets = later_queues(counts, early), plain_targets(tasks)
    level = _SHARE * delta / (len(CUTS) * early.counts.n_states)
    estimate = None if scale == 1 else policy_values(counts.empirical, tasks, policies).clip(0, 1)

    def bound(i: int) -> float:
        table, target = np.ascontiguousarray(policies[i].table), counts.states.find(targets[i])
        reached, failed = play(queues, queues.bounds[:-1].copy(), table, early.counts.seen, target, counts.shape)
        if estimate is not None:
            reached, failed = scale * (reached + failed) * np.array([estimate[i], 1 - estimate[i]])
        return least_chance(reached, failed, level)

    low[tested] = in_threads(bound, tested.tolist())
    return low


def least_chance(successes: float, failures: float, level: float) -> float:
    """A lower bound at all sample sizes: the least chance against which a Beta mixture stays below 1 / level."""
    total, b = successes + failures, _PRIOR_FAILURES
    mixture = math.lgamma(successes + 1) + math.lgamma(failures + b) - math.lgamma(total + 1 + b) + math.log(b)
    low, high = 0.0, successes / max(total, 1)
    while high - low > 1e-9:
        p = (low + high) / 2
        is_refuted = mixture - successes * math.log(p) - failures * math.log1p(-p) > 1e-3 - math.log(level)
        low, high = (p, high) if is_refuted else (low, p)
    return low


def later_queues(counts: Counts, early: Early) -> Queues:
    later, waiting = counts.data.record.part(early.episodes, counts.data.episodes), counts.visits.astype(np.int64)
    waiting[:, : early.counts.n_states] -= early.counts.visits.astype(np.int64)
    bounds = np.append(0, waiting.cumsum())
    queues = Queues(later.state[later.offsets[:-1]], bounds, np.empty(bounds[-1], np.int32))
    _enqueue(later, counts.per_step, counts.shape, bounds[:-1].copy(), queues.outcomes)
    return queues


@kernel
def _enqueue(later: Episodes, per_step: bool, shape: Shape, tails: Ints, outcomes: Ints) -> None:
    layers, n_states, n_actions = shape
    for k in range(len(later.offsets) - 1):
        length = later.offsets[k + 1] - later.offsets[k]
        for h in range(min(length, layers) if per_step else length):
            t = np.uint64(later.offsets[k] + h)
            row = np.uint64((h * per_step * n_states + later.state[t]) * n_actions + later.action[t])
            outcomes[tails[row]] = ~later.next_state[t] if later.terminated[t] else later.next_state[t]
            tails[row] += 1


@kernel
def play(queues: Queues, heads: Ints, table: Ints, seen: Flags, target: int, shape: Shape) -> tuple[int, int]:
    """Of the episodes played to their end, those that reached the target and those that did not."""
    (layers, n_states, n_actions), reached = shape, 0
    for k in range(len(queues.starts)):
        s = queues.starts[k]
        for h in range(len(table)):
            layer = h * (layers > 1)
            if s == target or not (0 <= s < seen.shape[1] and seen[layer, s]):
                break
            row = (layer * n_states + s) * n_actions + table[h, s]
            if heads[row] == queues.bounds[row + 1]:
                return reached, k - reached
            s = queues.outcomes[heads[row]]
            heads[row] += 1
        reached += s == target or s == ~target
    return reached, len(queues.starts) - reached
