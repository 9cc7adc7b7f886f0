"""The tasks on which a sweep measures, with the best and the worst value that a policy can have on each."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoutrl.api.solving import tasks_for
from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.errors import ScoutError
from scoutrl.core.mdp import MDP
from scoutrl.core.tasks.base import Payoff, Tasks
from scoutrl.planning.backward import induct, pin_targets
from scoutrl.planning.blocks import over_blocks
from scoutrl.planning.evaluation import optimal_values

KINDS = ("reach", "known", "sampled", "rewards")
_MOST_TARGETS, _RANDOM_TASKS = 256, 16


class TaskSet(NamedTuple):
    name: str
    tasks: Tasks | None  # None for the rewards that the environment pays
    best: Floats | None = None  # these two need a true model
    worst: Floats | None = None


def task_sets(given: Any, model: MDP | None, states: Sequence[Any] | None) -> list[TaskSet]:
    """From a kind's name, `Tasks`, a function of the true model, or a list or dict of these.

    By default: reach where the states are known beforehand, and otherwise the environment's rewards.
    """
    states = states if model is None else list(model.states)
    if given is None:
        given = "rewards" if states is None else "reach"
    if not isinstance(given, Mapping):
        items = list(given) if isinstance(given, list | tuple) else [given]
        number = "tasks {}" if len(items) > 1 else "tasks"
        given = {item if isinstance(item, str) else number.format(i): item for i, item in enumerate(items)}
    if not given:
        raise ScoutError("a sweep needs tasks, and none were given")
    sets = [TaskSet(str(name), _tasks(kind, model, states)) for name, kind in given.items()]
    if model is None:
        return sets
    truths = [tasks_for(model, entry.tasks) for entry in sets]
    return [
        entry._replace(best=optimal_values(model, truth), worst=worst_values(model, truth))
        for entry, truth in zip(sets, truths, strict=True)
    ]


def _tasks(kind: Any, model: MDP | None, states: Sequence[Any] | None) -> Tasks | None:
    if isinstance(kind, Tasks):
        return kind
    if not callable(kind) and not (isinstance(kind, str) and kind in KINDS):
        raise ScoutError(f"tasks are Tasks, a function of the model, or one of {', '.join(KINDS)}; got {kind!r}")
    if kind == "rewards":
        return None
    if kind == "reach" and states is not None:
        spread = np.linspace(0, len(states) - 1, min(len(states), _MOST_TARGETS)).round().astype(int)
        return Tasks.reach([states[s] for s in spread])
    if model is None:
        raise ScoutError(f"{kind!r} tasks are made from a model, and none is known: pass Tasks, or give model=")
    if callable(kind):
        return tasks_for(model, kind(model))
    means = np.random.default_rng(0).random((_RANDOM_TASKS, model.n_states, model.n_actions))
    known = Tasks.from_array(means, states=model.states, actions=model.actions)
    return known if kind == "known" else Tasks.bernoulli(known)


def worst_values(model: MDP, tasks: Tasks) -> Floats:
    """The least value of any policy: backward induction with a minimum."""
    matrix = model.rows.to_matrix(model.n_outcomes)
    size = model.space.available.size
    layers = [matrix[layer * size : (layer + 1) * size] for layer in range(model.layers)]

    def solve_block(lanes: Ints) -> Floats:
        payoff = tasks.payoff(model, lanes)
        if payoff.row is not None:
            return -induct(model, Payoff(-payoff.row)).value
        goals, values = np.array([payoff.target, payoff.due]), np.zeros((model.n_outcomes, len(lanes)))
        pin_targets(values, goals, model.horizon, model.n_states)
        for h in reversed(range(model.horizon)):
            q = (layers[h % model.layers] @ values).reshape(model.n_states, model.n_actions, -1)
            values[: model.n_states] = q.min(axis=1, where=model.space.available[..., None], initial=1.0)
            pin_targets(values, goals, h, model.n_states)
        return np.einsum("s,sb->b", model.start, values[: model.n_states])

    return np.concatenate(over_blocks(solve_block, model, len(tasks)))[: len(tasks)]
