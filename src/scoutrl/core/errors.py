"""The one error that a user's mistake raises, and the checks that many entry points share."""

from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class ScoutError(ValueError):
    """Bad input. The message names the cause and the place; the command line prints it without a traceback."""


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ScoutError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def positive(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise ScoutError(f"{name} must be a number above 0, not {value!r}")
    return float(value)


def fraction(name: str, value: object, *, one_allowed: bool = False) -> float:
    if not isinstance(value, Real) or not (0 < float(value) < 1 or (one_allowed and value == 1)):
        raise ScoutError(f"{name} must be above 0 and {'at most' if one_allowed else 'below'} 1, not {value!r}")
    return float(value)


def require_memory(n_bytes: float, job: str, advice: str) -> None:
    """Refuse a job that needs more than 80% of the machine's memory, before it starts."""
    if n_bytes < 2**28:
        return
    import psutil

    total = psutil.virtual_memory().total
    if n_bytes > 0.8 * total:
        raise ScoutError(f"{job} would need {n_bytes / 1e9:,.0f} GB, and this machine has {total / 1e9:.0f}: {advice}")


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ScoutError(f"{module} is not installed: in a clone of scoutrl, run pip install '.[{extra}]'") from error
