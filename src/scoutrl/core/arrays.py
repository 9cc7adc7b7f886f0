"""Array types, and the reading of a user's array whose axes are named."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoutrl.core.errors import ScoutError

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

Axes = str | Sequence[str]
AXES = ("step", "state", "action", "next")


def as_floats(what: str, values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ScoutError(f"{what} must be a rectangular array of numbers: {error}") from error


def axis_names(what: str, axes: Axes, shape: tuple[int, ...], known: Sequence[str] = AXES) -> list[str]:
    names = [name.strip().lower() for name in (axes.split(",") if isinstance(axes, str) else axes)]
    names = ["next" if name == "next_state" else name for name in names]
    if len(names) != len(shape) or len(set(names)) != len(names) or not set(names) <= set(known):
        raise ScoutError(
            f"{what} has shape {shape}, which the axes {axes!r} do not describe: "
            f"name each axis once, from {', '.join(known)}"
        )
    return names


def arrange(array: Array, names: Sequence[str], order: Sequence[str] = AXES) -> Array:
    """A view with its axes in `order`; an axis that `names` lacks has length 1."""
    absent = [name for name in order if name not in names]
    current = [*names, *absent]
    return array.reshape(array.shape + (1,) * len(absent)).transpose([current.index(name) for name in order])


def check_sizes(what: str, shape: Sequence[int], names: Sequence[str], sizes: Mapping[str, int]) -> None:
    for name, length in zip(names, shape, strict=True):
        if sizes.get(name, length) != length:
            raise ScoutError(f"the {name} axis of {what} has length {length}, where {sizes[name]} is expected")


def action_dtype(n_actions: int) -> type[np.signedinteger[Any]]:
    return np.int8 if n_actions < 128 else np.int32
