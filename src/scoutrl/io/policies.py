"""`read_policy`: a policy that a user lists in a table."""

from typing import Any

import numpy as np

from scoutrl.core.arrays import Flags, Ints, action_dtype
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.core.labels import Labels
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.start import TOLERANCE
from scoutrl.io.tables import cells
from scoutrl.io.tables.keyed import coded, may_act, open_keyed
from scoutrl.io.tables.matching import positions
from scoutrl.io.tables.table import Table
from scoutrl.planning.occupancy import occupancy


def read_policy(path: Any, source: Dataset | Model, *, task: str | None = None, **columns: Any) -> Policy:
    """A policy from a table of `state` and `action`, and optionally `step` and `probability`.

    It must cover every state that it leads to in `source`. `task` picks one policy from an export of several.
    """
    table, roles = open_keyed(path, source, columns, ("state", "action", "step", "probability"), ("state", "action"))
    state, action = _found(table, roles["state"], source.states), _found(table, roles["action"], source.actions)
    table.refuse(action < 0, roles["action"][0], f"which is none of the actions {list(source.actions)[:10]}")
    step = cells.steps(table, roles["step"][0], source.horizon) if roles["step"] else np.zeros(table.height, np.int64)
    chance = cells.finite(table, roles["probability"][0]) if roles["probability"] else np.ones(table.height)
    table.refuse(chance < 0, (roles["probability"] or [""])[0], "which is no probability")

    shape = (source.horizon if roles["step"] else 1, source.n_states, source.n_actions)
    require_memory(16.0 * np.prod(shape, dtype=float), f"the policy in {table.title}", "leave out its step column")
    chances, rows = np.zeros(shape), np.flatnonzero(_rows_of(table, task) & (state >= 0))
    np.add.at(chances, (step[rows], state[rows], action[rows]), chance[rows])
    totals = chances.sum(axis=2)
    wrong = rows[np.abs(totals[step[rows], state[rows]] - 1) > 100 * TOLERANCE]
    fault = "whose probabilities do not sum to 1" if roles["probability"] else "more than once, with no probability"
    table.refuse(wrong, roles["state"][0], fault)

    listed, first = totals > 0, np.arange(source.n_actions) == source.space.available.argmax(axis=1)[:, None]
    chances = np.where(listed[..., None], chances / np.where(listed, totals, 1)[..., None], first)
    if (chances.max(axis=2) == 1).all():
        chances = chances.argmax(axis=2).astype(action_dtype(source.n_actions))
    policy = Policy(source.space, np.broadcast_to(chances, (source.horizon, *chances.shape[1:])).copy(), listed)
    if (lacking := ~listed & may_act(source, logged=True)).any():
        model = source if isinstance(source, Model) else Counts(source).empirical
        if len(met := np.argwhere(lacking & occupancy(model, policy.table).any(axis=2))):
            place = f"state {source.states[met[0, 1]]!r}" + f" at step {met[0, 0]}" * bool(roles["step"])
            raise ScoutError(f"{table.title} has no action for {place}, which the policy leads to")
    return policy


def _found(table: Table, columns: list[str], labels: Labels) -> Ints:
    codes, listed = coded(table, columns, labels.noun)
    return positions(listed, labels)[codes]


def _rows_of(table: Table, task: str | None) -> Flags:
    if (column := table.find("task")) is None:
        return np.ones(table.height, bool)
    codes, names = coded(table, [column], "task")
    chosen = 0 if task is None and len(names) == 1 else positions([task], names)[0]
    if chosen < 0:
        raise ScoutError(f"{table.title} holds policies for {list(names)[:10]}: pick one with task=")
    return np.asarray(codes == chosen)
