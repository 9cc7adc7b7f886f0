"""A binned column's labels are intervals, written "[0, 2.5)". A number stands for the interval that holds it."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

Bins = dict[int, list[tuple[float, float, str]]]  # for a position in the label: each interval's ends and its text
_INTERVAL = re.compile(r"\[(-inf|-?\d+(?:\.\d+)?(?:e[+-]\d+)?), (inf|-?\d+(?:\.\d+)?(?:e[+-]\d+)?)\)")


def bins_in(labels: Sequence[Any]) -> Bins:
    """The parts of the labels that are intervals. The first label shows which to look at."""
    bins: Bins = {}
    for i, first in enumerate(_parts(labels[0]) if labels else ()):
        if _INTERVAL.fullmatch(str(first)):
            texts = {str(part) for label in labels for part in _parts(label)[i : i + 1]}
            bins[i] = [(float(m[1]), float(m[2]), m[0]) for text in sorted(texts) if (m := _INTERVAL.fullmatch(text))]
    return bins


def binned(label: Hashable, bins: Bins) -> Hashable:
    parts = [
        next(
            (text for low, high, text in bins.get(i, ()) if isinstance(part, int | float) and low <= part < high), part
        )
        for i, part in enumerate(_parts(label))
    ]
    return tuple(parts) if isinstance(label, tuple) else parts[0]


def _parts(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)
