"""Labels and spaces as JSON values. A tuple is an array, and a type that JSON lacks is `{type: its text or parts}`."""

import base64
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np

from scoutrl.core.arrays import Flags
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import Labels
from scoutrl.core.space import Layout, Space

_TYPES: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {  # the type, to JSON, and back
    "float": (float, str, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (timedelta, lambda span: (span.days, span.seconds, span.microseconds), lambda p: timedelta(*p)),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, Fraction.as_integer_ratio, lambda parts: Fraction(*parts)),
    "complex": (complex, str, complex),
    "uuid": (UUID, str, UUID),
    "set": (frozenset, lambda items: tuple(sorted(items, key=repr)), frozenset),
    "range": (range, lambda span: (span.start, span.stop, span.step), lambda parts: range(*parts)),
    "list": (list, tuple, list),
    "dict": (dict, lambda entries: tuple(entries.items()), dict),
}


def encode(value: Any) -> Any:
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return [item if type(item) is int else encode(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return encode(value.tolist())
    for name, (kind, to_json, _) in _TYPES.items():
        if isinstance(value, kind):
            return {name: encode(to_json(value))}
    raise ScoutError(f"{value!r} cannot be saved: use numbers, strings or tuples of them, not a {type(value).__name__}")


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple([item if type(item) is int else decode(item) for item in value])
    if isinstance(value, dict):
        ((name, content),) = value.items()
        return _TYPES[name][2](decode(content))
    return value


def encode_flags(flags: Flags) -> str:
    return base64.b64encode(np.packbits(flags).tobytes()).decode()


def decode_flags(text: str, shape: tuple[int, int]) -> Flags:
    packed, size = np.frombuffer(base64.b64decode(text), np.uint8), shape[0] * shape[1]
    if len(packed) != -(-size // 8):
        raise ValueError(f"there are not {size:,} flags")
    return np.unpackbits(packed, count=size).astype(bool).reshape(shape)


def encode_space(space: Space) -> dict[str, Any]:
    return {
        "states": _encode_labels(space.states),
        "actions": _encode_labels(space.actions),
        "available": encode_flags(space.available),
        "horizon": int(space.horizon),
        "declared_states": encode(space.declared_states),
        "layout": encode(space.layout),
    }


def decode_space(saved: dict[str, Any]) -> Space:
    states, actions = _decode_labels(saved["states"], "state"), _decode_labels(saved["actions"], "action")
    available = decode_flags(saved["available"], (len(states), whole_number("the number of actions", len(actions))))
    if not available.any(axis=1).all():
        raise ValueError("a state has no available action")
    declared, layout = saved["declared_states"], saved["layout"]
    return Space(
        states,
        actions,
        available,
        whole_number("horizon", saved["horizon"]),
        None if declared is None else whole_number("declared_states", declared, len(states)),
        None if layout is None else Layout(*decode(layout)),
    )


def _encode_labels(labels: Labels) -> Any:
    listed = labels[:]
    return encode(listed if isinstance(listed, range) else tuple(listed))


def _decode_labels(saved: Any, noun: str) -> Labels:
    listed = decode(saved)
    return Labels(listed if isinstance(listed, range) else list(listed), noun)
