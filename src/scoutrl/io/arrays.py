"""A known model from an .npz file, which holds the arguments of `MDP` by name."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from scoutrl.core.arrays import Axes, axis_names
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels
from scoutrl.core.mdp import MDP, terminal_flags
from scoutrl.io.tables.matching import matched, start_among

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


def read_arrays(path: Any, given: dict[str, Any]) -> tuple[MDP, list[str]]:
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
    terminal = np.atleast_1d(arguments.get("terminal", [])).tolist()
    are_flags = len(terminal) == len(states) or any(isinstance(flag, bool) for flag in terminal)
    arguments["terminal"] = terminal_flags(terminal if are_flags else matched(terminal, states), states)
    arguments["start"] = start_among(arguments["start"], states, ~arguments["terminal"])
    others = [name for name, role in names.items() if role not in _ARGUMENTS]
    read = "; ".join(f"{role} = {name}" for name, role in names.items() if role in _ARGUMENTS)
    return MDP(**arguments), [f"Read {read}." + f" Not used: {', '.join(others)}." * bool(others)]


def _count_states(shape: tuple[int, ...], axes: Axes | None) -> int:
    return (
        shape[axis_names("transitions", axes, shape).index("state")]
        if axes is not None and "state" in axes
        else shape[-1]
    )
