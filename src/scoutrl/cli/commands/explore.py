"""`scoutrl explore`."""

import sys
from contextlib import closing, nullcontext, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from scoutrl.cli.exploring import Method, from_a_shell, keywords, print_run
from scoutrl.cli.options import Labelled, Reading, Several, Signed, Switch, TaskOptions
from scoutrl.core.errors import ScoutError

if TYPE_CHECKING:
    from scoutrl.core.tasks.base import Tasks


@Parameter(name="*", group=Group("Source", sort_key=0.2))
@dataclass(frozen=True)
class Making:
    """How to make the source.

    Args:
        horizon: The number of actions in an episode; by default the environment's time limit.
        env_args: Arguments of the environment or built-in model: map_name=8x8,is_slippery=false.
        state: package.module:name of a function that gives the state from (observation) or (observation, env).
        n_states: A bound on the number of states, where the observation space does not list them.
        start: A model file's start: a state, probabilities such as a=0.3,b=0.7, or uniform.
        terminal: A model file's states that end an episode on arrival.
        axes: The order of an .npz file's axes, such as action,state,next.
    """

    horizon: int | None = None
    env_args: Annotated[Several, Parameter(alias="--env-arg")] = None
    state: str | None = None
    n_states: int | None = None
    start: Signed = None
    terminal: Labelled = None
    axes: str | None = None

    def arguments(self, text: str) -> dict[str, Any]:
        from scoutrl.api.runs.sources import named_source
        from scoutrl.core.mdp import MDP
        from scoutrl.io.importing import import_object

        path = Path(text).expanduser()
        if path.suffix == ".py":
            raise ScoutError(f"name the function in it that makes the environment, as in {text}:make_env")
        if ":" not in path.name and path.suffix[1:].isalpha():
            reading = Reading(horizon=self.horizon, start=self.start, terminal=self.terminal, axes=self.axes)
            if not isinstance(source := reading.open(path)[0], MDP):
                raise ScoutError(f"{text} is no model: solve it, or build on it with --start-from")
        elif self.start or self.terminal or self.axes:
            raise ScoutError("--start, --terminal and --axes are for a model's file")
        else:
            source = named_source(text)
        state = None if self.state is None else import_object(self.state)
        env_args = keywords("--env-args", self.env_args)
        return {
            "source": source,
            "horizon": self.horizon,
            "state": state,
            "n_states": self.n_states,
            "env_args": env_args,
        }


def explore(
    source: str,
    /,
    *,
    out: Path,
    episodes: int | None = None,
    epsilon: float | None = None,
    max_time: float | None = None,
    delta: float = 0.05,
    recorded: Switch = False,
    resume: Switch = False,
    workers: int = 1,
    scheduler: str | None = None,
    json: Switch = False,
    making: Making | None = None,
    method: Method | None = None,
    tasks: TaskOptions | None = None,
) -> int:
    """Collect episodes without rewards to steer them, and save them as they come.

    Args:
        source: A Gymnasium id, package.module:make_env, file.py:make_env, a model's file or a built-in model.
        out: The run's file.
        episodes: Stop after this many episodes.
        epsilon: Stop once the gap bound is this small: for the tasks given, or else for every reward in [0, 1].
        max_time: Stop after this many seconds.
        delta: The chance that the gap bound is false.
        recorded: Take the source's own rewards as the tasks.
        resume: Continue the run in --out, if there is one.
        workers: Play a slow simulator's episodes in this many processes.
        scheduler: Play them on the Dask cluster at this address.
        json: Print JSON.
    """
    from scoutrl.api import exploring

    with from_a_shell(), redirect_stdout(sys.stderr if json else sys.stdout):
        made = (making or Making()).arguments(source)
        data = exploring.explore(
            **made,
            **(method or Method()).arguments(),
            tasks=_tasks(tasks or TaskOptions(), made) if recorded or tasks not in (None, TaskOptions()) else None,
            episodes=episodes,
            epsilon=epsilon,
            max_time=max_time,
            delta=delta,
            workers=workers,
            scheduler=scheduler,
            out=out,
            resume=resume,
        )
    is_interrupted = data.origin["stopped"] == "interrupted"
    print_run(data, out, json, "Continue it with --resume." if is_interrupted else f"Next: scoutrl solve {out}")
    return 130 if is_interrupted else 0


def _tasks(options: TaskOptions, made: dict[str, Any]) -> "Tasks | None":
    """In the source's labels, where it lists them in advance."""
    from scoutrl.api.runs.sources import make_source
    from scoutrl.core.mdp import MDP

    if isinstance(source := make_source(made["source"], made["env_args"], made["horizon"]), MDP):
        return options.build(source)
    from scoutrl.envs.gym.player import GymPlayer

    with nullcontext() if source is made["source"] else closing(source):
        blank = GymPlayer(source, 0, made["horizon"], made["state"], made["n_states"]).blank
    if blank.space.complete or not (options.reach or options.tasks):
        return options.build(blank)
    if options.reach == ["all"]:
        raise ScoutError("this source does not list its states in advance: name those to reach")
    return options.build()
