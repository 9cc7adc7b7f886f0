"""Methods by name."""

from types import ModuleType
from typing import Any

from scoutrl.core.errors import ScoutError


def method_from(given: Any, methods: ModuleType, kind: type) -> Any:
    """An instance as it is, or the class of that name with its defaults. Case, `-` and `_` do not matter."""
    if isinstance(given, kind):
        return given
    names = {name.lower(): name for name in methods.__all__ if name[0].isupper()}
    if isinstance(given, str) and (name := names.get(given.lower().replace("-", "").replace("_", ""))):
        return getattr(methods, name)()
    raise ScoutError(f"there is no {kind.__name__.lower()} {given!r}: pass an instance, or one of {', '.join(names)}")
