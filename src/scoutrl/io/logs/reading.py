"""`read_logs`: a data set from a table of logged steps."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np

from scoutrl.core.dataset import FRAME_COLUMNS, Dataset
from scoutrl.core.episodes import MISSING, Episodes
from scoutrl.core.errors import ScoutError, require_memory, whole_number
from scoutrl.core.labels import Labels
from scoutrl.core.space import Space
from scoutrl.io.logs.actions import Available, choices
from scoutrl.io.logs.ends import answer_to, close_episodes, close_transitions
from scoutrl.io.logs.minari import is_minari, minari_table
from scoutrl.io.logs.steps import arrange, check_steps, read_steps, reward_ranges
from scoutrl.io.store import stored_kind
from scoutrl.io.tables.matching import among, start_among
from scoutrl.io.tables.roles import Roles, describe, read_with_roles
from scoutrl.io.tables.table import Table

Columns = str | Sequence[str] | Literal[False] | None


def read_logs(
    source: Any,
    *,
    state: Columns = None,
    action: Columns = None,
    rewards: Columns | Mapping[str, tuple[float, float] | None] = None,
    next_state: Columns = None,
    episode: Columns = None,
    step: Columns = None,
    time: Columns = None,
    terminated: Columns = None,
    truncated: Columns = None,
    horizon: int | None = None,
    start: Any = None,
    ends: str | None = None,
    terminal: Iterable[Any] = (),
    bins: Mapping[str, int | Sequence[float]] | None = None,
    leading: bool = False,
    fill_rewards: float | None = None,
    exact_labels: bool = False,
    available: Available = None,
    n_states: int | None = None,
    ordered: bool = False,
    markov: bool = False,
) -> Dataset:
    """Logged steps from CSV, Parquet, JSON Lines, a pandas or Polars frame, or a Minari data set.

    `state` to `truncated` name columns. None looks for a usual name, and False says that there is no such column.
    The result's `notes` say how the table was read.

    Args:
        state, action, next_state, episode: a column, or several that make a tuple.
        rewards: a column per objective, or {column: (low, high)}. Bounds need the range.
        step: consecutive whole numbers. `time` gives the order alone.
        horizon: by default the longest episode.
        start: a state, a dict of probabilities or "uniform"; by default the episodes' first states.
        ends: how to read an end that the table leaves open: "terminated", "truncated", "limit" or "unknown".
        terminal: states that end an episode on arrival.
        bins: for a column of numbers, the cuts or a number of equally full bins.
        leading: a row's action and rewards lead into its state, not out of it.
        fill_rewards: what an empty reward cell stands for.
        exact_labels: accept labels that differ only in case, and fractions that hardly ever repeat.
        available: the actions to pick from: "all", a list, or a dict or function of the state. By default those
            that were logged in the state.
        n_states: a bound on the number of states that exist, if you know one. It tightens the bounds.
        ordered: episodes first appear in the order in which they were collected.
        markov: assert that the state is Markov, in place of the check.
    """
    answer = answer_to(ends)
    given = {"state": state, "action": action, "rewards": list(rewards) if isinstance(rewards, Mapping) else rewards}
    given |= {"next_state": next_state, "episode": episode, "step": step, "time": time}
    table, roles = _open(source, given | {"terminated": terminated, "truncated": truncated})
    steps, states, actions = read_steps(table, roles, bins or {}, exact_labels)
    steps, offsets = arrange(table, roles, steps, ordered=ordered, leading=leading, separate=episode is False)
    ranges, is_terminal = reward_ranges(table, roles, rewards), among(terminal, states)
    check_steps(table, roles, steps, offsets, ranges, is_terminal, fill_rewards)

    if offsets is None and (horizon is None or start is None):
        raise ScoutError(f"{table.title} has no episodes: pass horizon= and start=, or name them with episode=")
    record = steps.record(np.arange(table.height + 1) if offsets is None else offsets)
    if horizon is None:
        horizon = int(np.diff(record.offsets).max())
        table.notes.append(f"The horizon is {horizon:,}, the longest episode.")
    horizon = whole_number("horizon", horizon)
    job = f"{len(states):,} states, {len(actions):,} actions and {horizon:,} steps"
    require_memory(len(states) * (64.0 * len(actions) + 33.0 * horizon), job, "use fewer states or a shorter horizon")
    if start is None:
        table.notes.append(_first_states(record, states))

    unnamed = np.flatnonzero(record.next_state == MISSING)
    if offsets is None:
        ending = close_transitions(record, steps.flags, is_terminal, answer, states)
    else:
        ending = close_episodes(record, steps.flags, is_terminal, answer, horizon)
    actions, mask = choices(table, roles, steps, states, actions, available)
    declared = None if n_states is None else whole_number("n_states", n_states, len(states))
    assumptions = ["Nothing unrecorded chose the logged actions, and no step or episode was left out for its outcome."]
    if available is None:
        assumptions.append("Policies pick from, and are compared over, the actions logged in each state.")
    return Dataset(
        Space(states, actions, mask, horizon, declared),
        record,
        {f"{name} reward" if name in FRAME_COLUMNS else name: span for name, span in ranges.items()},
        start=None
        if start is None
        else start_among(start, states, np.bincount(record.state, minlength=len(states)) > 0),
        markov=markov,
        ordered=ordered,
        has_episodes=offsets is not None,
        missing_at_random=ending.at_random,
        unnamed_endings=bool((record.next_state[unnamed] != MISSING).any()),
        assumptions=(*assumptions, *table.assumptions, *ending.assumptions),
        objections=ending.objections,
        notes=(describe(table, roles), *table.notes, *ending.notes),
        origin={"logs": table.title, "columns": {role: roles[role] for role in ("state", "action")}},
    )


def _open(source: Any, given: dict[str, Any]) -> tuple[Table, Roles]:
    if isinstance(source, str | PathLike) and (kind := stored_kind(source)):
        raise ScoutError(f"{source} holds a {kind} that scoutrl saved: open it with load")
    if is_minari(source):
        source, state = minari_table(source)
        given = given | {"state": given["state"] or state}
    implied = {"user": given["episode"], "done": given["terminated"]}  # looked for unless the other is named
    given = given | {role: None if other is None else False for role, other in implied.items()}
    return read_with_roles(source, given, required=("action", "state"))


def _first_states(record: Episodes, states: Labels) -> str:
    counts = np.bincount(record.state[record.offsets[:-1]])
    common = [
        f"{states[s]!r} ({counts[s] / record.size:.0%})" for s in np.argsort(-counts, kind="stable")[:3] if counts[s]
    ]
    others = np.count_nonzero(counts) - len(common)
    return f"Episodes start as they do in the logs: in {', '.join(common)}{f' and {others:,} more' if others else ''}."
