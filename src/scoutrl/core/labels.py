"""The user's names for states and actions, and the dense indices used inside."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from scoutrl.core.arrays import Ints
from scoutrl.core.errors import ScoutError
from scoutrl.core.intervals import Bins, binned, bins_in


def as_label(value: Any) -> Hashable:
    """A hashable form in plain Python types: arrays and lists become tuples, and a dict its sorted items."""
    if type(value) is int or type(value) is str:
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple([item if type(item) is int else as_label(item) for item in value])
    if isinstance(value, Mapping):
        return tuple((key, as_label(value[key])) for key in sorted(value))
    if isinstance(value, Enum):
        return as_label(value.value) if isinstance(value, int | str) else value.name
    if is_dataclass(value):
        return tuple(as_label(getattr(value, part.name)) for part in fields(value))
    if isinstance(value, set | frozenset):
        return frozenset(map(as_label, value))
    if not isinstance(value, Hashable):
        raise ScoutError(f"{value!r} cannot be a label: use numbers, strings or tuples of them")
    return value


class Labels:
    """An immutable list of distinct labels. `Labels(n)` is 0..n-1."""

    def __init__(self, labels: int | Iterable[Any], noun: str = "state") -> None:
        self.noun = noun
        self._labels: range | list[Any]
        if isinstance(labels, int | range):
            self._labels = range(labels) if isinstance(labels, int) else labels
            return
        self._labels = list(map(as_label, labels))
        if len(self._indices) < len(self):
            repeated = next(label for i, label in enumerate(self) if self._indices[label] != i)
            raise ScoutError(f"the {noun} {repeated!r} is listed twice")

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {label: i for i, label in enumerate(self._labels)}

    @cached_property
    def _bins(self) -> Bins:
        return bins_in(self._labels)

    def find(self, label: Any) -> int:
        """The label's index, or -1. A number finds the bin that holds it."""
        found = self._indices.get(label := as_label(label), -1)
        return self._indices.get(binned(label, self._bins), -1) if found < 0 and self._bins else found

    def index(self, label: Any) -> int:
        if (found := self.find(label)) < 0:
            examples = ", ".join(map(repr, self._labels[:5])) + (", ..." if len(self) > 5 else "")
            raise ScoutError(f"there is no {self.noun} {label!r}; the {len(self):,} {self.noun}s are {examples}")
        return found

    def positions_in(self, other: "Labels") -> Ints:
        """Each label's index in `other`, or -1."""
        if self == other:
            return np.arange(len(self))
        return np.array([other._indices.get(label, -1) for label in self], dtype=np.int64)

    def __getitem__(self, index: Any) -> Any:
        return self._labels[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Labels):
            return NotImplemented
        return self is other or self._labels == other._labels or list(self) == list(other)

    def __repr__(self) -> str:
        return f"Labels({self._labels!r})"
