"""Which column plays which part: the one that the user names, or else one with a usual name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from scoutrl.core.errors import ScoutError
from scoutrl.io.tables import cells
from scoutrl.io.tables.names import USUAL, plain
from scoutrl.io.tables.table import Table, read_table

Roles = dict[str, list[str]]  # each part's columns; none where the table lacks the part
_SEVERAL = {"state", "next_state", "action", "episode", "rewards"}
_FAMILIES = {"state": r"(state|obs)[\s_.]\w+", "rewards": r"(reward|r)[\s_.].+|.+[\s_.]reward"}


def read_with_roles(source: Any, given: Mapping[str, Any], required: Iterable[str]) -> tuple[Table, Roles]:
    """`given` has a name or names for each part: None looks for a usual name, and False says that there is none."""
    named = {role: names for role, names in given.items() if names is not None and names is not False}
    expected = [n for names in named.values() for n in (names if isinstance(names, list | tuple) else [names])]
    table = read_table(source, map(str, expected))
    roles: Roles = {role: table.named(named.get(role, [])) for role in given}
    for role in (role for role in given if given[role] is None):
        may_share = ("state",) if role == "step" else ()
        taken = {name for other, names in roles.items() if other not in may_share for name in names}
        roles[role] = [name for name in _usual(table, role, roles) if name not in taken]
    if roles.get("step") and roles.get("time"):
        roles["step" if "time" in named and "step" not in named else "time"] = []
    elif roles.get("time") and "time" not in named and not cells.is_dated(table[roles["time"][0]]):
        clock = roles["time"][0]
        if plain(clock) == "time":  # numbers of this name are as often durations
            raise ScoutError(f"{table.title}: does {clock!r} order the rows? Pass time={clock!r} or time=False")
    for role in required:
        if not roles[role]:
            raise ScoutError(f"{table.title} has no {role} column: name one with {role}=; {table.listing()}")
    if several := [role for role in roles if len(roles[role]) > 1 and role not in _SEVERAL]:
        raise ScoutError(f"{several[0]} takes one column, not {roles[several[0]]}")
    if roles.get("next_state") and len(roles["next_state"]) != len(roles["state"]):
        raise ScoutError(f"next_state needs a column for each of the state's, {roles['state']}: name them")
    return table, roles


def unused(table: Table, roles: Roles) -> list[str]:
    return [name for name in table.names if name and not any(name in names for names in roles.values())]


def describe(table: Table, roles: Roles) -> str:
    used = "; ".join(f"{role.replace('_', ' ')} = {', '.join(names)}" for role, names in roles.items() if names)
    others = unused(table, roles)
    rest = f" Not used: {', '.join(others[:20])}{', ...' if len(others) > 20 else ''}." if others else ""
    return f"Read {table.height:,} rows, with {used}.{rest}"


def _usual(table: Table, role: str, roles: Roles) -> list[str]:
    if role == "next_state":
        paired = [table.find(f"next_{name}") or table.find(f"{name}_next") for name in roles["state"]]
        if any(paired):
            return [name for name in paired if name]
    first = next(([found] for name in USUAL[role] if (found := table.find(name))), [])
    family = [n for n in table.names if role in _FAMILIES and re.fullmatch(_FAMILIES[role], n, re.IGNORECASE)]
    if role == "rewards":
        return first + family
    return first or sorted((n for n in family if not n.lower().endswith("next")), key=str.casefold)
