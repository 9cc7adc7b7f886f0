"""`read_model`: a known model from a table of transitions, or from arrays in an .npz file."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from scoutrl.core.arrays import Axes
from scoutrl.core.errors import ScoutError, require_memory, whole_number
from scoutrl.core.labels import Labels
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.known import TableTasks
from scoutrl.io.arrays import read_arrays
from scoutrl.io.tables import cells
from scoutrl.io.tables.coding import EMPTY, encode
from scoutrl.io.tables.matching import among, start_among
from scoutrl.io.tables.roles import describe, read_with_roles
from scoutrl.planning.occupancy import occupancy

_ROLES = ("state", "action", "next_state", "probability", "rewards", "step", "terminated", "done")


def read_model(
    path: Any,
    *,
    horizon: int | None = None,
    start: Any = None,
    terminal: Iterable[Any] = (),
    axes: Axes | None = None,
    exact_labels: bool = False,
    **columns: Any,
) -> MDP:
    """An `MDP` with its rewards. `horizon` and `start` are required, unless an .npz file holds them.

    A table has a row per transition. `state`, `action`, `next_state`, `probability`, and optionally `rewards`, `step`
    and `terminated`, name its columns where the names are not usual ones. An action with no rows in a state is
    unavailable there, and a state with no rows is terminal. An .npz file holds `MDP`'s arguments by name.
    """
    given = {"horizon": horizon, "start": start, "terminal": terminal, "axes": axes, "exact_labels": exact_labels}
    return read_noted_model(path, **given, **columns)[0]


def read_noted_model(
    path: Any,
    *,
    horizon: int | None = None,
    start: Any = None,
    terminal: Any = (),
    axes: Axes | None = None,
    exact_labels: bool = False,
    **columns: Any,
) -> tuple[MDP, list[str]]:
    """The model, and how its file was read."""
    if stray := set(columns) - set(() if is_npz(path) else _ROLES):
        raise ScoutError(f"{stray.pop()}= does not apply to a model in this form")
    if is_npz(path):
        return read_arrays(path, {"horizon": horizon, "start": start, "terminal": terminal or None, "axes": axes})
    if horizon is None or start is None:
        raise ScoutError("a table of transitions needs horizon= and start=")
    if isinstance(columns.get("rewards"), Mapping):
        columns["rewards"] = list(columns["rewards"])  # known rewards need no range
    return _from_table(path, whole_number("horizon", horizon), start, terminal, exact_labels, columns)


def is_npz(path: Any) -> bool:
    return isinstance(path, str | PathLike) and Path(path).suffix.lower() == ".npz"


def _from_table(
    source: Any, horizon: int, start: Any, terminal: Any, exact: bool, columns: dict[str, Any]
) -> tuple[MDP, list[str]]:
    table, roles = read_with_roles(source, dict.fromkeys(_ROLES) | columns, required=_ROLES[:4])
    (state, arrival), state_list = encode(table, [roles["state"], roles["next_state"]], exact=exact)
    (action,), action_list = encode(table, [roles["action"]], exact=exact)
    for role, codes in (("state", state), ("action", action), ("next_state", arrival)):
        table.refuse(codes == EMPTY, roles[role][0], "where a label is expected")
    chance = cells.finite(table, roles["probability"][0])
    table.refuse((chance < 0) | (chance > 1 + 1e-6), roles["probability"][0], "which is no probability")
    step = cells.steps(table, roles["step"][0], horizon) if roles["step"] else np.zeros(table.height, np.int64)

    states, n_states, n_actions = Labels(state_list), len(state_list), len(action_list)
    layers = horizon if roles["step"] else 1
    require_memory(64.0 * layers * n_states * n_actions, f"{n_states:,} states x {n_actions:,} actions", "use fewer")
    row, shape = (step * n_states + state) * n_actions + action, (layers * n_states * n_actions, n_states)

    def added(values: Any) -> Any:
        return sparse.csr_array((values, (row, arrival)), shape=shape)

    listed: Any = np.zeros((layers, n_states, n_actions), bool)
    listed.ravel()[row] = True
    available, notes = listed.any(axis=0), [describe(table, roles), *table.notes]
    idle = ~available.any(axis=1)
    if idle.any():
        notes.append(f"{idle.sum():,} states, such as {states[idle.argmax()]!r}, have no rows: they end the episode.")
    if absent := (~available[~idle]).sum():
        notes.append(f"{absent:,} state-action pairs have no rows: they are unavailable.")
    if repeats := table.height - (transitions := added(chance)).nnz:
        notes.append(f"{repeats:,} rows repeat a transition: their probabilities add, and their rewards are averaged.")

    is_terminal, flag = idle | among(terminal, states), roles["terminated"] or roles["done"]
    unlisted = ~listed.any(axis=2) & ~idle
    stays = np.flatnonzero(unlisted[..., None] & available)
    mdp = MDP(
        transitions + sparse.csr_array((np.ones(len(stays)), (stays, stays // n_actions % n_states)), shape=shape),
        start=start_among(start, states, ~is_terminal),
        horizon=horizon,
        available=available,
        terminal=[states[s] for s in np.flatnonzero(is_terminal)],
        terminating=added(chance * cells.flags(table, flag[0])) if flag else None,
        states=states,
        actions=action_list,
    )
    if unlisted.any() and len(met := np.argwhere(unlisted & occupancy(mdp, mdp.allowed / n_actions).any(axis=2))):
        raise ScoutError(
            f"{table.title} has no rows for state {states[met[0, 1]]!r} at step {met[0, 0]}, counted from 0"
        )
    if roles["rewards"]:
        total = np.asarray(transitions[row, arrival]).ravel()
        share = np.divide(chance, total, out=np.zeros(table.height), where=total > 0)
        mdp.rewards = TableTasks({n: added(share * cells.finite(table, n)) for n in roles["rewards"]}, mdp.space)
    return mdp, notes
