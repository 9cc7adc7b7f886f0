"""`read_model`: a known model from a table of transitions, or from arrays in an .npz file."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from scoutrl.core.arrays import Axes, axis_names
from scoutrl.core.errors import ScoutError, require_memory, whole_number
from scoutrl.core.labels import Labels
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.known import TableTasks
from scoutrl.io.tables import cells
from scoutrl.io.tables.coding import EMPTY, encode
from scoutrl.io.tables.matching import among, matched, start_among
from scoutrl.io.tables.roles import describe, read_with_roles
from scoutrl.planning.occupancy import occupancy

_ARRAYS = {"p": "transitions", "t": "transitions", "r": "rewards", "reward": "rewards"}
_ARGUMENTS = (
    "transitions",
    "rewards",
    "start",
    "horizon",
    "available",
    "terminal",
    "axes",
    "reward_axes",
    "states",
    "actions",
)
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
    return read_noted_model(path, horizon, start, terminal, axes, exact_labels, columns)[0]


def read_noted_model(
    path: Any, horizon: Any, start: Any, terminal: Any, axes: Axes | None, exact: bool, columns: dict[str, Any]
) -> tuple[MDP, list[str]]:
    """The model, and how its file was read."""
    if stray := set(columns) - set(() if is_npz(path) else _ROLES):
        raise ScoutError(f"{stray.pop()}= does not apply to this model file")
    if is_npz(path):
        return _from_arrays(path, {"horizon": horizon, "start": start, "terminal": terminal or None, "axes": axes})
    if horizon is None or start is None:
        raise ScoutError("a table of transitions needs horizon= and start=")
    return _from_table(path, whole_number("horizon", horizon), start, terminal, exact, columns)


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


def _from_arrays(path: Any, given: dict[str, Any]) -> tuple[MDP, list[str]]:
    try:
        with np.load(Path(path).expanduser(), allow_pickle=False) as file:
            names = {name: _ARRAYS.get(name.lower(), name.lower()) for name in file.files}
            if "format" in names:
                names, arrays = (
                    {"a sparse matrix": "transitions"},
                    {"transitions": sparse.load_npz(Path(path).expanduser())},
                )
            else:
                arrays = {role: file[name] for name, role in names.items() if role in _ARGUMENTS}
    except (ValueError, OSError, BadZipFile, EOFError, TypeError, KeyError) as error:
        raise ScoutError(
            f"{path} cannot be read as plain NumPy arrays: {getattr(error, 'strerror', '') or error}"
        ) from error
    if len(set(names.values())) < len(names):
        raise ScoutError(f"{path} holds one array under two names: it has {', '.join(names)}")
    arguments = {role: a.item() if np.ndim(a) == 0 and not sparse.issparse(a) else a for role, a in arrays.items()}
    if np.asarray(arguments.get("terminal", ())).dtype == bool:
        arguments["terminal"] = np.asarray(arguments.get("states", range(len(arrays["terminal"]))))[arrays["terminal"]]
    arguments |= {role: value for role, value in given.items() if value is not None}
    for role in ("transitions", "horizon", "start"):
        if role not in arguments:
            advice = f": pass {role}=" if role in given else ""
            raise ScoutError(f"{path} holds no {role}, only {', '.join(names)}{advice}")
    shape = arguments["transitions"].shape if np.ndim(arguments["transitions"]) else (0,)
    if np.ndim(arguments.get("rewards", 0)) == 1:
        arguments.setdefault("reward_axes", "state")
    elif np.shape(arguments.get("rewards", 0)) == shape and len(shape) > 2:
        arguments.setdefault("reward_axes", arguments.get("axes") or ["step", "state", "action", "next"][-len(shape) :])
    states = Labels(arguments.get("states", _count_states(shape, arguments.get("axes"))))
    arguments["terminal"] = matched(np.atleast_1d(arguments.get("terminal", [])).tolist(), states)
    arguments["start"] = start_among(arguments["start"], states, ~among(arguments["terminal"], states))
    others = [name for name, role in names.items() if role not in _ARGUMENTS]
    read = "; ".join(f"{role} = {name}" for name, role in names.items() if role in _ARGUMENTS)
    return MDP(**arguments), [f"Read {read}." + f" Not used: {', '.join(others)}." * bool(others)]


def _count_states(shape: tuple[int, ...], axes: Axes | None) -> int:
    return (
        shape[axis_names("transitions", axes, shape).index("state")]
        if axes is not None and "state" in axes
        else shape[-1]
    )
