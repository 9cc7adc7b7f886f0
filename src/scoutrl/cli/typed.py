"""Lists, labels and ranges as they are typed in a shell, and advice as it is typed there."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from scoutrl.core.errors import ScoutError


def items(values: Iterable[str] | None) -> list[str]:
    """Split at the commas outside brackets and quotes: 7,56 or (0,1),(2,3)."""
    found = []
    for value in values or ():
        depth, item = 0, ""
        for token in re.findall(r'"[^"]*"|.', f"{value},", re.DOTALL):
            depth += (token in "([{") - (token in ")]}")
            if token == "," and depth <= 0:
                found.append(re.sub(r'^"([^"]*)"$', r"\1", item.strip()))
            item = "" if token == "," and depth <= 0 else item + token
        found.append(item[:-1].strip())
    return [item for item in found if item]


def label(text: str) -> Any:
    """The number or tuple that the text spells, or else the text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def numbers(option: str, text: str, count: int | None = None) -> list[float]:
    """From 0:1 or 0,1."""
    try:
        found = [float(part) for part in re.split("[:,]", text)]
    except ValueError:
        found = []
    if not found or count not in (None, len(found)):
        form = {1: "a number", 2: "LOW:HIGH"}.get(count or 0, "numbers between colons")
        raise ScoutError(f"{option} takes {form}, not {text!r}")
    return found


def pairs(option: str, values: Iterable[str] | None) -> dict[str, str]:
    """From a=1,b=2."""
    if wrong := [item for item in items(values) if "=" not in item]:
        raise ScoutError(f"{option} takes NAME=VALUE, not {wrong[0]!r}")
    return {name: value for name, _, value in (item.rpartition("=") for item in items(values))}


def with_flags(text: str, names: Iterable[str]) -> str:
    """Advice for Python, such as ends="limit", as it is typed in a shell: --ends limit."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2] or ""
        if value == "False":
            return f"--no-{name}" if name in ("per-step", "certify") else f"--{name} none"
        value = "" if value == "True" else value.replace(": ", "=").replace(", ", ":" if value[:1] in "({" else ",")
        return (f"--{name} " + re.sub(r"""[][(){}'"]""", "", value)).rstrip()

    value = r"""True|False|\d+|"[^"]*"|'[^']*'|\[[^]]*\]|\{[^}]*\}|\([^)]*\)"""
    return re.sub(rf"(?<=\s)({'|'.join(names)})=({value})?(?![\w=])", flag, text)
