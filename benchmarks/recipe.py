"""The starting recipe, which the product's certificate is measured against. It shares no bound with the product.

1. Explore by planning on a bonus of 1/n.
2. Give each row a KL ball from an even mixture of symmetric Dirichlet priors, with an equal part of delta.
3. Bound the optimum above and the policy below by backward induction, solving each ball's problem exactly.
4. G(s) = min(V+ - V-, max(0, max over a != pi(s) of Q+(s,a) - Q-(s,pi(s))) + max over the ball of p.G').

Sampled rewards are Bernoulli in the benchmarks, so each mean gets the same kind of ball, on two outcomes.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp, rel_entr, xlogy

import scoutrl as sr
from scoutrl.core.arrays import Floats
from scoutrl.core.counts import Counts
from scoutrl.core.jit import allocating_kernel, kernel
from scoutrl.core.model import Rows
from scoutrl.core.tasks.base import Payoff
from scoutrl.envs.source import ANY_ACTION
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.history import History
from scoutrl.planning.backward import induct


class InverseCount(Explorer):
    def propose(self, history: History) -> Proposal:
        if not history.episodes:
            return Proposal(np.empty((history.horizon, 0), np.int32))
        counts = history.counts()
        visits = counts.visits + 0.01 * history.rng.random(counts.shape)
        bonus = np.where(counts.visits > 0, 1 / visits, history.horizon + visits)
        actions = induct(counts.empirical, Payoff(bonus.reshape(counts.layers, -1, 1))).actions[:, :, 0]
        return Proposal(np.where(counts.seen, actions, ANY_ACTION), max(1, int(0.03 * history.episodes)))


def recipe_bounds(
    data: sr.Dataset | Counts, tasks: sr.Tasks, policies: Sequence[Any] | None = None, delta: float = 0.05
) -> tuple[Floats, Floats, Floats]:
    """value_low, value_high and gap_bound, for reach tasks or rewards [S,A] in [0, 1] on a model's pooled data."""
    counts = data if isinstance(data, Counts) else Counts(data)
    policies = policies or sr.planners.Cautious(slack=0).plan(counts, tasks, 1.0).policies
    level = delta / (counts.visits.size + 1) / (2 if tasks.sampled else 1)
    starts = np.flatnonzero(counts.starts)
    indptr, outcome, weight = counts.rows
    rows = Rows(
        np.append(indptr, indptr[-1] + len(starts)),
        np.append(outcome, starts).astype(np.int32),
        np.append(weight, counts.starts[starts]),
    )
    balls = rows.normalised(), radii(rows, counts.empirical.n_outcomes, level)
    payoff, found = tasks.payoff(counts.empirical, np.arange(len(tasks))), []
    for i, policy in enumerate(policies):
        rewards = np.zeros((2, counts.visits.size)) + (0 if payoff.row is None else payoff.row[0, :, i])
        if tasks.sampled:
            rewards = _bernoulli_interval(rewards[0], counts.visits.ravel(), level / len(tasks))
        target = -1 if payoff.target is None else payoff.target[i]
        found.append(_induct(*balls, counts.space.available, np.ascontiguousarray(policy.table), rewards, target))
    high, negated_low, gap = np.transpose(found)
    return -negated_low, high, np.minimum(gap, high + negated_low)


def radii(rows: Rows, n_outcomes: int, level: float) -> Floats:
    n, c = rows.sums(rows.weight), rows.weight
    priors = [0.25 / n_outcomes, 1 / n_outcomes, 4 / n_outcomes, 0.5]
    evidence = [
        rows.sums(gammaln(a + c) - gammaln(a)) - gammaln(n_outcomes * a + n) + gammaln(n_outcomes * a) for a in priors
    ]
    regret = rows.sums(xlogy(c, c)) - xlogy(n, n) - logsumexp(evidence, axis=0) + math.log(len(priors))
    return (regret - math.log(level)) / np.maximum(n, 1)


def _bernoulli_interval(mean: Floats, n: Floats, level: float) -> Floats:
    wins = np.stack([mean * n, (1 - mean) * n], axis=1).ravel()
    radius = radii(Rows(2 * np.arange(len(n) + 1), np.empty(0, np.int32), wins), 2, level)
    inside, outside = np.stack([mean, mean]), np.stack([np.ones_like(n), np.zeros_like(n)])
    for _ in range(30):
        middle = (inside + outside) / 2
        holds = (rel_entr(mean, middle) + rel_entr(1 - mean, 1 - middle) <= radius) | (n == 0)
        inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
    return outside


@kernel
def exact_highest(rows: Rows, row: int, radius: float, values: Floats, top: float) -> float:
    """min over nu >= top of nu - exp(mean of log(nu - V) - radius), by Newton's method on log(nu - the most seen)."""
    edges, mean, square, most = range(rows.indptr[row], rows.indptr[row + 1]), 0.0, 0.0, -math.inf
    for e in edges:
        x = values[rows.outcome[e]]
        mean, square, most = mean + rows.weight[e] * x, square + rows.weight[e] * x * x, max(most, x)
    if not len(edges) or top - mean < 1e-12:
        return top
    least = max(top - most, 1e-12)
    above, best = max(least, math.sqrt(max(square - mean * mean, 0.0) / (2 * radius))), top
    for _ in range(50):
        logs = first = second = 0.0
        for e in edges:
            y, w = most + above - values[rows.outcome[e]], rows.weight[e]
            logs, first, second = logs + w * math.log(y), first + w / y, second + w / (y * y)
        best = min(best, most + above - math.exp(logs - radius))
        tilt = logs + math.log(first)  # the divergence of the distribution that this nu stands for
        if tilt <= 1e-14 or abs(tilt / radius - 1) < 0.02 or (tilt < radius and above == least):
            break
        step = math.log(tilt / radius) * tilt / (above * (second / first - first))
        above = max(least, above * math.exp(min(max(step, -3.0), 3.0)))
    return best


@allocating_kernel
def _induct(rows: Rows, radius: Floats, available: Any, policy: Any, rewards: Floats, target: int) -> Floats:
    """V+, -V- and G from the start."""
    n_states, n_actions = available.shape
    after, now = np.zeros((3, 2 * n_states)), np.zeros((3, 2 * n_states))
    for h in range(len(policy) - 1, -2, -1):
        if target >= 0:
            for x in (target, n_states + target):
                after[0, x], after[1, x], after[2, x] = 1.0, -1.0, 0.0
        top = after[0].max(), after[1].max(), after[2].max()
        if h < 0:
            break
        for s in range(n_states):
            own, rival = s * n_actions + policy[h, s], -math.inf
            low = exact_highest(rows, own, radius[own], after[1], top[1]) - rewards[1, own]
            high = exact_highest(rows, own, radius[own], after[0], top[0]) + rewards[0, own]
            for row in range(s * n_actions, (s + 1) * n_actions):
                if row != own and available[s, row % n_actions]:
                    rival = max(rival, exact_highest(rows, row, radius[row], after[0], top[0]) + rewards[0, row])
            gap = max(0.0, rival + low) + exact_highest(rows, own, radius[own], after[2], top[2])
            now[0, s], now[1, s], now[2, s] = max(high, rival), low, min(max(high, rival) + low, gap)
        after, now = now, after
    return np.array([exact_highest(rows, len(radius) - 1, radius[-1], after[i], top[i]) for i in range(3)])
