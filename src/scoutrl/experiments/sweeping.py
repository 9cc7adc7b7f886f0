"""`sweep`: environments x methods x seeds, measured at each budget."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

from scoutrl.api.runs.sources import describe
from scoutrl.api.solving import DEFAULT_PLANNER
from scoutrl.core.errors import ScoutError, fraction, whole_number
from scoutrl.experiments.cells import Cell, run_cells
from scoutrl.experiments.comparison import Sweep
from scoutrl.experiments.entries import environment_from, method_from_entry, named, whole_numbers
from scoutrl.experiments.fingerprint import versions
from scoutrl.experiments.measuring import measure
from scoutrl.io.atomic import AnyPath, replacing

DEFAULT_STORE = ".scoutrl_cache"


def sweep(
    envs: Any,
    methods: Any,
    *,
    episodes: Any,
    seeds: Any,
    workers: int = 1,
    tasks: Any = None,
    planners: Any = DEFAULT_PLANNER,
    certify: bool = True,
    delta: float = 0.05,
    horizon: int | None = None,
    scheduler: Any = None,
    store: AnyPath | None = DEFAULT_STORE,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """Compare explorers by the gap of the worst task, at each budget.

    Args:
        envs: names mapped to sources, as for `explore`. A dict in a source's place holds `source`, and any of
            `horizon`, `env_args`, `state`, `n_states`, `reward_range`, `to_go`, `per_step`, `markov`, `tasks`,
            `episodes` and `model`, the true `MDP` of an environment that publishes none.
        methods: a list of explorers or their names, or a dict from names to them. A dict in an explorer's place
            holds `explorer`, and its own `planners`, or `sees_tasks=True` to pass the tasks to `explore`.
        episodes: the budgets, or a dict from each environment's name to its own.
        seeds: how many, or a list.
        workers, scheduler: a number of local processes, or a Dask scheduler's address or client.
        tasks: "reach", "known", "sampled", "rewards", `Tasks` or a function of the true model; or a list or dict.
        planners: one, a list or a dict. All task sets and planners share each run's data.
        certify: whether to compute `gap_bound` and `gap_estimate`, which cost more than the rest.
        horizon: for the environments that are given none of their own. An `MDP` keeps its own.
        store: the folder for finished cells, which are not computed again; None stores nothing.
        progress: called with the number of finished cells and of all, in place of the bar on a terminal.
    """
    seeds = whole_numbers("seeds", range(whole_number("seeds", seeds)) if isinstance(seeds, Integral) else seeds, 0)
    if not isinstance(certify, bool):
        raise ScoutError(f"certify must be True or False, not {certify!r}")
    common: dict[str, Any] = {"certify": certify, "delta": fraction("delta", delta)}
    contenders = {}
    for name, given in named(methods, "methods").items():
        with _naming(f"method {name!r}"):
            contenders[name] = method_from_entry(given, planners)
    cells = []
    for env_name, given in named(envs, "envs").items():
        with _naming(f"environment {env_name!r}"):
            budgets = episodes.get(env_name, ()) if isinstance(episodes, Mapping) else episodes
            budgets = whole_numbers("episodes", given.get("episodes", budgets) if type(given) is dict else budgets, 1)
            env, about = environment_from(given, tasks, horizon)
        for name, method in contenders.items():
            for seed in seeds:
                settings = {"env": env, "method": method, "seed": seed, "episodes": budgets, **common}
                cells.append(
                    (Cell(measure, settings, {"env": env_name, "method": name, "seed": seed}, "episodes"), about)
                )
    if store == DEFAULT_STORE:
        with _naming("the store, which store= moves"), replacing(Path(DEFAULT_STORE, ".gitignore")) as file:
            file.write(b"*\n")
    results = run_cells(
        [cell for cell, _ in cells], store=store, workers=workers, scheduler=scheduler, progress=progress
    )
    if failures := results.failures:
        logging.getLogger("scoutrl").warning(
            f"scoutrl: {len(failures)} of {len(cells)} cells failed, first {failures[0]}"
        )

    common["versions"] = ", ".join(f"{name} {version}" for name, version in versions().items())
    rows = []
    for (cell, about), measured in zip(cells, results.rows, strict=True):
        method = cell.settings["method"]
        fixed = cell.heading | about | common | {"explorer": describe(method.explorer), "sees_tasks": method.sees_tasks}
        settings = {name: describe(planner) for name, planner in method.planners.items()}
        rows += [fixed | row | {"planner_settings": settings[row["planner"]]} for row in measured]
    return Sweep.from_rows(rows, failures, results.reused)


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except ScoutError as error:
        raise ScoutError(f"{place}: {error}") from error
