"""`tradeoff`: what one objective costs another.

The pairs of values that policies attain form a convex set, and each corner of its upper edge maximises a weighted
sum. Between two known corners, the weight that makes them tie finds a new one or shows that there is none (Aneja and
Nair 1979). Tossing a coin between two corners' policies, once per episode, attains the line that joins them.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from scoutrl.api.answers.basis import Basis
from scoutrl.api.solving import solve
from scoutrl.core.arrays import Floats
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Solution
from scoutrl.planning.backward import induct

_TIE_BREAK = 1e-7  # the other objective's weight at an end of the curve
_ROUNDING = 1e-10


class _Corner(NamedTuple):
    weight: float
    values: Floats  # [2]
    policy: Policy


def tradeoff(source: Any, first: int | str, second: int | str, *, points: int = 16, **options: Any) -> pl.DataFrame:
    """The policies that no other beats on both of two tasks, from the best for `second` to the best for `first`.

    Args:
        source: a `Solution`; or a `Dataset` or `MDP`, and then `options` such as `tasks=` go to `solve`.
        first, second: the tasks' names or positions.
        points: the most rows to return. The longest stretches of the curve are refined first.

    Returns:
        For tasks "a" and "b": `a_weight`, at which the row's policy maximises weight * a + (1 - weight) * b on the
        observed frequencies; its values `a`, `a_low`, `a_high`, `b`, `b_low` and `b_high`, as in `compare`; and the
        `policy` itself. Drop that column to write the table to a file.
    """
    points = whole_number("points", points, 2)
    if isinstance(source, Solution) and options:
        raise ScoutError(f"a Solution has its settings already: pass {next(iter(options))}= with the data, or to solve")
    basis = Basis(source if isinstance(source, Solution) else solve(source, **options))
    positions = basis.positions([first, second])
    names = [basis.tasks.names[i] for i in positions]
    if len(names) < 2:
        raise ScoutError(f"a trade-off needs two different tasks, not {names[0]!r} twice")
    columns = [f"{names[0]}_weight", *(name + part for name in names for part in ("", "_low", "_high")), "policy"]
    if len(set(columns)) < len(columns):
        raise ScoutError(f"the tasks' names clash among the columns {', '.join(columns)}: rename one")
    corners = _corners(basis, positions, points)
    rows = [[corner.weight, *basis.appraise(basis.only(positions), corner.policy).T.ravel()] for corner in corners]
    policies = pl.Series("policy", [corner.policy for corner in corners], dtype=pl.Object)
    return pl.DataFrame(np.array(rows), columns[:-1], orient="row").fill_nan(None).with_columns(policies)


def _corners(basis: Basis, positions: list[int], points: int) -> list[_Corner]:
    model, discount = basis.model, basis.discount
    rewards = basis.tasks.payoff(model, np.take(positions, basis.blocks(2)[0]))
    if rewards.row is None:
        raise ScoutError("reach tasks have no trade-off curve: each stops at its own target")
    row, seen = rewards.row[..., :2], None if model.counts is None else model.counts.seen

    def best(weights: Floats) -> _Corner:
        actions = induct(
            model, rewards._replace(row=row @ weights[:, None].repeat(rewards.size, axis=1)), discount
        ).actions
        values = induct(model, rewards, discount, follow=actions).value[:2]
        return _Corner(weights[0] / weights.sum(), values, Policy(model.space, actions[..., 0].copy(), seen))

    scale = np.where(row.any(axis=(0, 1)), np.abs(row).max(axis=(0, 1)), 1.0)
    found = [best((_TIE_BREAK, 1) / scale)._replace(weight=0), best((1, _TIE_BREAK) / scale)._replace(weight=1)]
    extent = (found[1].values - found[0].values) * (1, -1)
    if (extent <= _ROUNDING * scale).any():  # one policy is the best for both
        return [found[int(extent[0] > _ROUNDING * scale[0])]]
    stretches = [(found[0], found[1])]
    while stretches and len(found) < points:
        stretches.sort(key=lambda ends: np.hypot(*(ends[1].values - ends[0].values) / extent))
        left, right = stretches.pop()
        tying = (right.values - left.values)[::-1] * (-1, 1)
        middle = best(tying)
        if (middle.values - left.values) @ tying > _ROUNDING * scale @ tying:
            found.append(middle)
            stretches += [(left, middle), (middle, right)]
    return sorted(found, key=lambda corner: corner.values[0])
