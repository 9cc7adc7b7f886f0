"""A known model as a source: compiled episodes, drawn by the alias method (Walker 1977; Vose 1991)."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scoutrl.core.arrays import Array, Flags, Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import Episodes
from scoutrl.core.jit import allocating_kernel, inlined_kernel, kernel
from scoutrl.core.mdp import MDP
from scoutrl.core.randomness import bits, key_of, uniform
from scoutrl.core.recorder import Recorder
from scoutrl.core.threads import in_threads, thread_count
from scoutrl.envs.source import Source, choose

ENDED = -1  # in place of a next state
_AT_ONCE = 8  # episodes whose steps take turns, since each step must wait for the one before it


class Dice(NamedTuple):
    """The model's rows, then the start distribution as one more."""

    indptr: Ints
    sides: Ints  # [edges, 4]: the chance, of 2^63, to keep an edge; its outcome; its alias's outcome; its alias
    rewards: Floats  # [1 or H, edges, recorded rewards]
    available: Flags
    layers: int
    horizon: int
    key: np.uint64


class Simulator(Source):
    def __init__(self, mdp: MDP, seed: int) -> None:
        starts = np.flatnonzero(mdp.start)
        indptr = np.append(mdp.rows.indptr, mdp.rows.indptr[-1] + len(starts))
        keep, alias = _alias_tables(indptr, np.append(mdp.rows.weight, mdp.start[starts]))
        outcome, rewards = np.append(mdp.rows.outcome, starts.astype(np.int32)), _edge_rewards(mdp)
        available = mdp.space.available
        sides = np.stack(
            [(keep.clip(0, 1 - 2**-53) * 2.0**63).astype(np.int64), outcome, outcome[alias], alias], axis=1
        )
        self.dice = Dice(indptr, sides, rewards, available, mdp.layers, mdp.horizon, key_of(seed, 0))
        self.stride = max(1, 2**20 // mdp.horizon)

        names = mdp.rewards.names if mdp.rewards else []
        ranges = {n: (float(rewards[..., i].min()), float(rewards[..., i].max())) for i, n in enumerate(names)}
        self.blank = Dataset(
            mdp.space,
            Episodes.empty(0, 0, len(names)),
            {**ranges},
            per_step=mdp.layers > 1 or len(rewards) > 1,
            markov=True,
            ordered=True,
        )

    def play(self, policy: Array, recorder: Recorder, stop: int) -> None:
        """Threads write their shares as if every episode ran its full length; the gaps are then closed."""
        tape, first, horizon = recorder.tape, recorder.size, self.dice.horizon
        shares = thread_count() if (stop - first) * horizon > 20_000 else 1
        cuts = list(pairwise(first + (stop - first) * i // shares for i in range(shares + 1)))
        begins = [int(tape.offsets[first]) + (low - first) * horizon for low, _ in cuts]
        rooms = np.empty((shares, 4, _AT_ONCE), np.int64)  # a spare row keeps the threads off each other's cache lines
        in_threads(lambda i: _play_all(self.dice, policy, tape, *cuts[i], begins[i], rooms[i]), range(shares))
        for (low, high), begin in zip(cuts, begins, strict=True):
            if high > low and (gap := begin - tape.offsets[low]):
                end = tape.offsets[high]
                for column in tape[1:]:
                    column[begin - gap : end - gap] = column[begin:end]
                tape.offsets[low + 1 : high + 1] -= gap
        recorder.size = stop


def _edge_rewards(mdp: MDP) -> Floats:
    if mdp.rewards is None:
        return np.empty((1, len(mdp.rows.outcome), 0))
    row, edge, _, _ = mdp.rewards.payoff(mdp, np.arange(len(mdp.rewards)))
    if edge is not None or row is None:
        return np.ascontiguousarray(edge)
    layer, pair = np.divmod(mdp.rows.edge_rows(), mdp.space.available.size)
    return np.ascontiguousarray(row[:, pair] if mdp.layers == 1 else row[None, layer % len(row), pair])


@allocating_kernel
def _alias_tables(indptr: Ints, prob: Floats) -> tuple[Floats, Ints]:
    keep, alias = np.empty(len(prob)), np.empty(len(prob), np.uint32)
    for row in range(len(indptr) - 1):
        low, high = indptr[row], indptr[row + 1]
        for e in range(low, high):
            keep[e], alias[e] = prob[e] * (high - low), e
        large = low  # every edge before it has no surplus left to give
        for e in range(low, high):
            small = e
            while small <= e and keep[small] < 1 and alias[small] == small:
                while large < high and keep[large] <= 1:
                    large += 1
                if large == high:
                    break
                alias[small] = large
                keep[large] -= 1 - keep[small]
                small = large
    return keep, alias


@inlined_kernel
def _draw(dice: Dice, row: int, random: np.uint64) -> tuple[int, int]:
    """An edge and its outcome. Of random x edges, the whole part picks a side, and the fraction keeps it or not."""
    low, half = np.uint64(dice.indptr[np.uint64(row)]), np.uint64(32)
    count = np.uint64(dice.indptr[np.uint64(row + 1)]) - low
    side = low + (((random >> half) * count + ((random & np.uint64(2**32 - 1)) * count >> half)) >> half)
    keep = (np.int64(random * count >> np.uint64(1)) - dice.sides[side, 0]) >> 63  # all ones or none: no branch
    return np.int64(side) & keep | dice.sides[side, 3] & ~keep, dice.sides[side, 1] & keep | dice.sides[side, 2] & ~keep


@inlined_kernel
def begin_episode(dice: Dice, k: int) -> tuple[np.uint64, int]:
    """Episode k's key and first state."""
    key = bits(dice.key, k)
    return key, _draw(dice, len(dice.indptr) - 2, bits(key, 0))[1]


@inlined_kernel
def play_step(dice: Dice, policy: Array, tape: Episodes, key: np.uint64, h: int, s: int, entry: int) -> int:
    """Write one entry, and return the next state, or ENDED."""
    (n_states, n_actions), t = dice.available.shape, np.uint64(entry)
    a = choose(policy, dice.available, h, s, uniform(key, 2 * h + 1))
    tape.state[t], tape.action[t] = s, a
    edge, s = _draw(dice, (h * n_states * (dice.layers > 1) + s) * n_actions + a, bits(key, 2 * h + 2))
    for column in range(dice.rewards.shape[2]):
        tape.rewards[t, column] = dice.rewards[h * (len(dice.rewards) > 1), edge, column]
    if s >= n_states:
        tape.next_state[t], tape.terminated[t] = s - n_states, True
        return ENDED
    tape.next_state[t], tape.terminated[t] = s, False
    return s


@kernel
def _play_all(dice: Dice, policy: Array, tape: Episodes, first: int, stop: int, begin: int, room: Ints) -> None:
    """Write the episodes from entry `begin` on. Each group is written at full length, and then closed up."""
    horizon, keys, states, lengths = dice.horizon, room[0], room[1], room[2]
    for k in range(first, stop, _AT_ONCE):
        going = count = min(_AT_ONCE, stop - k)
        base = begin
        for j in range(count):
            (keys[j], states[j]), lengths[j] = begin_episode(dice, k + j), horizon
        for h in range(horizon):
            for j in range(count):
                if states[j] != ENDED:
                    states[j] = play_step(dice, policy, tape, np.uint64(keys[j]), h, states[j], base + j * horizon + h)
                    if states[j] == ENDED:
                        lengths[j], going = h + 1, going - 1
            if not going:
                break
        for j in range(count):
            _move(tape, base + j * horizon, begin, lengths[j])
            begin = tape.offsets[k + j + 1] = begin + lengths[j]


@inlined_kernel
def _move(tape: Episodes, source: int, target: int, length: int) -> None:
    for i in range(length if target < source else 0):
        s, t = np.uint64(source + i), np.uint64(target + i)
        tape.state[t], tape.action[t], tape.next_state[t] = tape.state[s], tape.action[s], tape.next_state[s]
        tape.terminated[t] = tape.terminated[s]
        for column in range(tape.rewards.shape[1]):
            tape.rewards[t, column] = tape.rewards[s, column]
