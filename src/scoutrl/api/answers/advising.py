"""`advise`: what makes a bound wide, and how much more data would narrow it.

The forecast multiplies every count by k, as if the episodes so far had been collected k times over, and finds the k
at which the bound of the policy that is best on those counts reaches its target, or that of an early policy does.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from scoutrl.api.answers.basis import Basis
from scoutrl.certification.shares import width_shares
from scoutrl.core.arrays import Floats
from scoutrl.core.columns import label_column
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.solution import Solution
from scoutrl.planning.early import are_early

_WIDEST = 3  # tasks, where none are named
_ROUNDING = 1e-9
_SCALES = (2, 4, 8, 16, 64, 256, 1024, 2**13, 2**16, 2**20)
_TASK_COLUMNS = {"task": pl.String, "gap_bound": pl.Float64, "epsilon": pl.Float64, "more_episodes": pl.Int64}


def advise(solution: Solution, tasks: Any = None, *, epsilon: float | None = None, pairs: int = 5) -> pl.DataFrame:
    """For each task, the state-action pairs that widen `gap_bound` most, and a forecast of the episodes still needed.

    Args:
        solution: from `solve`.
        tasks: names or positions; by default the three with the widest bounds.
        epsilon: the bound to reach, in the reward's units; by default half of each task's own.
        pairs: the most rows per task.

    Returns:
        `task`, `gap_bound`, `epsilon` and `more_episodes`, then each pair's `state`, `action`, `step` (if the data was
        counted per step), `visits` and `share` of the bound. `more_episodes` supposes that collection goes on as
        before, and counts rows for a table without episodes. It is null where a million times the data would not do,
        because an action that matters was never tried or outcomes are missing, and then the pairs are those to blame.
        A task with no bound, or a bound of 0, has no rows.
    """
    basis, pairs, bounds = Basis(solution), whole_number("pairs", pairs), solution.bounds.gap_bound
    if epsilon is not None and not (isinstance(epsilon, Real) and 0 < float(epsilon) < np.inf):
        raise ScoutError(f"epsilon must be a number above 0, not {epsilon!r}")
    named = np.argsort(-bounds, kind="stable")[:_WIDEST].tolist() if tasks is None else basis.positions(tasks)
    chosen, certifier = [i for i in named if bounds[i] > _ROUNDING], basis.certifier
    blank = pl.DataFrame(schema=_TASK_COLUMNS).hstack(_pairs(basis, np.zeros(basis.model.allowed.shape), 0))
    if certifier is None or not chosen:
        return blank
    targets = bounds[chosen] / 2 if epsilon is None else np.full(len(chosen), epsilon, float)
    some = basis.only(chosen)
    best = basis.best_policies(some)
    own = [solution.policy(i) for i in chosen]
    rivals = [best, own] if are_early(certifier.counts, some, own, basis.discount).any() else [best]

    def forecast(scale: float) -> Floats:
        larger = certifier.scaled(scale)
        return np.asarray(np.fmin.reduce([larger.certify(some, each, basis.discount).gap_bound for each in rivals]))

    scales = _scale_needed(forecast, bounds[chosen], targets)
    frames = []
    for j, (i, target, scale) in enumerate(zip(chosen, targets, scales, strict=True)):
        if np.isnan(scale):
            more, shares = None, width_shares(certifier.scaled(_SCALES[-1]), some, j, best[j], basis.discount)
        else:
            more = int(float(f"{np.ceil((scale - 1) * certifier.counts.data.episodes):.2g}"))
            shares = width_shares(certifier, some, j, own[j], basis.discount)
        heading = pl.DataFrame([(solution.names[i], bounds[i], target, more)], _TASK_COLUMNS, orient="row")
        frames.append(heading.join(_pairs(basis, shares, pairs), how="cross") if shares.any() else heading)
    return pl.concat([blank, *frames], how="diagonal")


def _pairs(basis: Basis, shares: Floats, most: int) -> pl.DataFrame:
    model = basis.model
    rows = np.argsort(-shares, axis=None, kind="stable")[: min(most, np.count_nonzero(shares > shares.max() / 1000))]
    step, state, action = place = np.unravel_index(rows, shares.shape)
    columns = [label_column("state", model.states, state), label_column("action", model.actions, action)]
    columns += [pl.Series("step", step)] * (model.layers > 1)
    columns.append(pl.Series("visits", [] if model.counts is None else model.counts.visits[place]).cast(pl.Int64))
    return pl.DataFrame([*columns, pl.Series("share", shares[place] / (shares.sum() or 1))])


def _scale_needed(forecast: Callable[[float], Floats], bounds: Floats, targets: Floats) -> Floats:
    """The multiple of the data at which each bound reaches its target, or NaN. Between two scales, a power law."""
    needed, before = np.where(bounds <= targets, 1.0, np.nan), 1
    for scale in _SCALES:
        if not np.isnan(needed).any():
            break
        narrower = forecast(scale).clip(_ROUNDING)
        now = np.isnan(needed) & (narrower <= targets)
        needed[now] = before * (scale / before) ** (np.log(bounds / targets)[now] / np.log(bounds / narrower)[now])
        bounds, before = narrower, scale
    return needed
