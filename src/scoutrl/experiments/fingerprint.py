"""A digest of everything that a result can depend on.

Data counts by content. The user's functions and classes count by their compiled code and by all that it refers to, so
an edit to a helper or a constant shows, and a comment does not. An installed package counts by its files.
"""

import copyreg
import dis
import hashlib
import platform
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module, metadata, util
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from scoutrl import __version__
from scoutrl.core.shipping import PACKAGE, CachedFunction, is_users, is_users_file

_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl", "__module__"}


@cache
def versions() -> dict[str, str]:
    """What a result is computed with. `scoutrl_source` tells apart two checkouts with one version number."""
    source = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.relative_to(PACKAGE).parts[0] not in ("cli", "report"):
            source.update(path.read_text(encoding="utf-8").encode())
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "gymnasium")}
    python = ".".join(platform.python_version_tuple()[:2])
    return {"scoutrl": __version__, "scoutrl_source": source.hexdigest()[:12], "python": python, **libraries}


class Digested(NamedTuple):
    """A value that counts by the digest given with it."""

    value: Any
    digest: str


def fingerprint(value: Any, ignore: tuple[type, ...] = ()) -> str:
    """Objects of the types to `ignore` count as None."""
    digest, pending = hashlib.sha256(), [value]
    seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that no id is used twice
    while pending:
        item = pending.pop()
        item = None if isinstance(item, ignore) else item.digest if isinstance(item, Digested) else item
        if item is None or type(item) in (bool, int, float, complex, str):
            digest.update(f"{item!r};".encode())
        elif type(item) is bytes:
            digest.update(b"%d:%b" % (len(item), item))
        elif id(item) in seen:
            digest.update(f"@{seen[id(item)][0]};".encode())
        else:
            if not isinstance(item, tuple | frozenset | np.generic):  # whether equal constants are shared is chance
                seen[id(item)] = len(seen), item
            parts = _parts(item)
            digest.update(f"{type(item).__name__}({len(parts)})".encode())
            pending += reversed(parts)
    return digest.hexdigest()


def _parts(item: Any) -> list[Any]:
    """What an object consists of."""
    if type(item) in (list, tuple):
        return list(item)
    if type(item) is dict:
        return list(item.items())
    if type(item) in (set, frozenset):
        return sorted(map(fingerprint, item))
    if type(item) is np.ndarray and not item.dtype.hasobject:
        return [str(item.dtype), item.shape, hashlib.sha256(item.tobytes()).digest()]
    if isinstance(item, CodeType):
        return [item.co_code, item.co_consts, item.co_names, item.co_varnames, item.co_exceptiontable]
    if isinstance(item, ModuleType):
        names = [(name, value) for name, value in vars(item).items() if not name.startswith("__")]
        return names if is_users(item.__name__) else [_installed(item.__name__)]
    if isinstance(item, FunctionType):
        return _function_parts(item)
    if isinstance(item, type):
        if not is_users(item.__module__):
            return [_installed(item.__module__), item.__qualname__]
        return [item.__name__, item.__bases__, *(entry for entry in vars(item).items() if entry[0] not in _BOOKKEEPING)]
    if isinstance(item, property):
        return [item.fget, item.fset]
    if isinstance(item, cached_property):
        return [item.func]
    if isinstance(item, staticmethod | classmethod | CachedFunction) or type(item).__name__ == "CPUDispatcher":
        return [item.__wrapped__]
    return _object_parts(item)


def _function_parts(function: FunctionType) -> list[Any]:
    held = [cell.cell_contents for cell in function.__closure__ or () if cell != type(cell)()]
    if not is_users(function.__globals__.get("__name__")):
        return [_installed(function.__globals__["__name__"]), function.__name__, function.__code__.co_firstlineno, held]
    parts = [function.__code__, function.__defaults__, function.__kwdefaults__, held]
    for instruction in _instructions(function.__code__):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            parts.append(function.__globals__[name])
        elif instruction.opname == "IMPORT_NAME":
            parts.append(_imported(name, function.__globals__.get("__package__")))
    return parts


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imported(name: str, package: str | None) -> Any:
    """What an import inside a function stands for: the source of the user's package, or an installed version."""
    top = name.partition(".")[0]
    spec = (util.find_spec(top) if top and top != "__main__" else None) or (
        util.find_spec(package) if package else None
    )
    if spec is None or not (folders := spec.submodule_search_locations):
        return spec and (import_module(spec.name) if is_users_file(spec.origin or "") else _installed(spec.name))
    files = sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return [path.read_bytes() for path in files] if files and is_users_file(str(files[0])) else _installed(spec.name)


def _object_parts(item: Any) -> list[Any]:
    """What pickle would keep, without the values that the object has cached."""
    try:
        reduce = copyreg.dispatch_table.get(type(item))
        recipe = reduce(item) if reduce else item.__reduce_ex__(4)
    except Exception:
        return [dict(item)] if type(item).__name__ == "mappingproxy" else [repr(item)]
    if isinstance(recipe, str):
        return [recipe, _installed(getattr(item, "__module__", None) or "builtins")]
    maker, arguments, state, items, entries = (*recipe, None, None, None)[:5]
    if type(state) is dict:
        state = {k: v for k, v in state.items() if not isinstance(getattr(type(item), str(k), None), cached_property)}
    return [maker, arguments, state, list(items or ()), list(entries or ())]


@cache
def _installed(module: str) -> str:
    """A package's RECORD lists the digests of its files. A compiled module that was built in place has none."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top in versions():
        return module
    records = [metadata.distribution(name).read_text("RECORD") for name in _distributions().get(top, ())]
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return fingerprint((module, records, file.is_file() and file.read_bytes()))


_distributions = cache(metadata.packages_distributions)
