"""The `scoutrl` command."""

import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from scoutrl import __version__
from scoutrl.cli import commands
from scoutrl.core.errors import ScoutError


def build_app() -> App:
    app = App(
        name="scoutrl",
        help="Explore once. Solve any task later. Know how good each answer is.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=()),
        suppress_keyboard_interrupt=False,
        result_action="return_int_as_exit_code_else_zero",
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 1 for bad input, 2 for bad usage and 130 when interrupted, each with a one-line cause."""
    try:
        return int(build_app()(arguments, exit_on_error=False, print_error=False))
    except CycloptsError as error:
        return _fail(error, 2)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ScoutError, OSError) as error:
        return _fail(error, 1)
    except MemoryError:
        return _fail("this job does not fit in memory", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)


def _fail(cause: object, status: int) -> int:
    print("scoutrl:", " ".join(str(cause).split()), file=sys.stderr)
    return status
