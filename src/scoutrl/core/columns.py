"""Labels as columns of a table."""

import polars as pl

from scoutrl.core.arrays import Ints
from scoutrl.core.labels import Labels


def label_column(name: str, labels: Labels, indices: Ints) -> pl.Series:
    """The labels at `indices`, null where an index is negative.

    Labels of one plain type keep it, tuples of one plain type become lists, and any other mix becomes text.
    """
    values = list(labels)
    are_tuples = all(isinstance(value, tuple) for value in values)
    kinds = {type(part) for value in values for part in (value if are_tuples else [value])} - {type(None)}
    if len(kinds) > 1 or tuple in kinds:
        values = [value if isinstance(value, str) else repr(value) for value in values]
    elif are_tuples:
        values = [list(value) for value in values]
    positions = pl.Series(indices)
    return pl.Series(name, values).gather(positions.set(positions < 0, None) if (indices < 0).any() else positions)
