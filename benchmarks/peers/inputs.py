"""The planning inputs, made with NumPy and SciPy alone so that every side gets the same."""

import numpy as np
from scipy import sparse

HORIZON = 50
SHAPES = {  # states, actions, successors
    "tiny": (50, 4, 3),
    "small sparse": (500, 6, 3),
    "medium sparse": (10_000, 4, 5),
    "large sparse": (100_000, 4, 5),
    "dense": (500, 10, 500),
    "sticky dense": (500, 10, 500),  # stays put nine times in ten, so it mixes slowly
}


def transitions(shape: str):
    """Dense [S,A,S], or sparse [S*A,S]."""
    n_states, n_actions, successors = SHAPES[shape]
    rng, n_rows = np.random.default_rng(0), n_states * n_actions
    weights = rng.dirichlet(np.ones(successors), n_rows)
    if successors == n_states:
        stay = 0.9 * shape.startswith("sticky")
        return (1 - stay) * weights.reshape(n_states, n_actions, n_states) + stay * np.eye(n_states)[:, None]
    arrivals = rng.integers(n_states, size=weights.size, dtype=np.int32)
    indptr = np.arange(n_rows + 1, dtype=np.int32) * successors
    matrix = sparse.csr_matrix((weights.ravel(), arrivals, indptr), shape=(n_rows, n_states))
    matrix.sum_duplicates()
    return matrix


def rewards(shape: str, tasks: int):
    return np.random.default_rng(1).random((tasks, *SHAPES[shape][:2]))
