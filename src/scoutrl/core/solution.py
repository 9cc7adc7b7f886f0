"""What `solve` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Floats
from scoutrl.core.dataset import Dataset
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Tasks, position_of

if TYPE_CHECKING:
    import polars as pl


class Bounds(NamedTuple):
    """One entry per task; NaN where there is no bound."""

    value_low: Floats
    value_high: Floats
    gap_bound: Floats
    gap_estimate: Floats

    @classmethod
    def none(cls, n_tasks: int) -> "Bounds":
        return cls(*np.full((4, n_tasks), np.nan))


@dataclass(eq=False, repr=False)
class Solution:
    """A policy for each task. With probability at least 1 - delta, for all tasks at once,

        value_low <= the policy's value <= the optimal value <= value_high,  and their gap <= gap_bound.

    `value` and `gap_estimate` are estimates.
    """

    names: list[str]
    policies: Sequence[Policy | Mixture]
    value: Floats
    bounds: Bounds
    delta: float
    discount: float
    planner: str
    assumptions: tuple[str, ...] = ()  # what the bounds rest on
    withheld: tuple[str, ...] = ()  # why bounds are null, and what to pass
    notes: tuple[str, ...] = ()
    per_step: bool = False
    tasks: Tasks | None = None  # these three are not saved
    source: Dataset | Model | None = None
    certifier: Any = None  # the confidence sets behind the bounds, for later questions

    @cached_property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame({"task": self.names, "value": self.value, **self.bounds._asdict()}, nan_to_null=True)

    def policy(self, task: int | str = 0) -> Any:
        """A task's `Policy` or `Mixture`. An integer is a position, and a string a name."""
        return self.policies[position_of(task, self.names)]

    def save(self, path: str | PathLike[str]) -> None:
        from scoutrl.io.store import save_solution

        save_solution(self, path)

    def export(self, path: str | PathLike[str]) -> None:
        """Write the policies as CSV, in the user's labels."""
        from scoutrl.io.export import export_policies

        export_policies(self, path)

    def report(self, path: str | PathLike[str], policies: Any = None) -> None:
        """Write one self-contained HTML page. `policies` are your own to set beside these, as for `compare`."""
        from scoutrl.report.page import write_report

        write_report(self, path, policies=policies)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        from scoutrl.report.text import solution_text

        return solution_text(self)

    def _repr_html_(self) -> str:
        from scoutrl.report.notebook import solution_html

        return solution_html(self)
