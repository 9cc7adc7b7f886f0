"""The lower-bound family of Jin et al. 2020 (appendix D): transitions so near uniform that they are slow to learn.

A packing holds vectors v_{a,j} in {-1, 1}^{2n} that sum to 0, M for each of A actions. With indices J, action a leads
to one of 2n absorbing states by the law

    q_{a,J_a} = (1 + epsilon v_{a,J_a}) / 2n,

and a reward vector nu in [0, 1]^{2n} says what those states pay at each step.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from scoutrl.core.arrays import Floats, as_floats
from scoutrl.core.errors import ScoutError, fraction, whole_number
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.base import Tasks

_DRAWS = 100  # of a whole random packing, before giving up


class Packing:
    """`vectors` is [A, M, 2n]."""

    def __init__(self, vectors: Any) -> None:
        self.vectors = as_floats("a packing", vectors)
        if self.vectors.ndim != 3 or (np.abs(self.vectors) != 1).any() or self.vectors.sum(axis=2).any():
            raise ScoutError("a packing is [A, M, 2n], and each of its vectors has n entries of 1 and n of -1")
        self.n_actions, self.size, width = self.vectors.shape
        self.n = whole_number("n", width // 2)

    @classmethod
    def hadamard(cls, n: int, n_actions: int = 2, size: int | None = None) -> "Packing":
        """Exactly orthogonal rows of a Hadamard matrix, by default as many as fit: A * M is at most 2n - 1."""
        most = (2 * _power_of_two(n) - 1) // whole_number("n_actions", n_actions, 2)
        size = max(most, 1) if size is None else whole_number("size", size)
        if size > most:
            raise ScoutError(f"{n_actions} x {size} orthogonal vectors do not fit in n = {n}: there are {2 * n - 1}")
        return cls(linalg.hadamard(2 * n)[1 : 1 + n_actions * size].reshape(n_actions, size, 2 * n))

    @classmethod
    def random(cls, n: int, n_actions: int = 2, size: int = 2, gamma: float = 0.1, seed: int = 0) -> "Packing":
        """Lemma D.6: uniform draws that are gamma-uncorrelated. They exist if 2 log(AM) + log(4n) <= n gamma^2."""
        rng, shape = np.random.default_rng(seed), (whole_number("n_actions", n_actions, 2), whole_number("size", size))
        for _ in range(_DRAWS):
            packing = cls(rng.permuted(np.tile([1, -1], (*shape, whole_number("n", n))), axis=2))
            if packing.correlation < fraction("gamma", gamma):
                return packing
        raise ScoutError(f"no {gamma:g}-uncorrelated packing in {_DRAWS} draws: raise n, or use Packing.hadamard")

    @property
    def correlation(self) -> float:
        """The largest |<v, v'>| / 2n of two vectors. By Definition D.5 it is below gamma."""
        flat = self.vectors.reshape(-1, 2 * self.n)
        return float(np.abs(np.triu(flat @ flat.T, 1)).max() / (2 * self.n))

    def witnesses(self) -> Floats:
        """[A, M, (A - 1) M, 2n]: nu = v_{a,j}/3 + v_{b,i}/6 + 1/2, for each (a, j) and all (b, i) with b != a."""
        others = [np.delete(self.vectors, a, axis=0).reshape(1, -1, 2 * self.n) for a in range(self.n_actions)]
        return (2 * self.vectors[:, :, None] + np.stack(others) + 3) / 6

    def one_state(self, indices: Any, epsilon: float) -> MDP:
        """Definition D.1, with J = `indices` [A]: state 0 leads to the absorbing states 1..2n, and H = 2."""
        return self._instance([], self._laws(indices, (self.n_actions,), epsilon)[None], range(2 * self.n + 1), 2)

    def one_state_tasks(self, nu: Any) -> Tasks:
        """The rewards r_nu, one task for each vector along the last axis of `nu`."""
        rewards = np.pad(self._reward_vectors(nu), [(0, 0), (1, 0)])
        return Tasks.from_array(rewards, axes="task,state", reward_range=(0, 1))

    def tree(self, indices: Any, horizon: int, epsilon: float | None = None) -> MDP:
        """Appendix D.3: a binary tree of states (x, layer), whose x-th leaf is the one state of `indices[x - 1]`.

        `epsilon` is the leaves' own, by default 1/(8H), the most that Lemma D.3 allows. An accuracy e on the tree
        reveals the indices where epsilon is 96 e / H.
        """
        nodes, depth = self._nodes(), self.n.bit_length() - 1
        horizon = whole_number(f"the horizon of a tree with {self.n} leaves", horizon, 2 * depth + 2)
        laws = self._laws(indices, (self.n, self.n_actions), 1 / (8 * horizon) if epsilon is None else epsilon)
        children = [
            nodes.index((x + 2**layer * (a > 0), layer + 1))
            for x, layer in nodes[: self.n - 1]
            for a in range(self.n_actions)
        ]
        return self._instance(children, laws, nodes, horizon)

    def tree_tasks(self, leaf: int, nu: Any) -> Tasks:
        """The rewards r_{x,nu}: 1 in leaf x, from 1 to n, and nu in the absorbing states."""
        if whole_number("leaf", leaf) > self.n:
            raise ScoutError(f"the leaves are 1 to {self.n}, not {leaf}")
        rewards = np.pad(self._reward_vectors(nu), [(0, 0), (2 * self.n - 1, 0)])
        rewards[:, self.n - 2 + leaf] = 1
        return Tasks.from_array(rewards, axes="task,state", states=self._nodes(), reward_range=(0, 1))

    def _nodes(self) -> list[tuple[int, int]]:
        return [(x + 1, layer) for layer in range(_power_of_two(self.n).bit_length() + 1) for x in range(2**layer)]

    def _laws(self, indices: Any, shape: tuple[int, ...], epsilon: float) -> Floats:
        chosen = np.asarray(indices)
        if chosen.shape != shape or not np.isin(chosen, range(self.size)).all():
            raise ScoutError(f"indices must have shape {shape} and lie in 0..{self.size - 1}")
        vectors = self.vectors[np.arange(self.n_actions), chosen.astype(int)]
        return (1 + fraction("epsilon", epsilon, one_allowed=True) * vectors) / (2 * self.n)

    def _reward_vectors(self, nu: Any) -> Floats:
        vectors = as_floats("nu", nu)
        if vectors.shape[-1:] != (2 * self.n,) or not ((vectors >= 0) & (vectors <= 1)).all():
            raise ScoutError(f"nu must hold {2 * self.n} rewards in [0, 1] along its last axis")
        return vectors.reshape(-1, 2 * self.n)

    def _instance(self, children: list[int], laws: Floats, states: Any, horizon: int) -> MDP:
        """First the states whose actions lead to `children`, then those with `laws`, then the absorbing ones."""
        sure, first_end = sparse.eye_array(len(states), format="csr"), len(states) - 2 * self.n
        moves = [
            sure[np.array(children, int)],
            sparse.csr_array(laws.reshape(-1, 2 * self.n)) @ sure[first_end:],
            sure[np.repeat(range(first_end, len(states)), self.n_actions)],
        ]
        return MDP(sparse.vstack(moves), start=states[0], horizon=horizon, states=states)

    def __repr__(self) -> str:
        return f"Packing({self.n_actions} actions x {self.size} vectors, n = {self.n})"


def _power_of_two(n: int) -> int:
    if whole_number("n", n).bit_count() != 1:
        raise ScoutError(f"n must be a power of two, not {n}")
    return int(n)
