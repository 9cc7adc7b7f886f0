"""`scoutrl solve`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

from scoutrl.cli import typed
from scoutrl.cli.options import Reading, Several, Solving, Switch, TaskOptions, check_outputs, shell_advice, solution_of
from scoutrl.core.errors import ScoutError

if TYPE_CHECKING:
    from scoutrl.core.solution import Solution

_MOST_COMPARED = 8  # tasks: every policy is valued on each


@Parameter(name="*", group=Group("Answers", sort_key=2.5))
@dataclass(frozen=True)
class Answers:
    """What to work out beside the policies.

    Args:
        compare: Value each policy, and the logged one, on the first eight tasks; by default for logs.
        policy: A table of your own policy to compare. Repeat it for several.
        tradeoff: Two tasks, for the curve between them: click,dwell.
        advise: Say what widens the bounds and how many episodes would narrow them; by default for logs, where a
            bound is above a tenth of its value.
        epsilon: The bound that the advice aims for; by default half of each.
    """

    compare: bool | None = None
    policy: list[Path] | None = None
    tradeoff: Several = None
    advise: bool | None = None
    epsilon: float | None = None

    def rows(self, solution: "Solution", unasked: bool) -> dict[str, Any]:
        """`unasked` adds what logs get by default."""
        found = {}
        is_wide = (solution.bounds.gap_bound > 0.1 * abs(solution.value)).any()
        if self.policy or self.compare or (self.compare is None and unasked):
            from scoutrl.api.answers.comparing import compare

            found["comparison"] = compare(solution, self.policy, tasks=solution.names[:_MOST_COMPARED])
        if self.tradeoff:
            from scoutrl.api.answers.trading import tradeoff

            if len(names := typed.items(self.tradeoff)) != 2:
                raise ScoutError(f"--tradeoff takes the names of two tasks, not {names}")
            found["tradeoff"] = tradeoff(solution, *names).drop("policy")
        if self.epsilon is not None or self.advise or (self.advise is None and unasked and is_wide):
            from scoutrl.api.answers.advising import advise

            found["advice"] = advise(solution, epsilon=self.epsilon, pairs=3)
        return {name: frame.to_dicts() for name, frame in found.items()}


def solve(
    path: Path,
    /,
    *,
    json: Switch = False,
    out: Path | None = None,
    export: Path | None = None,
    report: Path | None = None,
    tasks: TaskOptions | None = None,
    solving: Solving | None = None,
    answers: Answers | None = None,
    reading: Reading | None = None,
) -> None:
    """Find a policy for each task, with bounds on its distance from the best.

    Args:
        path: A stored run, logs (CSV, Parquet, JSON Lines, Minari) or a model (a table of transitions, .npz).
        json: Print JSON.
        out: Save the solution here.
        export: Write the policies here as CSV.
        report: Write an HTML report here.
    """
    from scoutrl.cli.printing import print_solution

    tasks, solving, answers = tasks or TaskOptions(), solving or Solving(), answers or Answers()
    check_outputs([out, export, report], [path, tasks.tasks, *(answers.policy or ())])
    with shell_advice():
        solution = solution_of(path, reading or Reading(), tasks, solving)
        for target, write in ((out, solution.save), (export, solution.export), (report, solution.report)):
            if target is not None:
                write(target)
        is_logs = "logs" in getattr(solution.source, "origin", {})
        print_solution(solution, answers.rows(solution, is_logs and solving.certify), json)
