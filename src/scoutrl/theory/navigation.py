"""How well each state can be reached at each step, and how often it was (Zhang, Ma and Singla 2020, section 4.2).

Reachability is exact on a known model. On data it is that of the observed frequencies, where an untried action
leads nowhere. Arrays follow the order of the source's `states`.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.model import Model
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning import reachability as exact

if TYPE_CHECKING:
    import polars as pl


def reachability(source: Model | Dataset, states: Iterable[Any] | None = None) -> Floats:
    """[H, states]: the greatest chance, over policies, of being in each state at each step and still running."""
    model = _model_of(source)
    return exact.reachability(model, _indices(model, states))


def relative_reachability(source: Model | Dataset, state: Any, step: int) -> Floats:
    """[step + 1, S]: the greatest chance of being in `state` at `step`, from each state at each step up to it."""
    model = _model_of(source)
    if whole_number("step", step, 0) >= model.horizon:
        raise ScoutError(f"step {step} is past the horizon: steps run from 0 to {model.horizon - 1}")
    return exact.relative_reachability(model, model.states.index(state), step)


def coverage(data: Dataset, model: Model | None = None, states: Iterable[Any] | None = None) -> "pl.DataFrame":
    """Visits against reachability, on `model` or else as estimated, for each step and state that has either.

    Columns: `step, state, reachability, visits`, and `least_visits` for the state's least tried available action.
    Time grows with the number of states times the size of the model: `states` picks some.
    """
    import polars as pl

    from scoutrl.core.columns import label_column

    if not isinstance(data, Dataset) or not data.has_episodes:
        raise ScoutError("coverage needs a Dataset of episodes, so that each transition's step is known")
    model = _model_of(data if model is None else model)
    if model.horizon != data.horizon:
        raise ScoutError(f"the data has horizon {data.horizon}, and the model {model.horizon}")
    chosen = _indices(model, states)
    reach = exact.reachability(model, chosen)
    visits = _visits_in(model, data)[:, chosen]
    least = visits.min(axis=2, where=model.space.available[chosen], initial=data.episodes)
    step, column = listed = np.nonzero((reach > 0) | visits.any(axis=2))
    return pl.DataFrame(
        {
            "step": step,
            "state": label_column("state", model.states, chosen[column]),
            "reachability": reach[listed],
            "visits": visits.sum(axis=2)[listed],
            "least_visits": least[listed],
        }
    )


def navigation_tasks(source: Model | Dataset) -> Tasks:
    """The H * S tasks of being in a state at a step; task h * S + s is for the s-th state at step h."""
    return Tasks.reach([*source.states] * source.horizon, np.repeat(range(source.horizon), source.n_states).tolist())


def _model_of(source: Any) -> Model:
    if isinstance(source, Dataset):
        return Counts(source, bool(source.per_step)).empirical
    if not isinstance(source, Model):
        raise ScoutError(f"expected a Dataset or an MDP, not {type(source).__name__}")
    return source


def _indices(model: Model, states: Iterable[Any] | None) -> Ints:
    chosen = np.arange(model.n_states) if states is None else np.array([model.states.index(s) for s in states])
    if not len(chosen):
        raise ScoutError("there are no states to reach")
    return chosen


def _visits_in(model: Model, data: Dataset) -> Ints:
    """[H, S, A] in the model's indices."""
    record, shape = data.record, (model.horizon, model.n_states, model.n_actions)
    state = np.array([model.states.index(label) for label in data.states])[record.state]
    action = np.array([model.actions.index(label) for label in data.actions])[record.action]
    cell = (record.steps() * model.n_states + state) * model.n_actions + action
    return np.bincount(cell, minlength=np.prod(shape))[: np.prod(shape)].reshape(shape)
