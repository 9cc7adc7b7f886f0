"""Policies as CSV, in the user's labels."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scoutrl.core.arrays import Array
from scoutrl.core.errors import ScoutError
from scoutrl.core.mixture import Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Solution
from scoutrl.io.atomic import AnyPath, replacing
from scoutrl.io.store import protect_dataset


def export_policies(solution: Solution, path: AnyPath) -> None:
    write_policies(dict(zip(solution.names, solution.policies, strict=True)), path)


def write_policies(named: Mapping[str, Policy | Mixture], path: AnyPath) -> None:
    """One row per task, step and state: the `action`, and whether it is a `fallback` that rests on no data.

    Stochastic policies add `probability`, with a row per possible action. Mixtures add `first_member` and
    `last_member`: the members, counted from 0, for which the row holds.
    """
    protect_dataset(path)
    if (ending := Path(path).suffix.lower()) in (".xlsx", ".parquet", ".json"):
        raise ScoutError(f"{path} would hold CSV, not {ending}: end it in .csv")
    policies = list(named.values())
    space = policies[0].space
    tasks, states, actions = (_cells(labels) for labels in (named, space.states, space.actions))
    extra = ["probability"] * any(isinstance(policy, Policy) and policy.stochastic for policy in policies)
    extra += ["first_member", "last_member"] * any(isinstance(policy, Mixture) for policy in policies)
    with replacing(path) as file:
        for i, policy in enumerate(policies):
            rows = _mixture_rows(policy) if isinstance(policy, Mixture) else _policy_rows(policy)
            step, state = np.divmod(rows["cell"], policy.n_states)
            frame = pl.DataFrame(
                {"step": step, "state": states.gather(state), "action": actions.gather(rows["action"])}
            )
            frame.select(
                pl.lit(tasks[i]).alias("task"),
                pl.all(),
                *(pl.lit(rows.get(name, 1.0 if name == "probability" else 0)).alias(name) for name in extra),
                fallback=pl.lit(False if policy.seen is None else ~policy.seen[step % len(policy.seen), state]),
            ).write_csv(file, include_header=i == 0)


def spreadsheet_text(label: Any) -> str:
    """A spreadsheet reads a cell that opens with =, +, - or @ as a formula, and as text after an apostrophe."""
    is_formula = isinstance(label, str) and label.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * is_formula + str(label)


def _cells(labels: Iterable[Any]) -> pl.Series:
    return pl.Series([spreadsheet_text(label) for label in labels], dtype=pl.String)


def _policy_rows(policy: Policy) -> dict[str, Array]:
    if not policy.stochastic:
        return {"cell": np.arange(policy.table.size), "action": policy.table.ravel()}
    chances = policy.table.reshape(-1, policy.n_actions)
    cell, action = np.nonzero(chances)
    return {"cell": cell, "action": action, "probability": chances[cell, action]}


def _mixture_rows(mixture: Mixture) -> dict[str, Array]:
    cells = np.arange(mixture.first.size)
    opening = (np.zeros_like(cells), cells, mixture.first.ravel())
    member, cell, action = (np.concatenate(parts) for parts in zip(opening, mixture.changes, strict=True))
    order = np.argsort(cell, kind="stable")
    member, cell, action = member[order], cell[order], action[order]
    last = np.where(np.diff(cell, append=-1) == 0, np.roll(member, -1), mixture.size) - 1
    rows = {"cell": cell, "action": action, "first_member": member, "last_member": last}
    return {name: column[member <= last] for name, column in rows.items()}
