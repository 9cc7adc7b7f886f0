"""Sending the user's code to workers that share no disk with this process."""

import functools
import io
import site
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from scoutrl.core.errors import ScoutError

PACKAGE = Path(__file__).resolve().parent.parent
CachedFunction = type(functools.cache(len))


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own: a script, a notebook, or Python source outside the installed packages."""
    if module_name == "__main__" or (module := sys.modules.get(module_name or "")) is None:
        return True
    return is_users_file(vars(module).get("__file__") or "")


@functools.cache
def is_users_file(file: str) -> bool:
    installed = [str(PACKAGE), sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    path = Path(file).resolve()
    return path.suffix == ".py" and not any(path.is_relative_to(Path(folder).resolve()) for folder in installed)


def dumps(value: Any) -> bytes:
    """Pickle with the user's own modules inside, so that workers need not have them.

    Code that holds what cannot be sent, such as a loaded C library, goes by name, and workers import it.
    """
    try:
        with ExitStack() as registered:
            _Pickler(file := io.BytesIO(), registered).dump(value)
        return file.getvalue()
    except Exception:
        try:
            return bytes(cloudpickle.dumps(value))
        except Exception as error:
            advice = "pass a function that makes the environment, and open files and connections inside it"
            raise ScoutError(f"this cannot be sent to a worker ({error}): {advice}") from error


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, registered: ExitStack) -> None:
        super().__init__(file)
        self._registered = registered

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CachedFunction) and is_users(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, ModuleType | FunctionType | type):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if name in sys.modules and is_users(name) and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self._registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
