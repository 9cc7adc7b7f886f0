"""The environments and methods of a sweep, from the forms in which users give them."""

import random
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from scoutrl.api.naming import method_from
from scoutrl.api.runs.sources import describe, make_source
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.mdp import MDP
from scoutrl.experiments.fingerprint import Digested, fingerprint
from scoutrl.experiments.task_sets import TaskSet, task_sets
from scoutrl.exploration import explorers
from scoutrl.exploration.explorer import Explorer
from scoutrl.planning import planners
from scoutrl.planning.planner import Planner

_EXPLORING = ("horizon", "env_args", "state", "n_states")
_SOLVING = ("reward_range", "to_go", "per_step", "markov")
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)  # each episode is seeded afresh


@dataclass
class Environment:
    source: Digested  # counts as made too, and so does any file that it reads then
    exploring: dict[str, Any]  # for `explore`
    solving: dict[str, Any]  # for `solve`
    model: MDP | None  # the truth, where it is known
    task_sets: list[TaskSet]


@dataclass
class Method:
    explorer: Explorer
    planners: dict[str, Planner]
    sees_tasks: bool


def environment_from(given: Any, tasks: Any, horizon: int | None) -> tuple[Environment, dict[str, Any]]:
    """A source, or a dict with `source` and its own settings. Also returns how the table describes it."""
    entry = _entry(given, "source", ("model", "tasks", "episodes", *_EXPLORING, *_SOLVING))
    source, model, states = entry["source"], entry.get("model"), None
    exploring, solving = ({key: entry[key] for key in keys if key in entry} for keys in (_EXPLORING, _SOLVING))
    if not isinstance(entry.get("env_args", {}), Mapping):
        raise ScoutError(f"env_args must map names to values, not {entry['env_args']!r}")
    if model is not None and not isinstance(model, MDP):
        raise ScoutError(f"model must be an MDP, not {type(model).__name__}")
    arguments, horizon = exploring.get("env_args"), exploring.get("horizon", horizon)
    about: dict[str, Any] = {"source": describe(source, arguments)}
    if isinstance(made := make_source(_copy(source), arguments, horizon), MDP):
        if exploring.pop("horizon", made.horizon) != made.horizon:
            raise ScoutError(f"the model has its own horizon of {made.horizon}: change it where the model is made")
        exploring.pop("env_args", None)
        source, model, digest = made, model or made, fingerprint(made)
        about = {"source": f"{about['source']} #{digest[:8]}", "horizon": made.horizon}
    else:
        from gymnasium.spaces import Discrete

        from scoutrl.envs.gym.making import horizon_of

        source, digest = _portable(source), fingerprint((source, made), ignore=_GENERATORS)
        about["horizon"] = exploring["horizon"] = horizon_of(made, horizon)
        if "state" not in exploring and isinstance(space := made.observation_space, Discrete):
            states = range(int(space.start), int(space.start + space.n))
            model = model or _published(made, exploring["horizon"])
        made.close()
    if model is not None and model.horizon != about["horizon"]:
        raise ScoutError(f"the model's horizon is {model.horizon}, and the environment's {about['horizon']}")
    sets = task_sets(entry.get("tasks", tasks), model, states)
    return Environment(Digested(source, digest), exploring, solving, model, sets), about


def method_from_entry(given: Any, default_planners: Any) -> Method:
    """An explorer, or a dict with `explorer` and its own `planners` or `sees_tasks`."""
    entry = _entry(given, "explorer", ("planners", "sees_tasks"))
    chosen = named(entry.get("planners", default_planners), "planners")
    built = {name: _built(planner, planners, Planner) for name, planner in chosen.items()}
    return Method(_built(entry["explorer"], explorers, Explorer), built, bool(entry.get("sees_tasks")))


def named(given: Any, what: str) -> dict[str, Any]:
    """A dict as it is. One item, or a list of them, is named after itself."""
    if not isinstance(given, Mapping):
        items = list(given) if isinstance(given, list | tuple) else [given]
        names = [_short_name(item) for item in items]
        names = [describe(item) if names.count(n) > 1 else n for n, item in zip(names, items, strict=True)]
        if len(given := dict(zip(names, items, strict=True))) < len(items):
            raise ScoutError(f"two {what} are both {max(names, key=names.count)}: drop one, or name them in a dict")
    if not given:
        raise ScoutError(f"a sweep needs {what}, and none were given")
    return {str(key): value for key, value in given.items()}


def whole_numbers(what: str, given: Any, least: int) -> list[int]:
    """Sorted and distinct. A float that is whole, as `numpy.logspace` or `1e4` gives, counts."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items:
        raise ScoutError(f"a sweep needs {what}, and none were given")
    return sorted({whole_number(what, int(x) if isinstance(x, float) and x.is_integer() else x, least) for x in items})


def _short_name(item: Any) -> str:
    if isinstance(item, Mapping):
        return _short_name(item.get("source", item.get("explorer")))
    return item if isinstance(item, str) else getattr(item, "__name__", type(item).__name__)


def _entry(given: Any, main: str, optional: tuple[str, ...]) -> dict[str, Any]:
    entry = dict(given) if isinstance(given, Mapping) else {main: given}
    if unknown := [key for key in entry if key not in (main, *optional)]:
        raise ScoutError(f"{unknown[0]!r} is not a setting; there are {', '.join([main, *optional])}")
    if main not in entry:
        raise ScoutError(f"its {main} is missing")
    return {key: value for key, value in entry.items() if value is not None or key == main}


def _built(given: Any, methods: Any, kind: type) -> Any:
    return method_from(given() if isinstance(given, type) and issubclass(given, kind) else given, methods, kind)


def _copy(source: Any) -> Any:
    """The user's own environment is never stepped or closed."""
    try:
        return source if isinstance(source, MDP) else deepcopy(source)
    except Exception as error:
        raise ScoutError(f"each run needs a copy of it ({error}): pass a function that makes it") from error


def _portable(source: Any) -> Any:
    """Workers do not know an id that the user registered, so they get its recipe."""
    import gymnasium as gym

    if not isinstance(source, str) or (spec := gym.registry.get(source)) is None:
        return source
    maker = spec.entry_point
    if isinstance(maker, str) and maker.startswith("gymnasium."):
        return source
    loaded: Any = gym.envs.registration.load_env_creator(maker) if isinstance(maker, str) else maker
    return partial(gym.make, replace(spec, entry_point=loaded), disable_env_checker=True)


def _published(env: Any, horizon: int) -> MDP | None:
    try:
        return MDP.from_gymnasium(env, horizon)
    except ScoutError:  # it has no table, or one that its steps do not follow
        return None
