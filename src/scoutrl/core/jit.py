"""Compiled kernels, cached on disk.

Numba's cache notices only edits to a kernel's own file, and cannot store a kernel that takes a function.
So a kernel's cache entry is named after the other files whose kernels it can call, and `specialize` binds
a function by name.
"""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import event

_sources: dict[int, frozenset[str]] = {}  # id of a kernel -> the files that its machine code comes from


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates no arrays. Without reference counts, calls between kernels are free."""
    return _compile(function, _nrt=False)


def inlined_kernel(function: Callable[..., Any]) -> Any:
    """For a small kernel in a hot loop, where passing its arrays would cost more than its work."""
    return _compile(function, _nrt=False, forceinline=True)


def allocating_kernel(function: Callable[..., Any]) -> Any:
    return _compile(function)


def specialize(template: Any, **kernels: Any) -> Any:
    """Compile `template` with the given kernels in place of the global names that it calls."""
    bound = FunctionType(template.__code__, template.__globals__ | kernels)
    bound.__qualname__ = ".".join([template.__name__, *(f"{k.__module__}.{k.__name__}" for k in kernels.values())])
    return kernel(bound)


def tracked(compiled: Any, files: frozenset[str]) -> Any:
    """Note the files behind a compiled callable, so that an edit to one renews its callers' cache."""
    _sources[id(compiled)] = files
    return compiled


def _compile(function: Any, **options: bool) -> Any:
    own = function.__code__.co_filename
    files = frozenset({own}).union(*(_sources.get(id(value), ()) for value in function.__globals__.values()))
    function.__qualname__ += f".{sum(map(_checksum, files - {own})):x}"
    return tracked(
        numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function), files
    )


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


class _Announcer(event.Listener):
    """Says once why a first run is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and id(started.data["dispatcher"]) in _sources:
            self.said = True
            logging.getLogger("scoutrl").warning("scoutrl: compiling what this job uses; later runs load it from disk")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
