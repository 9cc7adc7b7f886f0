"""Where a policy spends its time: d_0 = start, and d_{h+1}(s') = sum over s, a of d_h(s,a) p_h(s'|s,a)."""

import numpy as np

from scoutrl.core.arrays import Array, Floats
from scoutrl.core.jit import kernel
from scoutrl.core.model import Model, Rows


def occupancy(model: Model, table: Array) -> Floats:
    """[H, S, A]: the chance of each state and action at each step, for actions [H,S] or probabilities [H,S,A]."""
    chances = table.astype(np.float64, order="C") if table.ndim == 3 else np.eye(model.n_actions)[table]
    _propagate(model.rows, model.layers, model.start.copy(), chances)
    return chances


@kernel
def _propagate(rows: Rows, layers: int, here: Floats, chances: Floats) -> None:
    horizon, n_states, n_actions = chances.shape
    for h in range(horizon):
        for s in range(n_states):
            for a in range(n_actions):
                chances[h, s, a] *= here[s]
            here[s] = 0.0
        for s in range(n_states):
            for a in range(n_actions):
                if chances[h, s, a] > 0:
                    row = (h % layers * n_states + s) * n_actions + a
                    for e in range(rows.indptr[row], rows.indptr[row + 1]):
                        if rows.outcome[e] < n_states:
                            here[rows.outcome[e]] += chances[h, s, a] * rows.weight[e]
