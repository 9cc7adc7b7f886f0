"""The exact value of every member of a mixture, by backward induction with a member in each lane.

Neighbouring members agree almost everywhere, so in most cells one row of the model serves all lanes.
"""

import numpy as np

from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.jit import kernel
from scoutrl.core.lanes import load, splat, store, where, width
from scoutrl.core.mixture import Changes, Mixture
from scoutrl.core.model import Model, Rows
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import ANY_STEP, Payoff
from scoutrl.planning.blocks import WIDE
from scoutrl.planning.occupancy import occupancy

_LANES = width(WIDE)


def member_values(model: Model, payoff: Payoff, mixture: Mixture, discount: float = 1.0) -> Floats:
    """[size]: each member's value on the one task of `payoff`."""
    actions = Policy(mixture.space, mixture.first).table_in(model.space).astype(np.int64).ravel()
    changes = _changes_in(model, mixture)
    is_new = np.diff(changes.member, prepend=0) > 0
    distinct = np.append(0, changes.member[is_new])
    changes = changes._replace(member=np.cumsum(is_new))

    available = model.space.available
    uniform = np.broadcast_to(available / available.sum(axis=1, keepdims=True), (model.horizon, *available.shape))
    rewards = np.zeros((1, available.size)) if payoff.row is None else np.ascontiguousarray(payoff.row[:, :, 0])
    goal = (-1, ANY_STEP) if payoff.target is None or payoff.due is None else (payoff.target[0], payoff.due[0])
    problem = (model.rows, model.layers, model.start, occupancy(model, uniform).any(axis=2), rewards, float(discount))
    scratch = (
        np.zeros(len(actions), bool),
        np.empty((len(actions), WIDE), np.int32),
        np.zeros((2, 2 * len(available), WIDE)),
    )
    values = np.empty(-(-len(distinct) // WIDE) * WIDE)
    _follow_all(problem, (int(goal[0]), int(goal[1])), changes, actions, scratch, values)
    return np.repeat(values[: len(distinct)], np.diff(distinct, append=mixture.size))


def _changes_in(model: Model, mixture: Mixture) -> Changes:
    """In the model's indices. They are not kept, since those of many mixtures need not fit in memory together."""
    member, cell, action = (column.astype(np.int64, copy=False) for column in mixture.find_changes())
    if mixture.space is model.space:
        return Changes(member, cell, action)
    step, own = np.divmod(cell, mixture.n_states)
    state = mixture.states.positions_in(model.states)[own]
    action = mixture.actions.positions_in(model.actions)[action].astype(np.int64)
    action = np.where(model.space.available[state, action], action, model.space.available.argmax(axis=1)[state])
    return Changes(member[state >= 0], (step * model.n_states + state)[state >= 0], action[state >= 0])


@kernel
def _follow_all(
    problem: tuple[Rows, int, Floats, Flags, Floats, float],
    goal: tuple[int, int],
    changes: Changes,
    actions: Ints,
    scratch: tuple[Flags, Ints, Floats],
    found: Floats,
) -> None:
    """`actions` follows the latest member. In a cell where a block's members differ, `choices` has each lane's."""
    (indptr, outcome, prob), layers, start, reachable, rewards, discount = problem
    (target, due), (differs, choices, values) = goal, scratch
    (horizon, n_states), n_actions, c = reachable.shape, rewards.shape[1] // len(start), 0
    for first in range(0, len(found), WIDE):
        while c < len(changes.member) and changes.member[c] < first + WIDE:
            cell = changes.cell[c]
            for lane in range(WIDE):
                if lane >= changes.member[c] - first:
                    choices[cell, lane] = changes.action[c]
                elif not differs[cell]:
                    choices[cell, lane] = actions[cell]
            differs[cell], actions[cell] = True, changes.action[c]
            c += 1
        for h in range(horizon, -1, -1):
            after, now = values[(h + 1) % 2], values[h % 2]
            bounds, reward = indptr[h % layers * n_states * n_actions :], rewards[h % len(rewards)]
            for s in range(n_states):
                cell, value = np.uint64(h * n_states + s), splat(0.0, _LANES)
                if h < horizon and reachable[h, s]:
                    mixed = differs[cell]
                    for a in range(0 if mixed else actions[cell], n_actions if mixed else actions[cell] + 1):
                        row, q = np.uint64(s * n_actions + a), splat(0.0, _LANES)
                        for e in range(np.uint64(bounds[row]), np.uint64(bounds[row + np.uint64(1)])):
                            q += prob[e] * load(after, (outcome[e], 0), _LANES)
                        q = discount * q + reward[row]
                        value = where(load(choices, (cell, 0), _LANES) == a, q, value) if mixed else q
                    differs[cell] = False
                store(now, (s, 0), value)
            if target >= 0:
                if due in (ANY_STEP, h):
                    store(now, (target, 0), splat(1.0, _LANES))
                store(now, (n_states + target, 0), splat(due in (ANY_STEP, h), _LANES))
        value = splat(0.0, _LANES)
        for s in range(n_states):
            value += start[s] * load(values, (0, s, 0), _LANES)
        store(found, (first,), value)
