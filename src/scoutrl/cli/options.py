"""Options that several commands share: reading a source, choosing tasks, and solving."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from scoutrl.cli import typed
from scoutrl.core.errors import ScoutError

if TYPE_CHECKING:
    from scoutrl.core.solution import Solution
    from scoutrl.core.tasks.base import Tasks

Switch = Annotated[bool, Parameter(negative=())]
Signed = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Several = Annotated[list[str] | None, Parameter(json_list=False)]
Labelled = Annotated[list[str] | None, Parameter(json_list=False, allow_leading_hyphen=True)]
_COLUMNS = ("state", "action", "next_state", "episode", "step", "time", "terminated", "truncated", "probability")


@Parameter(name="*", group=Group("Reading logs and model files", sort_key=3))
@dataclass(frozen=True)
class Reading:
    """Columns with usual names need no option, and "none" says that there is no such column.

    Args:
        state: The state's column, or several: a,b.
        action: The action's column.
        rewards: A column per objective, with the range that bounds need: click=0:1,dwell=0:600.
        next_state: The next state's column; by default the following row gives it.
        episode: The episode's column, or several.
        step: A column of consecutive steps.
        time: A column that only orders an episode's rows.
        terminated: A column that is true where nothing follows.
        truncated: A column that is true where an episode was cut off.
        probability: A model's column of transition probabilities.
        horizon: The number of actions in an episode; by default the longest episode.
        start: A state, probabilities such as a=0.3,b=0.7, or uniform; by default the episodes' first states.
        ends: How to read an end that the file leaves open. With limit, only the longest episodes were cut off.
        terminal: States that end an episode on arrival.
        bins: Cut a column into equally full bins, as in age=5, or at given values, as in age=18:40:65 or age=18:.
        leading: A row's action and rewards lead into its state.
        fill_rewards: What an empty reward cell stands for.
        exact_labels: Accept labels that differ only in case, and fractions that hardly ever repeat.
        available: The actions to pick from, or all; by default those logged in each state.
        n_states: A bound on the number of states that exist.
        ordered: Episodes first appear in the order of collection.
        axes: The order of an .npz file's axes, such as action,state,next.
        kind: What the file is; by default a model if it has probabilities and no episodes.
    """

    state: Several = None
    action: Several = None
    rewards: Several = None
    next_state: Several = None
    episode: Several = None
    step: str | None = None
    time: str | None = None
    terminated: str | None = None
    truncated: str | None = None
    probability: str | None = None
    horizon: int | None = None
    start: Signed = None
    ends: Literal["terminated", "truncated", "limit", "unknown"] | None = None
    terminal: Labelled = None
    bins: Several = None
    leading: Switch = False
    fill_rewards: float | None = None
    exact_labels: Switch = False
    available: Labelled = None
    n_states: int | None = None
    ordered: Switch = False
    axes: str | None = None
    kind: Literal["logs", "model"] | None = None

    def open(self, path: Path) -> tuple[Any, list[str]]:
        """A `Dataset`, `MDP` or stored `Solution`, and how a model's file was read."""
        from scoutrl.io.sources import open_source

        given = {name: value for name, value in asdict(self).items() if value is not None and value is not False}
        given = {name: typed.items(value) if isinstance(value, list) else value for name, value in given.items()}
        given |= {name: False for name in (*_COLUMNS, "rewards") if given.get(name) in ("none", ["none"])}
        if any("=" in item for item in given.get("rewards") or ()):
            spans = [item.rpartition("=") if "=" in item else (item, "", "") for item in given["rewards"]]
            given["rewards"] = {name: typed.numbers("--rewards", span, 2) if span else None for name, _, span in spans}
        if self.bins:
            cuts = typed.pairs("--bins", self.bins).items()
            given["bins"] = {n: int(c) if c.isdecimal() else typed.numbers("--bins", c.rstrip(":")) for n, c in cuts}
        if self.start and "=" in self.start:
            given["start"] = {
                s: typed.numbers("--start", p, 1)[0] for s, p in typed.pairs("--start", [self.start]).items()
            }
        if self.available:
            given["available"] = "all" if self.available == ["all"] else list(map(typed.label, given["available"]))
        return open_source(path, **given)


@Parameter(name="*", group=Group("Tasks", sort_key=1))
@dataclass(frozen=True)
class TaskOptions:
    """Without these, the tasks are the recorded rewards, or the model's own.

    Args:
        reach: A task for each of these states, the chance of reaching it: 7,56,63 or (0,1),(2,3) or all.
        tasks: A table of rewards with a column per task, or package.module:name of a reward function, a dict of
            them, or Tasks.
        default_reward: The reward of whatever that table has no row for.
        blend: One task, the weighted sum of the others: click=1,dwell=0.01.
        reward_range: LOW:HIGH of one step's reward, which bounds need.
        to_go: LOW:HIGH of the reward still to come from any step. It tightens the bounds.
    """

    reach: Labelled = None
    tasks: str | None = None
    default_reward: float | None = None
    blend: Several = None
    reward_range: Signed = None
    to_go: Signed = None

    def build(self, source: Any = None) -> "Tasks | None":
        """In the labels of `source`, a `Dataset` or `MDP`. Without one, None stands for the recorded rewards."""
        from scoutrl.api.solving import tasks_for

        if self.reach and self.tasks:
            raise ScoutError("pass --reach or --tasks, not both")
        tasks = self._reach(source) if self.reach else self._listed(self.tasks, source) if self.tasks else None
        if tasks is None and source is None:
            return None
        tasks = tasks or tasks_for(source, None)
        spans = {"reward_range": self.reward_range, "to_go": self.to_go}
        tasks = tasks.declare(**{n: typed.numbers(f"--{n.replace('_', '-')}", s, 2) for n, s in spans.items() if s})
        weights = {name: typed.numbers("--blend", w, 1)[0] for name, w in typed.pairs("--blend", self.blend).items()}
        return tasks.blend(weights) if weights else tasks

    def _reach(self, source: Any) -> "Tasks":
        from scoutrl.core.tasks.base import Tasks
        from scoutrl.io.tables.matching import matched, positions

        targets = typed.items(self.reach)
        if source is None:
            return Tasks.reach(map(typed.label, targets))
        found = positions(targets, source.states)
        if targets == ["all"] and found[0] < 0:
            return Tasks.reach(source.states)
        if source.space.complete or "logs" in source.origin:
            return Tasks.reach(matched(targets, source.states))
        return Tasks.reach(source.states[i] if i >= 0 else typed.label(t) for t, i in zip(targets, found, strict=True))

    def _listed(self, reference: str, source: Any) -> "Tasks":
        from inspect import signature

        from scoutrl.core.tasks.base import Tasks

        if ":" not in reference[2:] or Path(reference).exists():
            from scoutrl.io.tasks import read_tasks

            return read_tasks(reference, source, default=self.default_reward)
        from scoutrl.io.importing import import_object

        found = import_object(reference)
        if callable(found) and not signature(found).parameters:
            found = found()
        if isinstance(found, Tasks):
            return found
        return Tasks.from_function(found) if callable(found) or isinstance(found, Mapping) else Tasks.from_array(found)


@Parameter(name="*", group=Group("Solving", sort_key=2))
@dataclass(frozen=True)
class Solving:
    """How to plan and certify.

    Args:
        planner: cautious, plugin, ucbzero or npg.
        delta: The chance that any bound is false.
        discount: The weight of a reward one step later.
        certify: Give bounds and an estimate of each gap.
        per_step: Whether the dynamics depend on the step; by default the data says.
        markov: Assert that the state is Markov, in place of the check.
    """

    planner: str = "cautious"
    delta: float = 0.05
    discount: float = 1.0
    certify: bool = True
    per_step: bool | None = None
    markov: Switch = False

    def solve(self, source: Any, tasks: "Tasks | None") -> "Solution":
        from scoutrl.api.solving import solve

        return solve(source, tasks, **asdict(self))


def solution_of(path: Path, reading: Reading, tasks: TaskOptions, solving: Solving) -> "Solution":
    """Read `path` and solve it, unless it holds a solution already. Its advice names the command line's options."""
    from scoutrl.core.solution import Solution

    source, notes = reading.open(path)
    if not isinstance(source, Solution):
        source = solving.solve(source, tasks.build(source))
    elif (tasks, solving) != (TaskOptions(), Solving()):
        raise ScoutError(f"{path} holds a solution: to solve again, pass the data that it came from")
    source.notes, source.withheld = (
        tuple(map(for_shell, texts)) for texts in ((*notes, *source.notes), source.withheld)
    )
    return source


def for_shell(text: str) -> str:
    names = [field.name for options in (Reading, TaskOptions, Solving) for field in fields(options)]
    return typed.with_flags(text.replace(" default=", " default_reward="), names)


@contextmanager
def shell_advice() -> Iterator[None]:
    """Errors raised inside name the command line's options."""
    try:
        yield
    except ScoutError as error:
        raise ScoutError(for_shell(str(error))) from error


def check_outputs(outputs: list[Path | None], inputs: list[Any]) -> None:
    """Refuse, before the work starts, to write over an input, into no folder, or twice to one file."""
    targets = [path.expanduser().resolve() for path in outputs if path is not None]
    sources = {
        Path(str(path).rpartition(":")[0] if ".py:" in str(path) else path).expanduser().resolve()
        for path in inputs
        if path
    }
    for target in targets:
        if target in sources or targets.count(target) > 1:
            raise ScoutError(f"{target} is named twice, and writing it would lose its contents: choose another name")
        if not target.parent.is_dir():
            raise ScoutError(f"there is no folder {target.parent}")
