"""`scoutrl live`."""

from pathlib import Path
from typing import Any

from scoutrl.cli import typed
from scoutrl.cli.exploring import Method, from_a_shell, print_run
from scoutrl.cli.options import Labelled, Reading, Switch, check_outputs
from scoutrl.core.errors import ScoutError


def live(
    run: Path,
    /,
    *,
    actions: Labelled,
    export: Path,
    add: Path | None = None,
    episodes: int | None = None,
    json: Switch = False,
    method: Method | None = None,
    reading: Reading | None = None,
) -> None:
    """Explore a system that cannot be called: hand back its episodes, and get the next policy to deploy.

    Args:
        run: The run's file, which the first call creates.
        actions: All the actions: wait,email,call.
        export: Write the next policy here as CSV. In a state that it lacks, draw an action at random.
        add: Logs of the episodes since the last call.
        episodes: The budget, for a method that needs one in advance.
        json: Print JSON.
    """
    from scoutrl.api.runs.earlier import as_dataset
    from scoutrl.api.runs.live import Live

    reading = reading or Reading()
    check_outputs([run, export], [add])
    if reading.horizon is None or reading.available:
        raise ScoutError("give --horizon, and list the actions with --actions alone")
    with from_a_shell():
        spans = typed.pairs("--rewards", reading.rewards)
        ranges: Any = {name: tuple(typed.numbers("--rewards", span, 2)) for name, span in spans.items()}
        system = Live(
            map(typed.label, typed.items(actions)),
            reading.horizon,
            rewards=ranges,
            episodes=episodes,
            n_states=reading.n_states,
            out=run,
            **(method or Method()).arguments(),
        )
        if add is not None:
            system.add(as_dataset(reading.open(add)[0]))
        if (policy := system.propose()) is None:
            print_run(system.data, run, json, "The method has stopped by its own rule.", deploy_for=0)
            return
        policy.export(export)
    advice = f"Deploy {export} for {policy.episodes:,} or more episodes, and hand them back with --add."
    print_run(system.data, run, json, advice, deploy_for=policy.episodes)
