"""Tables whose rows are keyed by the states and actions of a data set or a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scoutrl.core.arrays import Flags, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.labels import Labels
from scoutrl.core.model import Model
from scoutrl.io.tables.coding import EMPTY, encode
from scoutrl.io.tables.roles import Roles, read_with_roles
from scoutrl.io.tables.table import Table, read_table


def open_keyed(
    path: Any, source: Any, given: dict[str, Any], roles: Sequence[str], required: Sequence[str]
) -> tuple[Table, Roles]:
    """Columns that are named as in the logs play the same parts."""
    if stray := set(given) - set(roles):
        raise ScoutError(f"{stray.pop()}= names no part of this table; the parts are {', '.join(roles)}")
    logged: Roles = getattr(source, "origin", {}).get("columns", {})
    expected = [name for names in (*logged.values(), *filter(None, given.values())) for name in np.atleast_1d(names)]
    table = read_table(path, expected)
    inherited = {role: names for role, names in logged.items() if all(map(table.find, names))}
    order = dict.fromkeys(sorted(roles, key=lambda role: role != "state"))
    return read_with_roles(table, order | inherited | given, required)


def coded(table: Table, columns: list[str], role: str) -> tuple[Ints, Labels]:
    (codes,), labels = encode(table, [columns], exact=True)
    table.refuse(codes == EMPTY, columns[0], "where a label is expected")
    return codes, Labels(labels)


def may_act(source: Dataset | Model, logged: bool = False) -> Flags:
    """[S]: the states in which an episode can go on or, if `logged`, in which the data holds an action."""
    flags = np.zeros(source.n_states + 1, bool)
    if isinstance(source, Model):
        flags[source.rows.outcome[source.rows.outcome < source.n_states]] = True
        return flags[:-1] | (source.start > 0)
    flags[source.record.state] = True
    if not logged:
        ends = np.zeros_like(flags)
        ends[source.record.next_state[source.record.terminated]] = True
        flags[source.record.next_state[~source.record.terminated]] = True
        flags |= ~ends
    return flags[:-1]
