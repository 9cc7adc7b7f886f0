"""Labels as a user types them, on a command line or in another table."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.labels import Labels, as_label
from scoutrl.core.start import start_distribution


def positions(given: Iterable[Any], labels: Labels) -> Ints:
    """Each label's index, or -1. Where none is equal, one that is written alike will do: "(1, 2)" finds (1, 2)."""
    given = list(given)
    found = np.array([labels.find(label) for label in given], dtype=np.int64)
    if (found < 0).any():
        written: dict[str, int] = {}
        for i, label in enumerate(labels):
            key = _written(label)
            written[key] = -1 if key in written else i
        for i in np.flatnonzero(found < 0).tolist():
            found[i] = written.get(_written(as_label(given[i])), -1)
    return found


def matched(given: Iterable[Any], labels: Labels) -> list[Any]:
    """The labels that are meant. One that matches none is an error that shows some."""
    given = list(given)
    return [labels[i if i >= 0 else labels.index(g)] for g, i in zip(given, positions(given, labels), strict=True)]


def among(given: Any, labels: Labels) -> Flags:
    """Flags for one label or a list of them."""
    flags = np.zeros(len(labels), bool)
    if given is not None:
        flags[positions(matched([given] if np.isscalar(given) else given, labels), labels)] = True
    return flags


def start_among(start: Any, states: Labels, may_start: Any = True) -> Floats:
    """From a state, a dict of probabilities, an array, or "uniform" over the states that `may_start`."""
    if isinstance(start, str) and start == "uniform" and states.find(start) < 0:
        weights = np.ones(len(states)) * may_start
        return weights / weights.sum()
    if isinstance(start, Mapping):
        start = dict(zip(matched(start, states), start.values(), strict=True))
    elif not isinstance(start, list | np.ndarray):
        start = matched([start], states)[0]
    return start_distribution(start, states)


def _written(label: Any) -> str:
    """Without quotes, the kind of brackets, spaces after commas, a zero fraction, or the case of true and false."""
    text = re.sub(r"""["']|(?<=,) +|,(?=\))|(?<=\d)\.0+\b""", "", str(label).strip())
    return text.replace("[", "(").replace("]", ")").replace("true", "True").replace("false", "False")
