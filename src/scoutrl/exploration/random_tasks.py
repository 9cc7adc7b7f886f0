"""Where the best policies for a few random tasks go, on the observed frequencies. Each task is one vector lane.

Task j pays size(s,a) * noise_j(h,s,a). An untried action is paid once more for every other step that remains, so it
is tried soon, and nothing is predicted after it. The sum of the policies' occupancies d_h(s,a), scaled to 1 in
each state, is a Markov policy that visits what their mixture does (Derman and Strauch 1966).
"""

from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import largest, load, splat, store, where, width
from scoutrl.core.model import Rows

LANES = width(8)
NOISE_ROWS = 1024  # a power of two
_TRACE = 1e-9  # of occupancy in every state, so that the policy also answers where it does not expect to be


class Observed(NamedTuple):
    counts: Rows
    visits: Floats  # [layers * S * A]
    available: Flags  # [S, A]
    start: Floats  # [S]
    states: Ints  # those that an episode has been in


class RandomTasks(NamedTuple):
    size: Floats  # [layers * S * A]
    noise: Floats  # [NOISE_ROWS, lanes]
    shifts: Ints  # [steps planned]: at step h row i takes noise[i + shifts[h]]
    untried: float  # how often an untried action is paid for each step that remains


@kernel
def best_actions(observed: Observed, tasks: RandomTasks, values: Floats, actions: Ints) -> None:
    """Backward induction into `actions` [steps, S, lanes]. `values` are zeros [2, 2S, lanes]."""
    (indptr, outcome, count), visits, available, _, states = observed
    n_actions = available.shape[1]
    for h in range(len(actions) - 1, -1, -1):
        after, now, first = values[(h + 1) % 2], values[h % 2], h * available.size % len(visits)
        shift, repeats = np.uint64(tasks.shifts[h]), 1 + tasks.untried * (len(actions) - 1 - h)
        for s in states:
            best, choice = splat(-1.0, LANES), splat(0.0, LANES)
            for a in range(n_actions):
                if available[s, a]:
                    row, total = np.uint64(first + s * n_actions + a), splat(0.0, LANES)
                    for e in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
                        total += count[e] * load(after, (outcome[e], 0), LANES)
                    q = tasks.size[row] * load(tasks.noise, ((row + shift) % np.uint64(NOISE_ROWS), 0), LANES)
                    q = q + total * (1 / visits[row]) if visits[row] else q * repeats
                    choice, best = where(q > best, a, choice), where(q > best, q, best)
            store(now, (s, 0), best)
            store(actions, (h, s, 0), choice)


@kernel
def add_occupancy(observed: Observed, actions: Ints, flows: Floats, occupancy: Floats, taken: Floats) -> None:
    """Add the lanes' mean occupancy to `occupancy` [H,S,A] and `taken` [layers,S,A]. `flows` is room [2, 2S, lanes]."""
    (indptr, outcome, count), visits, available, start, states = observed
    n_states, n_actions = available.shape
    for s in states:
        store(flows, (0, s, 0), splat(start[s] / len(LANES), LANES))
        store(flows, (1, s, 0), splat(0.0, LANES))
    for h in range(len(actions)):
        now, after, layer = flows[h % 2], flows[(h + 1) % 2], h % len(taken)
        for s in states:
            first, seen = (layer * n_states + s) * n_actions, 0.0
            for a in range(n_actions):
                seen += visits[np.uint64(first + a)]
            for j in range(len(LANES) if seen else 0):  # in a state with no data, the policy stays uniform
                action = np.uint32(actions[h, s, j])
                occupancy[h, s, action] += now[s, j] + _TRACE
                taken[layer, s, action] += now[s, j]
            here, choice = load(now, (s, 0), LANES), load(actions, (h, s, 0), LANES)
            store(now, (s, 0), splat(0.0, LANES))
            for a in range(n_actions if largest(here) > _TRACE else 0):
                row, flow = np.uint64(first + a), where(choice == a, here, 0.0)
                if largest(flow) > 0:
                    flow = flow * (1 / visits[row])
                    for e in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
                        store(after, (outcome[e], 0), load(after, (outcome[e], 0), LANES) + count[e] * flow)
