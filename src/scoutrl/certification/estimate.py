"""`gap_estimate`: how far from optimal a policy may be, at data sizes where no proof is useful.

Draw models M_1, ..., M_m that could have produced the data (see `posterior`), and take

    max over i of  V*(M_i) - V^pi(M_i).

Were the true model one more such draw, this would cover its gap with probability m / (m + 1). That is a
calibration and no proof. States never seen pay the optimum the most that is plausible, and the policy the least.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from scoutrl.certification.posterior import Draw, Posterior
from scoutrl.core.arrays import Flags, Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import MISSING
from scoutrl.core.jit import kernel
from scoutrl.core.mixture import Mixture
from scoutrl.core.model import Rows
from scoutrl.core.policy import Policy
from scoutrl.core.tasks.base import Payoff, Tasks
from scoutrl.core.tasks.reach import ReachTasks
from scoutrl.core.threads import in_threads
from scoutrl.planning.backward import induct
from scoutrl.planning.blocks import block_size, blocks
from scoutrl.planning.evaluation import stack_tables

DRAWS = 32
MOST_ENTRIES = 2**23  # rows and edges: one draw takes about 100 bytes for each
_GROUP_BYTES = 2**27  # of policies and rewards held at a time
_CHUNK = 2**14  # transitions whose samples are held at a time

Payoffs = tuple[Payoff, Payoff]  # with the states never seen at their worst, and at their best


def estimate_gaps(counts: Counts, tasks: Tasks, policies: Sequence[Policy | Mixture], discount: float) -> Floats:
    """[N]: a 95% upper estimate of each policy's gap.

    NaN for mixtures, for a sampled reward that was never anything but 0, and past `MOST_ENTRIES`.
    """
    plain = [policy for policy in policies if isinstance(policy, Policy)]
    entries = len(counts.rows.weight) + counts.visits.size
    if len(plain) < len(policies) or not len(counts.rows.weight) or entries > MOST_ENTRIES:
        return np.full(len(tasks), np.nan)
    posterior, ranges = Posterior(counts), tasks.ranges(counts.data)

    def prepare(lanes: Ints) -> Callable[[Draw], Floats]:
        tables = stack_tables([plain[lane] for lane in lanes], counts.empirical)
        tables = tables.take(np.r_[posterior.kept, 0], axis=1)
        tables[:, -1] = 0 if tables.ndim == 3 else np.eye(counts.n_actions)[0, :, None]
        if tasks.sampled:
            means, error = _edge_means(posterior, tasks, lanes)
            payoffs = _on_edges(posterior, means[None], error, ranges[lanes])
            floor = np.where(means.any(axis=0) | error.any(axis=0), 0.0, np.nan)
        else:
            payoffs, floor = _known(posterior, tasks.payoff(counts.empirical, lanes), ranges[lanes]), np.zeros(1)

        def gaps_on(draw: Draw) -> Floats:
            sides = zip(payoffs(draw), (tables, None), strict=True)  # in threads, since a lone block leaves them idle
            value, best = in_threads(lambda side: induct(draw.model, side[0], discount, follow=side[1]).value, sides)
            return np.maximum(best - value, floor)

        return gaps_on

    def estimate(group: list[Ints]) -> Floats:
        """The blocks of a group share each draw, which is then dropped."""
        prepared = in_threads(prepare, group)

        def gaps_on(draw: Draw) -> Floats:
            return np.concatenate(in_threads(lambda block: block(draw), prepared))

        return np.max([gaps_on(posterior.draw(i)) for i in range(DRAWS)], axis=0)

    all_blocks = blocks(len(tasks), block_size(counts.empirical, len(tasks)))
    task_bytes = plain[0].table.nbytes + (0 if isinstance(tasks, ReachTasks) else 16 * entries)
    size = max(2, _GROUP_BYTES // (len(all_blocks[0]) * task_bytes))
    gaps = np.concatenate([estimate(all_blocks[i : i + size]) for i in range(0, len(all_blocks), size)])[: len(tasks)]
    return gaps if tasks.to_go is None else np.minimum(gaps, np.ptp(tasks.to_go, axis=1))


def _known(posterior: Posterior, payoff: Payoff, ranges: Floats) -> Callable[[Draw], Payoffs]:
    (row, edge, target, due), counts = payoff, posterior.counts
    if row is None:
        target = posterior.index[target]
        fixed = (
            Payoff(None, None, np.where(target < len(posterior.kept), target, -1), due),
            Payoff(None, None, target, due),
        )
    elif edge is None:
        kept = row.reshape(len(row), counts.n_states, -1)[:, np.r_[posterior.kept, 0]]
        fixed = _with_unseen(posterior, kept, kept.copy(), _extremes(row, ranges))
    else:
        shown = np.diff(counts.rows.indptr)[posterior.lost] > 0
        lost = row.reshape(len(edge), -1, payoff.size)[:, posterior.lost] * shown[:, None]  # these pay their row's mean
        payoffs = _on_edges(posterior, np.concatenate([edge, lost], axis=1), None, ranges)
        blind = np.outer(np.r_[np.zeros(edge.shape[1]), ~shown], [1, 0])  # or anything, where the row shows no outcome
        return payoffs if shown.all() else lambda draw: payoffs(draw._replace(unseen=draw.unseen + draw.mix @ blind))
    return lambda draw: fixed


def _on_edges(posterior: Posterior, rewards: Floats, error: Floats | None, ranges: Floats) -> Callable[[Draw], Payoffs]:
    """Rewards [1 or H, edges, B] go with their edges, so that one which ends an episode is never paid twice."""
    ending = staying = _extremes(rewards, ranges)
    if posterior.survival < 1:
        going_on = rewards[:, np.flatnonzero(posterior.outcome < len(posterior.space.states))]
        staying = np.stack([going_on.min(axis=(0, 1), initial=0), going_on.max(axis=(0, 1), initial=0)])
    limits = np.where(np.isnan(ranges), [-np.inf, np.inf], ranges).T

    def payoffs(draw: Draw) -> Payoffs:
        row = np.stack([draw.mix @ at_step for at_step in rewards])
        if error is not None:
            row += draw.noise[:, None] * error
        least, most = ((row + draw.unseen @ paid).clip(*limits) for paid in np.stack([ending, staying], axis=1))
        return _with_unseen(posterior, least, most, staying)

    return payoffs


def _with_unseen(posterior: Posterior, least: Floats, most: Floats, staying: Floats) -> Payoffs:
    """Each row's rewards, where a step among the states never seen pays `staying` [2, B], or 0 if the episode ends."""
    shape, stay = (-1, posterior.space.available.size, staying.shape[1]), -len(posterior.space.actions)
    least, most = least.reshape(shape), most.reshape(shape)
    least[:, stay], most[:, stay] = staying[0].clip(max=0), staying[1].clip(min=0)
    return Payoff(least), Payoff(most)


def _extremes(rewards: Floats, ranges: Floats) -> Floats:
    """[2, B]: the declared range, or else the one that the rewards show."""
    return np.where(np.isfinite(ranges.T), ranges.T, [rewards.min(axis=(0, 1)), rewards.max(axis=(0, 1))])


def _edge_means(posterior: Posterior, tasks: Tasks, lanes: Ints) -> tuple[Floats, Floats]:
    """Each edge's mean reward, and the standard error that the spread within its edges leaves in each row's mean."""
    counts, n_known, record = posterior.counts, len(posterior.outcome), posterior.counts.data.record
    sums = np.zeros((n_known + counts.visits.size, 2, len(lanes)))
    for first in range(0, counts.data.transitions, _CHUNK):
        span = slice(first, min(first + _CHUNK, counts.data.transitions))
        steps = (counts.transition_rows[span], record.next_state[span], record.terminated[span])
        _add(sums, counts.rows, counts.n_states, steps, np.ascontiguousarray(tasks.samples(counts.data, lanes, span)))
    total, squares = sums[np.r_[:n_known, n_known + posterior.lost]].swapaxes(0, 1)
    count = posterior.edge_count[:, None]
    spread = (squares - total**2 / count).clip(0)
    usual = spread.sum(axis=0) / max(count.sum() - len(count), 1)  # one more draw of this spread joins each row
    entries = (np.ones(len(count)), posterior.edge_row, np.arange(len(count) + 1))
    by_row = sparse.csc_array(entries, shape=(posterior.allowed.size, len(count)))
    return total / count, np.sqrt(by_row @ spread + usual) / np.maximum(by_row @ count, 1)


@kernel
def _add(sums: Floats, rows: Rows, n_states: int, steps: tuple[Ints, Ints, Flags], samples: Floats) -> None:
    """Add the samples and their squares by edge. After the edges, each row has a slot for its missing outcomes."""
    row, arrival, terminated = steps
    for t in range(len(row)):
        if row[t] < 0:
            continue
        edge, span = rows.indptr[row[t]], rows.indptr[row[t] + 1] - rows.indptr[row[t]]
        while span > 1:  # a binary search with no branch on the outcome
            edge += span // 2 * (rows.outcome[edge + span // 2] <= arrival[t] + n_states * terminated[t])
            span -= span // 2
        slot = np.uint64(len(rows.outcome) + row[t] if arrival[t] == MISSING else edge)
        for j in range(samples.shape[1]):
            sums[slot, 0, j] += samples[t, j]
            sums[slot, 1, j] += samples[t, j] * samples[t, j]
