"""Definition 1 of Zhang, Ma and Singla 2020. With steps counted from 0,

    delta_{g,h}(s', s) = max over policies of P(s_h = s | s_g = s'),    delta_h(s) = the same from the start.

An episode that has terminated is in no state. Each target is a reach task, and so one backward induction;
on a stationary model delta_{g,h} depends on h - g alone, and one induction serves all steps.
"""

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.model import Model, Rows
from scoutrl.core.tasks.base import Payoff
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import over_blocks


def reachability(model: Model, targets: Ints | None = None) -> Floats:
    """[H, targets]: delta_h(s) for the given state indices, by default all."""
    states = np.arange(model.n_states) if targets is None else np.asarray(targets, np.int64)
    running, horizon = _running(model), model.horizon
    starts = np.flatnonzero(model.start)

    def solve_block(lanes: Ints) -> Floats:
        if model.layers > 1:
            return np.array([model.start @ _towards(running, states[lanes], h)[0] for h in range(horizon)])
        return model.start[starts] @ _towards(running, states[lanes], horizon - 1)[::-1, starts]

    return np.hstack(over_blocks(solve_block, running, len(states)))[:, : len(states)]


def relative_reachability(model: Model, target: int, step: int) -> Floats:
    """[step + 1, S]: delta_{g,step}(s', target) for every g and s'."""
    return _towards(_running(model), np.array([target]), step)[:, :, 0]


def _towards(model: Model, targets: Ints, step: int) -> Floats:
    return induct(model, Payoff(None, None, targets, np.full(len(targets), step)), keep=True).values[: step + 1]


def _running(model: Model) -> Model:
    """The model without its terminating outcomes."""
    rows = model.rows
    if model.n_outcomes > model.n_states:
        rows = Rows.from_matrix(rows.to_matrix(model.n_outcomes)[:, : model.n_states])
    return Model(model.space, rows, model.start, model.allowed)
