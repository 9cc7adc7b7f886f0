"""What the commands that explore share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from scoutrl.cli import typed
from scoutrl.cli.options import Reading, Several, for_shell
from scoutrl.core.errors import ScoutError

if TYPE_CHECKING:
    from scoutrl.core.dataset import Dataset

_OPTIONS = ("episodes", "epsilon", "max_time", "resume", "start_from", "workers")
_WORDS = {"true": True, "false": False, "none": None, "null": None}


@Parameter(name="*", group=Group("Method", sort_key=0.5))
@dataclass(frozen=True)
class Method:
    """How to explore.

    Args:
        method: An explorer's name, or package.module:name of your own.
        method_args: Its settings: c=0.1,p=0.01.
        seed: The same seed gives the same data; by default a new one, or that of the run being continued.
        start_from: An earlier run, or logs with usual column names, to build on.
    """

    method: str = "scout"
    method_args: Annotated[Several, Parameter(alias="--method-arg")] = None
    seed: int | None = None
    start_from: Path | None = None

    def arguments(self) -> dict[str, Any]:
        from scoutrl.api.naming import method_from
        from scoutrl.exploration import explorers
        from scoutrl.exploration.explorer import Explorer
        from scoutrl.io.importing import import_object

        method: Any = import_object(self.method) if ":" in self.method else self.method
        if self.method_args or callable(method):
            make = method if callable(method) else type(method_from(method, explorers, Explorer))
            try:
                method = make(**keywords("--method-args", self.method_args))
            except TypeError as error:
                raise ScoutError(f"cannot make {self.method}: {error}") from error
        earlier = None if self.start_from is None else Reading().open(self.start_from)[0]
        return {"method": method, "seed": self.seed, "start_from": earlier}


def keywords(option: str, values: list[str] | None) -> dict[str, Any]:
    """From size=8,map_name=8x8,is_slippery=false."""
    return {name: _WORDS.get(text.lower(), typed.label(text)) for name, text in typed.pairs(option, values).items()}


def print_run(data: "Dataset", out: Path, as_json: bool, advice: str, **more: Any) -> None:
    from scoutrl.cli.printing import print_json
    from scoutrl.report.text import paragraph, printable

    sizes = {"episodes": data.episodes, "steps": data.transitions, "states": data.n_states, "actions": data.n_actions}
    notes = [for_shell(note) for note in (*data.objections, *data.notes)]
    if as_json:
        print_json({"out": out, **data.origin, **sizes, "rewards": data.reward_ranges, "notes": notes, **more})
        return
    counts = ", ".join(f"{count:,} {name}" for name, count in sizes.items())
    print(printable(f"{out}: {counts}, horizon {data.horizon:,}, seed {data.origin['seed']}"))
    print(*filter(None, [paragraph("Notes:", notes), printable(advice)]), sep="\n")


@contextmanager
def from_a_shell() -> Iterator[None]:
    """Errors name the command's options, and a job scheduler's SIGTERM saves the run as Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except ScoutError as error:
        raise ScoutError(typed.with_flags(for_shell(str(error)), _OPTIONS)) from error
    finally:
        signal.signal(signal.SIGTERM, before)
