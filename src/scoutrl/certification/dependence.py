"""Evidence that outcomes depend on a context, beyond their state and action.

Under the null, a row's outcomes are drawn from one distribution p, whatever came before. Split them into groups g
by a context that was known before each draw. If a group instead drew its own distribution from Dirichlet(k p), its
counts n_x, which sum to n, would be more likely by the factor

    B_g(k) = prod_x prod_{j < n_x} (1 + j / (k p_x))  /  prod_{j < n} (1 + j / k).

Average over k, and let a share w of the groups differ: E = mean_w prod_g (1 - w + w B_g). With the true p this is a
likelihood-ratio martingale under any collector, so it ever passes 1 / alpha with probability at most alpha (Ville).
It depends on counts alone, so the order of collection is not needed. The row's observed frequencies stand in for p,
which pulls E down: the groups agree with their own average better than with the truth.
"""

import math
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.jit import allocating_kernel, kernel

_STRENGTHS = (0.5, 4.0, 32.0, 256.0)  # k
_SHARES = (0.5, 0.05, 1e-3, 1e-5)  # w


class Evidence(NamedTuple):
    log: float  # of E
    entries: Ints  # one entry of each group
    shares: Floats  # what each group adds to `log`


def evidence(offsets: Ints, outcome: Ints, context: Ints) -> Evidence:
    """Row r holds entries offsets[r] to offsets[r + 1] - 1. An entry with a negative context is left out."""
    entries, factors = _groups(offsets, outcome, context, int(outcome.max(initial=0)), int(context.max(initial=0)))
    small = np.exp(np.minimum(factors, 50.0)) - 1
    terms = [np.log1p(share * small) + np.maximum(factors - 50.0, 0.0) for share in _SHARES]
    totals = np.array([term.sum() for term in terms])
    return Evidence(float(np.logaddexp.reduce(totals)) - math.log(len(totals)), entries, terms[totals.argmax()])


@kernel
def _log_rising(count: int, weight: float) -> float:
    """log prod_{j < count} (1 + j / weight)."""
    if count > 12:
        return math.lgamma(weight + count) - math.lgamma(weight) - count * math.log(weight)
    product = 1.0
    for j in range(1, count):
        product *= 1 + j / weight
    return math.log(product)


@allocating_kernel
def _groups(offsets: Ints, outcome: Ints, context: Ints, last_outcome: int, last_context: int) -> tuple[Ints, Floats]:
    """An entry and log B_g for each group of two or more. A group is a linked list, from `latest` along `before`."""
    in_row, in_group = np.zeros(last_outcome + 1, np.int32), np.zeros(last_outcome + 1, np.int32)
    latest, before = np.zeros(last_context + 1, np.int32), np.zeros(len(outcome), np.int32)  # an entry's index + 1
    entries, factors, logs, found = np.zeros(len(outcome) // 2, np.int32), np.zeros(len(outcome) // 2), np.zeros(4), 0
    for row in range(len(offsets) - 1):
        total = 0
        for t in range(offsets[row], offsets[row + 1]):
            if context[t] >= 0:
                before[t], latest[context[t]] = latest[context[t]], t + 1
                in_row[outcome[t]] += 1
                total += 1
        for t in range(offsets[row], offsets[row + 1]):
            if context[t] < 0 or before[t]:
                continue
            head, latest[context[t]] = latest[context[t]], 0
            if head == t + 1:
                continue
            size, link = 0, head
            while link:
                in_group[outcome[link - 1]] += 1
                size, link = size + 1, before[link - 1]
            for k in range(4):
                logs[k] = -_log_rising(size, _STRENGTHS[k])
            link = head
            while link:
                x, link = outcome[link - 1], before[link - 1]
                for k in range(4 if in_group[x] > 1 else 0):
                    logs[k] += _log_rising(in_group[x], _STRENGTHS[k] * in_row[x] / total)
                in_group[x] = 0
            most, mean = max(logs[0], logs[1], logs[2], logs[3]), 0.0
            for k in range(4):
                mean += math.exp(logs[k] - most) / 4
            entries[found], factors[found] = t, most + math.log(mean)
            found += 1
        for t in range(offsets[row], offsets[row + 1]):
            in_row[outcome[t]] = 0
    return entries[:found], factors[:found]
