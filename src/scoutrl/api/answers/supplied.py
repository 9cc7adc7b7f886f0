"""Policies that were not planned here: the one that wrote the logs, and those that a user supplies."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from scoutrl.core.arrays import Flags, Floats
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, require_memory
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.space import Space
from scoutrl.core.start import TOLERANCE
from scoutrl.planning.occupancy import occupancy


def logged_policy(data: Dataset) -> Policy:
    """Each action as often as it was logged in that state at that step or, where that never happened, at any step.

    In a Markov model this visits states and actions as the episodes did, even if their policy had a memory or changed
    between them (Derman and Strauch 1966).
    """
    record, chances = data.record, _blank(data.space)
    pairs, n_pairs = record.state.astype(np.int64) * data.n_actions + record.action, data.space.available.size
    if data.has_episodes:
        cells = np.minimum(record.steps(), data.horizon) * n_pairs + pairs
        chances += np.bincount(cells, minlength=chances.size)[: chances.size].reshape(chances.shape)
    for fallback in (np.bincount(pairs, minlength=n_pairs).reshape(chances.shape[1:]), data.space.available):
        chances += ~chances.any(axis=2, keepdims=True) * fallback
    return Policy(data.space, chances / chances.sum(axis=2, keepdims=True))


def supplied_policies(given: Any, model: Model) -> dict[str, Policy | Mixture]:
    """From one policy, a list, or a dict by name. A table with a `task` column gives a policy per task."""
    found: dict[str, Policy | Mixture] = {}
    for title, source in _named(given, model):
        is_table = isinstance(source, str | PathLike) or hasattr(source, "columns")
        for name, policy in _read(source, model, title) if is_table else [(title, source)]:
            if name in found:
                raise ScoutError(f"two policies are named {name!r}: pass a dict from names to policies")
            found[name] = (
                policy if isinstance(policy, Mixture) else _completed(_chances(policy, model, name), model, name)
            )
    return found


def _named(given: Any, model: Model) -> Iterable[tuple[str, Any]]:
    """A dict is one policy if its keys are states and its values actions or their probabilities."""

    def is_choice(value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(isinstance(p, Real) and model.actions.find(a) >= 0 for a, p in value.items())
        return isinstance(value, str | Real | tuple)

    if isinstance(given, Mapping) and not any(model.states.find(k) >= 0 and is_choice(v) for k, v in given.items()):
        if given and all(isinstance(value, str | Real) and model.actions.find(value) >= 0 for value in given.values()):
            model.states.index(next(iter(given)))  # one policy, and none of its states exists
        return [(str(name), policy) for name, policy in given.items()]
    policies = given if isinstance(given, list | tuple) else [given]
    usual = [f"supplied {i + 1}" for i in range(len(policies))] if len(policies) > 1 else ["supplied"] * len(policies)
    own = [str(p) if isinstance(p, str | PathLike) else getattr(p, "__name__", "<") for p in policies]
    return [(b if a.startswith("<") else a, policy) for a, b, policy in zip(own, usual, policies, strict=True)]


def _read(source: Any, model: Model, title: str) -> list[tuple[str, Any]]:
    from scoutrl.io.policies import read_policy
    from scoutrl.io.tables.table import read_table

    table, world = read_table(source), model if model.counts is None else model.counts.data
    if (column := table.find("task")) is None:
        return [(title, read_policy(table, world))]
    names = table[column].unique(maintain_order=True)
    return [(f"{title}: {task}", read_policy(table, world, task=task)) for task in names]


def _chances(given: Any, model: Model, name: str) -> Floats:
    """[H, S, A], and zero where the policy does not say."""
    if isinstance(given, Policy):
        table = given.table_in(replace(model.space, available=np.ones_like(model.space.available)))
        chances = table if given.stochastic else np.eye(model.n_actions)[table]
        if model.counts is not None:  # logs do not rule an action out, so a fallback stands as it is
            return chances
        return np.where(model.states.positions_in(given.states)[:, None] >= 0, chances, _first_available(model))
    if isinstance(given, Mapping):
        listed = {model.states.find(state): choice for state, choice in given.items()}
        return _asked(lambda state: listed.get(model.states.find(state)), model, name)
    if callable(given):
        return _asked(given, model, name)
    raise ScoutError(
        f"the policy {name!r} is {given!r:.60}: expected a Policy, a dict from states to actions, "
        "a function of the state and step, or a table"
    )


def _asked(choose: Callable[..., Any], model: Model, name: str) -> Floats:
    """`choose(state)` or `choose(state, step)` gives an action, a dict of probabilities, or None."""
    parameters = inspect.signature(choose).parameters.values()
    by_step = any(p.name == "step" for p in parameters) or sum(p.default is p.empty for p in parameters) > 1
    chances = _blank(model.space)
    for s in np.flatnonzero(_acting(model)):
        for step in range(model.horizon if by_step else 1):
            try:
                choice = choose(model.states[s], step) if by_step else choose(model.states[s])
                odds = choice if isinstance(choice, Mapping) else {} if choice is None else {choice: 1.0}
                for action, chance in odds.items():
                    chances[step if by_step else slice(None), s, model.actions.index(action)] = chance
            except Exception as error:
                raise ScoutError(
                    f"the policy {name!r} failed in state {model.states[s]!r} at step {step}: "
                    f"{'' if isinstance(error, ScoutError) else f'{type(error).__name__}: '}{error}"
                ) from error
    return chances


def _completed(chances: Floats, model: Model, name: str) -> Policy:
    """Refuse a policy that is silent where it gets to. Elsewhere it takes the first available action."""

    def refuse(wrong: Any, what: str) -> None:
        if wrong.any():
            step, state = np.argwhere(wrong)[0]
            raise ScoutError(f"the policy {name!r} {what} in state {model.states[state]!r} at step {step}")

    totals, silent = chances.sum(axis=2), np.asarray(~chances.any(axis=2))
    is_sound = (chances >= 0).all(axis=2) & (np.abs(totals - 1) <= 100 * TOLERANCE)
    refuse(~silent & ~is_sound, "needs one action, or probabilities that sum to 1,")
    chances = np.where(silent[..., None], _first_available(model), chances / (totals + silent)[..., None])
    visits = occupancy(model, chances)
    refuse(silent & visits.any(axis=2), "gives no action")
    if model.counts is None:
        refuse((visits * ~model.space.available).any(axis=2), "takes an action that is not available")
    return Policy(model.space, chances)


def _acting(model: Model) -> Flags:
    """[S]: the states in which an episode may have to act."""
    acting = model.start > 0
    acting[model.rows.outcome[model.rows.outcome < model.n_states]] = True
    return acting if model.counts is None else acting | model.counts.seen.any(axis=0)


def _first_available(model: Model) -> Floats:
    return np.eye(model.n_actions)[model.space.available.argmax(axis=1)]


def _blank(space: Space) -> Floats:
    shape = (space.horizon, *space.available.shape)
    job = "a policy's probabilities for {:,} steps x {:,} states x {:,} actions".format(*shape)
    require_memory(80.0 * space.horizon * space.available.size, job, "use a coarser state or a shorter horizon")
    return np.zeros(shape)
