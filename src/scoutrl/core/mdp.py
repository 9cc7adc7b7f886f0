"""A known model, built from the user's arrays and checked on entry."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse

from scoutrl.core.arrays import AXES, Axes, Flags, Floats, arrange, as_floats, axis_names, check_sizes
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import Labels, as_label
from scoutrl.core.model import Model, Rows
from scoutrl.core.space import Layout, Space
from scoutrl.core.start import TOLERANCE, start_distribution
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.tasks.known import ArrayTasks, TableTasks


class MDP(Model):
    """A finite-horizon MDP whose transitions are known.

    Args:
        transitions: dense [S,A,S] or [H,S,A,S], or SciPy sparse [S*A,S] or [H*S*A,S].
        start: a state, or a distribution as a dict or a float array.
        horizon: the number of actions in an episode.
        rewards: [S,A], or as `reward_axes` says; sparse [S*A,S] for rewards on transitions; or known `Tasks`.
        available: [S,A] flags. The row of an unavailable action is ignored.
        axes: another order of a dense array's axes, such as "action,state,next".
        terminal: states that end the episode on arrival, or [S] flags.
        terminating: the part of each transition's probability that ends the episode, shaped like `transitions`.
        states, actions: labels, by default 0, 1, ...
    """

    def __init__(
        self,
        transitions: Any,
        *,
        start: Any,
        horizon: int,
        rewards: Any = None,
        available: Any = None,
        axes: Axes | None = None,
        reward_axes: Axes = "state,action",
        terminal: Any = None,
        terminating: Any = None,
        states: Iterable[Any] | None = None,
        actions: Iterable[Any] | None = None,
        layout: Layout | None = None,
    ) -> None:
        horizon = whole_number("horizon", horizon)
        mask = None if available is None else as_floats("available", available) != 0
        action_labels = None if actions is None else Labels(actions, "action")
        told = len(action_labels) if action_labels else mask.shape[-1] if mask is not None and mask.ndim else None
        matrix, (layers, n_states, n_actions) = _as_matrix(transitions, axes, horizon, told)
        sizes = {"state": n_states, "action": n_actions}
        state_labels = Labels(n_states if states is None else states)
        action_labels = action_labels or Labels(n_actions, "action")
        check_sizes("states= and actions=", (len(state_labels), len(action_labels)), ("state", "action"), sizes)

        is_terminal = terminal_flags(terminal, state_labels)
        mask = _checked_mask(mask, state_labels, n_actions, is_terminal)
        space = Space(state_labels, action_labels, mask, horizon, n_states, layout)
        allowed = np.tile(mask, (layers, 1, 1))
        rows = _checked_rows(Rows.from_matrix(matrix), space, allowed, is_terminal)
        if terminating is not None or is_terminal.any():
            ending = None if terminating is None else _as_matrix(terminating, axes, horizon, n_actions)[0]
            rows = _split_off_endings(rows, ending, is_terminal)
        super().__init__(space, rows.normalised(), start_distribution(start, state_labels), allowed)
        if (stuck := np.flatnonzero(is_terminal & (self.start > 0))).size:
            raise ScoutError(f"an episode cannot start in the terminal state {state_labels[stuck[0]]!r}")
        self.rewards = _as_tasks(rewards, reward_axes, space)

    def with_rewards(self, rewards: Any, reward_axes: Axes = "state,action") -> "MDP":
        """The same transitions with other rewards."""
        mdp = copy(self)
        mdp.rewards = _as_tasks(rewards, reward_axes, self.space)
        return mdp

    @staticmethod
    def from_gymnasium(env: Any, horizon: int | None = None, *, env_args: Mapping[str, Any] | None = None) -> "MDP":
        """The exact model of an environment that publishes its table, checked against `step()`."""
        from scoutrl.api.published import checked_model

        return checked_model(env, horizon, env_args)

    def __repr__(self) -> str:
        kind = "step-dependent" if self.layers > 1 else "stationary"
        return f"MDP({self.n_states:,} states, {self.n_actions} actions, horizon {self.horizon}, {kind})"


def terminal_flags(given: Any, states: Labels) -> Flags:
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [] if given is None else [given]
    listed, flags = [as_label(state) for state in given], np.zeros(len(states), dtype=bool)
    if len(listed) == len(states):  # as a list of states, it would leave none to start in
        if not all(flag in (0, 1) for flag in listed):
            raise ScoutError("terminal lists as many states as there are: give only those that end an episode")
        return np.array(listed, dtype=bool)
    if any(isinstance(flag, bool) for flag in listed) and not isinstance(states[0], bool):
        raise ScoutError(f"terminal holds {len(listed):,} flags, and there are {len(states):,} states")
    flags[[states.index(state) for state in listed]] = True
    return flags


def _as_matrix(given: Any, axes: Axes | None, horizon: int, n_actions: int | None) -> tuple[Any, tuple[int, int, int]]:
    """Transitions as a sparse [layers*S*A, S] matrix, and (layers, S, A)."""
    if sparse.issparse(given):
        n_rows, n_states = given.shape
        n_actions = n_actions or n_rows // max(n_states, 1)
        if axes is not None or not n_actions or n_rows not in (n_states * n_actions, horizon * n_states * n_actions):
            raise ScoutError(
                f"sparse transitions are [S*A, S] with row s*A + a, or [H*S*A, S] with actions= or available=, "
                f"and take no axes; these have shape {given.shape}"
            )
        return given, (n_rows // (n_states * n_actions), n_states, n_actions)
    array = as_floats("transitions", given)
    names = axis_names("transitions", axes or _only_order(array.shape), array.shape)
    if not {"state", "action", "next"} <= set(names) or not array.size:
        raise ScoutError(f"transitions need state, action and next axes that are not empty; got {array.shape}")
    check_sizes("transitions", array.shape, names, {"step": horizon, "next": array.shape[names.index("state")]})
    array = arrange(array, names)
    return sparse.csr_array(array.reshape(-1, array.shape[3])), (array.shape[0], array.shape[1], array.shape[2])


def _only_order(shape: tuple[int, ...]) -> str:
    if len(shape) not in (3, 4):
        raise ScoutError(f"dense transitions are [S,A,S] or [H,S,A,S], not of shape {shape}")
    step = "step," if len(shape) == 4 else ""
    if shape[-3] == shape[-1] and (shape[-2] != shape[-1] or shape[-1] == 1):
        return f"{step}state,action,next"
    raise ScoutError(
        f"transitions of shape {shape} need their axes named: "
        f'pass axes="{step}state,action,next" or axes="{step}action,state,next"'
    )


def _checked_mask(mask: Flags | None, states: Labels, n_actions: int, is_terminal: Flags) -> Flags:
    if mask is None:
        return np.ones((len(states), n_actions), dtype=bool)
    if mask.shape != (len(states), n_actions):
        raise ScoutError(f"available has shape {mask.shape}, where [S,A] = {(len(states), n_actions)} is expected")
    stuck = mask.sum(axis=1) == 0
    if (wrong := np.flatnonzero(stuck & ~is_terminal)).size:
        raise ScoutError(f"state {states[wrong[0]]!r} has no available action; if it ends episodes, pass terminal=")
    return mask | stuck[:, None]


def _checked_rows(rows: Rows, space: Space, allowed: Flags, is_terminal: Flags) -> Rows:
    """Refuse a row that can be used and is no distribution. A terminal state's rows may be empty."""

    def place(row: int) -> str:
        layer, state, action = np.unravel_index(row, allowed.shape)
        step = f" at step {layer}" if len(allowed) > 1 else ""
        return f"the transitions of state {space.states[state]!r}, action {space.actions[action]!r}{step}"

    if not allowed.all():
        rows = rows._replace(weight=np.where(allowed.ravel()[rows.edge_rows()], rows.weight, 0.0))
        rows = Rows.from_matrix(rows.to_matrix(len(space.states)))
    if (wrong := np.flatnonzero(~(rows.weight >= 0))).size:
        raise ScoutError(f"{place(rows.edge_rows()[wrong[0]])} hold {rows.weight[wrong[0]]:g}, not a probability")
    totals = rows.sums(rows.weight)
    excused = ~allowed | (is_terminal[:, None] & (totals.reshape(allowed.shape) == 0))
    if (wrong := np.flatnonzero((np.abs(totals - 1) > TOLERANCE) & ~excused.ravel())).size:
        hint = "; if the action cannot be taken there, mask it with available=" if totals[wrong[0]] == 0 else ""
        raise ScoutError(f"{place(wrong[0])} sum to {totals[wrong[0]]:.7g}, not 1{hint}")
    return rows


def _split_off_endings(rows: Rows, ending: Any, is_terminal: Flags) -> Rows:
    n_states = len(is_terminal)
    whole = rows.to_matrix(n_states)
    ends = sparse.csr_array(whole.multiply(is_terminal))
    if ending is not None:
        if ending.shape != whole.shape or (ending := sparse.csr_array(ending).multiply(whole > 0)).min() < 0:
            raise ScoutError("terminating must have the shape of transitions, and no negative entry")
        if (ending - whole).max() > TOLERANCE:
            raise ScoutError("terminating is a part of each transition's probability, and cannot exceed it")
        ends = ends.maximum(whole.minimum(ending))
    return Rows.from_matrix(sparse.hstack([whole - ends, ends]))


def _as_tasks(rewards: Any, axes: Axes, space: Space) -> Tasks | None:
    if rewards is None or isinstance(rewards, Tasks):
        return rewards
    if sparse.issparse(rewards):
        return TableTasks({"reward": rewards}, space)
    array: Floats = as_floats("rewards", rewards)
    names = axis_names("rewards", axes, array.shape)
    sizes = (space.horizon, *space.available.shape, len(space.states))
    check_sizes("rewards", array.shape, names, dict(zip(AXES, sizes, strict=True)))
    return ArrayTasks(array[None], ["reward"], ["task", *names], states=space.states, actions=space.actions)
