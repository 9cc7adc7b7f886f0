"""A sweep described in TOML. Its keys are the arguments of `sweep`; docs/sweeps.md has an example."""

import tomllib
from pathlib import Path
from typing import Any

from scoutrl.api.naming import method_from
from scoutrl.api.runs.sources import named_source
from scoutrl.core.errors import ScoutError
from scoutrl.core.tasks.base import Tasks
from scoutrl.exploration import explorers
from scoutrl.exploration.explorer import Explorer
from scoutrl.io.importing import import_object
from scoutrl.planning import planners
from scoutrl.planning.planner import Planner

_REQUIRED = ("envs", "methods", "seeds")
_KEYS = (*_REQUIRED, "episodes", "tasks", "planners", "certify", "delta", "horizon", "workers")


def read_sweep_file(path: Path) -> dict[str, Any]:
    """The arguments for `sweep`. A file named in it is looked for beside it."""
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if unknown := [key for key in given if key not in _KEYS]:
            raise ScoutError(f"{unknown[0]!r} is not a setting; there are {', '.join(_KEYS)}")
        if missing := [key for key in _REQUIRED if key not in given]:
            raise ScoutError(f"{missing[0]} is missing; settings stand above the first [table]")
        reader = _Reader(path.parent)
        return {"episodes": ()} | reader.settings(given)
    except ValueError as error:
        raise ScoutError(f"{path}: {error}") from error


class _Reader:
    """Turns the names in a file into objects."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def settings(self, given: dict[str, Any]) -> dict[str, Any]:
        readers = {
            "envs": lambda value: _each(self.environment, value),
            "methods": lambda value: _each(self.method, value),
            "planners": lambda value: _each(self.planner, value),
            "tasks": lambda value: _each(self.tasks, value),
            "source": self.source,
            "state": self.imported,
            "model": lambda value: self.imported(value)(),
        }
        return {key: readers[key](value) if key in readers else value for key, value in given.items()}

    def environment(self, given: Any) -> Any:
        return self.settings(given) if isinstance(given, dict) else self.source(given)

    def source(self, name: Any) -> Any:
        return named_source(self.located(name))

    def method(self, given: Any) -> Any:
        if not isinstance(given, dict):
            return self.imported(given) if ":" in str(given) else given
        own = {key: given.pop(key) for key in ("planners", "sees_tasks") if key in given}
        return {"explorer": self.built(given, "explorer", explorers, Explorer), **self.settings(own)}

    def planner(self, given: Any) -> Any:
        if isinstance(given, dict):
            return self.built(given, "planner", planners, Planner)
        return self.imported(given) if ":" in str(given) else given

    def tasks(self, given: Any) -> Any:
        """A kind's name, the user's `Tasks` or function of the model, or `{reach = [states]}`."""
        if isinstance(given, dict) and list(given) == ["reach"]:
            return Tasks.reach(given["reach"])
        return self.imported(given) if isinstance(given, str) and ":" in given else given

    def built(self, given: dict[str, Any], noun: str, methods: Any, kind: type) -> Any:
        """`noun` names the class, and the other keys are its constants."""
        if (name := given.pop(noun, None)) is None:
            raise ScoutError(f"the entry {given} names no {noun}; a sweep's own settings stand above the first [table]")
        make = self.imported(name) if ":" in str(name) else type(method_from(name, methods, kind))
        try:
            return make(**given)
        except TypeError as error:
            raise ScoutError(f"cannot make the {noun} {name!r}: {error}") from error

    def imported(self, reference: Any) -> Any:
        return import_object(self.located(reference))

    def located(self, reference: Any) -> str:
        is_file = str(reference).rpartition(":")[0].endswith(".py")
        return str(self._folder / reference if is_file else reference)


def _each(read: Any, given: Any) -> Any:
    """`read` on one item, or on those of a list or of a table of names."""
    if isinstance(given, list):
        return [read(item) for item in given]
    is_item = not isinstance(given, dict) or isinstance(given.get("reach"), list) or "planner" in given
    return read(given) if is_item else {name: read(item) for name, item in given.items()}
