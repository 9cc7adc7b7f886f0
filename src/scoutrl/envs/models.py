"""Built-in models. The defaults are those of the benchmarks."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.mdp import MDP
from scoutrl.core.space import Layout

Move = tuple[int, int, int, float]  # state, action, next state, probability
_COMPASS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # left, down, right, up


def double_chain(length: int = 31, slip: float = 0.1, horizon: int = 20) -> MDP:
    """Kaufmann et al. 2021: start in the middle, and move left (0) or right (1), or with `slip` the other way.

    Staying put at the right end pays 1.
    """
    last = whole_number("length", length, 2) - 1
    moves = [
        (s, a, min(max(s + way * (2 * a - 1), 0), last), chance)
        for s in range(length)
        for a in (0, 1)
        for way, chance in ((1, 1 - slip), (-1, slip))
    ]
    rewards = _matrix([(last, a, last, 1.0) for a in (0, 1)], length, 2)
    return MDP(_matrix(moves, length, 2), start=last // 2, horizon=horizon, rewards=rewards)


def river_swim(length: int = 12, forward: float = 0.35, back: float = 0.05, horizon: int = 40) -> MDP:
    """After Strehl and Littman 2008: left (0) always works, and right (1) swims against the current.

    Left on the near bank pays 0.005, and right on the far bank 1.
    """
    last = whole_number("length", length, 2) - 1
    moves = [(s, 0, max(s - 1, 0), 1.0) for s in range(length)]
    for s in range(length):
        moves += [(s, 1, min(s + 1, last), forward), (s, 1, s, 1 - forward - back), (s, 1, max(s - 1, 0), back)]
    rewards = np.zeros((length, 2))
    rewards[0, 0], rewards[last, 1] = 0.005, 1.0
    return MDP(_matrix(moves, length, 2), start=0, horizon=horizon, rewards=rewards)


def slippery_grid(size: int = 10, slip: float = 0.1, horizon: int = 25) -> MDP:
    """An open square, started in a corner. With `slip`, one of the other three moves is made."""
    return _grid_world(["." * whole_number("size", size)] * size, slip, horizon)


def rooms(count: int = 2, size: int = 5, slip: float = 0.1, horizon: int = 30) -> MDP:
    """`count` x `count` square rooms of side `size`, with a door in the middle of each wall."""
    side = range(whole_number("count", count) * (whole_number("size", size) + 1) - 1)

    def is_wall(row: int, column: int) -> bool:
        place = (row % (size + 1), column % (size + 1))
        return size in place and size // 2 not in place

    return _grid_world(["".join("#" if is_wall(r, c) else "." for c in side) for r in side], slip, horizon)


def combination_lock(length: int = 12, n_actions: int = 4, slip: float = 0.05, horizon: int = 20, seed: int = 0) -> MDP:
    """In each state one secret action advances, or with `slip` stays; the others go back to the start."""
    last = whole_number("length", length, 2) - 1
    secret = np.random.default_rng(seed).integers(whole_number("n_actions", n_actions), size=length).tolist()
    moves = [(s, a, 0, 1.0) for s in range(length) for a in range(n_actions) if a != secret[s]]
    for s in range(length):
        moves += [(s, secret[s], min(s + 1, last), 1 - slip), (s, secret[s], s, slip)]
    return MDP(_matrix(moves, length, n_actions), start=0, horizon=horizon)


def garnet(n_states: int = 50, n_actions: int = 4, successors: int = 3, horizon: int = 15, seed: int = 0) -> MDP:
    """After Archibald et al. 1995: each action has random distinct successors, with flat Dirichlet weights."""
    if whole_number("successors", successors) > whole_number("n_states", n_states):
        raise ScoutError(f"{n_states} states cannot give {successors} distinct successors")
    rng, n_rows = np.random.default_rng(seed), n_states * whole_number("n_actions", n_actions)
    arrivals = np.empty((n_rows, successors), dtype=np.int64)
    for i, top in enumerate(range(n_states - successors, n_states)):  # Floyd's sampling without replacement
        drawn = rng.integers(top + 1, size=n_rows)
        arrivals[:, i] = np.where((arrivals[:, :i] == drawn[:, None]).any(axis=1), top, drawn)
    entries = (rng.dirichlet(np.ones(successors), n_rows).ravel(), arrivals.ravel(), np.arange(n_rows + 1) * successors)
    return MDP(sparse.csr_array(entries, shape=(n_rows, n_states)), start=0, horizon=horizon)


def _grid_world(picture: Sequence[str], slip: float, horizon: int) -> MDP:
    cells = [(r, c) for r, line in enumerate(picture) for c, mark in enumerate(line) if mark != "#"]
    index = {cell: s for s, cell in enumerate(cells)}
    moves = [
        (s, a, index.get((r + down, c + right), s), 1 - slip if way == a else slip / 3)
        for (r, c), s in index.items()
        for a in range(4)
        for way, (down, right) in enumerate(_COMPASS)
    ]
    return MDP(_matrix(moves, len(cells), 4), start=0, horizon=horizon, layout=Layout(tuple(picture), _COMPASS))


def _matrix(moves: Iterable[Move], n_states: int, n_actions: int) -> Any:
    state, action, arrival, weight = map(np.array, zip(*moves, strict=True))
    return sparse.csr_array((weight, (state * n_actions + action, arrival)), shape=(n_states * n_actions, n_states))
