"""The user's own Python objects, named as `package.module:name` or `file.py:name`."""

import sys
from functools import reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from scoutrl.core.errors import ScoutError


def import_object(reference: str) -> Any:
    """Modules are looked for in the working folder too."""
    place, _, name = reference.rpartition(":")
    if not place or not name:
        raise ScoutError(f"expected package.module:name or file.py:name, not {reference!r}")
    folder = Path(place).expanduser().resolve().parent if place.endswith(".py") else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        module = _from_file(folder / Path(place).name) if place.endswith(".py") else import_module(place)
    except Exception as error:
        raise ScoutError(f"cannot import {place}: {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError as error:
        raise ScoutError(f"{place} has nothing named {name!r}") from error


def _from_file(path: Path) -> ModuleType:
    """Under its own name, unless another module has that."""
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec: Any = spec_from_file_location(name, path)
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
