"""The actions that a policy from logs may take."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from scoutrl.core.arrays import Flags
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels, as_label
from scoutrl.io.logs.steps import Steps
from scoutrl.io.tables.matching import positions
from scoutrl.io.tables.roles import Roles
from scoutrl.io.tables.table import Table

Available = Iterable[Any] | Mapping[Any, Iterable[Any]] | Callable[[Any], Iterable[Any]] | None


def choices(
    table: Table, roles: Roles, steps: Steps, states: Labels, logged: Labels, available: Available
) -> tuple[Labels, Flags]:
    """All actions, and [S, A] flags. A state for which none is listed keeps its logged ones, or else has all."""
    listed = _listed(available, states, logged)
    named = list(dict.fromkeys(as_label(action) for actions in listed.values() for action in actions))
    index = dict(zip(named, positions(named, logged), strict=True))
    new = [action for action in named if index[action] < 0]
    index |= {action: len(logged) + i for i, action in enumerate(new)}

    taken = np.zeros((len(states), len(logged) + len(new)), bool)
    taken.ravel()[steps.state.astype(np.int64) * taken.shape[1] + steps.action] = True
    mask = taken.copy()
    for state, actions in listed.items():
        mask[slice(None) if state is None else state] = np.isin(
            np.arange(mask.shape[1]), [index[as_label(a)] for a in actions]
        )
    if (taken & ~mask).any():
        table.refuse(steps.rows[~mask[steps.state, steps.action]], roles["action"][0], "which is not available there")
    return Labels([*logged, *new], "action"), mask | ~mask.any(axis=1, keepdims=True)


def _listed(available: Any, states: Labels, logged: Labels) -> dict[int | None, list[Any]]:
    """The user's actions by a state's index. None stands for every state."""
    if available is None:
        return {}
    if isinstance(available, Mapping):
        found = zip(positions(available, states).tolist(), available.values(), strict=True)
        return {state: list(actions) for state, actions in found if state >= 0}
    if callable(available):
        return {i: list(available(state)) for i, state in enumerate(states)}
    if isinstance(available, str) and available == "all":
        return {None: list(logged)}
    if isinstance(available, str) or not isinstance(available, Iterable):
        raise ScoutError(f'available must be "all", a list, or a dict or function of the state, not {available!r}')
    return {None: list(available)}
