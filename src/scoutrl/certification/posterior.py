"""Models that could have produced the data: draws from a hierarchical Dirichlet process (Teh et al. 2006).

A row seen n_1, ..., n_k times on its edges gives them, and all that it has not shown, the probabilities
Dirichlet(n_1, ..., n_k, alpha). The unshown part is spread over about alpha + 1 surprises. Each one copies

    an edge of the same state, as often as rare outcomes have so far been shared by a state's actions or, for an
    untried action, with probability m / (m + gamma), where the state has m edges;
    otherwise any edge, or with probability beta / (beta + M) a move to a state never seen.

M counts the distinct (state, outcome) pairs. The concentrations alpha, gamma and beta are fitted to the data, so a
system that has always been deterministic is taken to stay so.
One extra state, the last, stands for every state never seen. Its first action stays there for as long as episodes
usually last, and its others are untried.
"""

import zlib
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scoutrl.core.arrays import Array, Floats, Ints
from scoutrl.core.counts import Counts
from scoutrl.core.labels import Labels
from scoutrl.core.model import Model, Rows
from scoutrl.core.space import Space

_MOST_SURPRISES = 8  # per row, and fewer in a large model
_NEGLIGIBLE = 1e-6  # a surprise less likely than this is left out


class Draw(NamedTuple):
    model: Model
    mix: Any  # sparse [rows, edges]: how often each row pays the reward of each observed edge
    unseen: Array  # [rows, 2]: the chances of a move to a state never seen that ends the episode, and that does not
    noise: Floats  # [rows]: standard normal, for the error in a row's mean reward


class Posterior:
    """Over the states in `kept` and the one that stands for the rest.

    Its edges are those of the counts, then one per row in `lost` for the steps whose outcome is missing.
    """

    def __init__(self, counts: Counts) -> None:
        self.counts, (layers, n_states, n_actions) = counts, counts.shape
        layer, state, action, arrival = counts.empirical.edges()
        ends, count = counts.rows.outcome >= n_states, counts.rows.weight
        live = counts.seen.any(axis=0) | (counts.empirical.start > 0)
        live[arrival[~ends]] = True
        self.kept = np.union1d(np.flatnonzero(live), arrival)
        size = len(self.kept) + 1
        self.index = np.full(n_states + 1, size - 1)  # the last entry serves a state that was never listed
        self.index[self.kept] = np.arange(size - 1)
        available = np.vstack([counts.space.available[self.kept], np.ones(n_actions, bool)])
        self.space = Space(Labels(size), counts.actions, available, counts.horizon)
        self.allowed = np.tile(available, (layers, 1, 1))

        self.lost = np.flatnonzero(counts.missing)
        lost_layer, lost_state, lost_action = np.unravel_index(self.lost, counts.shape)
        place = (np.r_[layer, lost_layer], self.index[np.r_[state, lost_state]], np.r_[action, lost_action])
        self.edge_row = np.ravel_multi_index(place, self.allowed.shape)
        self.edge_count = np.r_[count, counts.missing[self.lost]]
        self.outcome = self.index[arrival] + size * ends
        self.survival = 1 - count[ends].sum() / count.sum()

        self._shown = np.bincount(self.edge_row[: len(state)], count, self.allowed.size)
        self.alpha = concentration(self._shown, len(state))
        usable = self.allowed & np.r_[live[self.kept], True][:, None]
        usable[:, -1, 0] = False
        self._open = np.flatnonzero(usable)

        self._by_state = np.argsort(state, kind="stable")
        self._degree = np.bincount(self.index[state], minlength=size)
        _, pair, sharers = np.unique(state * (2 * size) + self.outcome, return_inverse=True, return_counts=True)
        n_pairs, rarity = len(sharers), (2 * count <= self._shown[self.edge_row[: len(state)]]) / count
        self.locality = (rarity @ (sharers[pair] > 1) + 0.5) / (rarity.sum() + 1)
        self.gamma = concentration(self._degree, n_pairs)
        beta = concentration(np.array([n_pairs]), len(np.unique(arrival)))
        all_seen = counts.space.declared_states == len(self.kept)
        self.discovery = 0.0 if all_seen else beta / (beta + n_pairs)
        self._seed = zlib.crc32(self.edge_count.tobytes())  # so that no one set of lucky draws serves every run

    def draw(self, number: int) -> Draw:
        rng, n_rows, n_known = np.random.default_rng([self._seed, number]), self.allowed.size, len(self.outcome)
        size, n_edges = len(self.space.states), len(self.edge_row)
        weight = rng.standard_gamma(self.edge_count)
        totals = np.bincount(self.edge_row, weight, n_rows)
        row, source, surprise = self._surprises(rng, totals)
        row, source, weight = np.r_[self.edge_row, row], np.r_[np.arange(n_edges), source], np.r_[weight, surprise]
        weight /= np.bincount(row, weight, n_rows)[row]
        is_new, is_lost = source < 0, source >= n_known
        mix = sparse.csr_array((weight[~is_new], (row[~is_new], source[~is_new])), shape=(n_rows, n_edges))
        unseen = np.bincount(2 * row[is_new] + source[is_new] + 2, weight[is_new], 2 * n_rows).reshape(-1, 2)

        # A share of the steps with no outcome ended their episodes, and the others went on like the rest of their row.
        lost = np.bincount(row[is_lost], weight[is_lost], n_rows)
        row, source, weight = row[~is_lost], source[~is_lost], weight[~is_lost]
        ended = 0.0 if self.counts.data.missing_at_random else rng.beta(0.5, 0.5)
        weight *= (1 - ended * lost[row]) / np.bincount(row, weight, n_rows)[row]
        stay = np.arange(1, len(self.allowed) + 1) * self.space.available.size - len(self.space.actions)
        outcome = np.r_[self.outcome, 2 * size - 1, size - 1][np.r_[source, np.full_like(stay, -1)]]
        entries = (np.r_[weight, np.full(len(stay), self.survival)], (np.r_[row, stay], outcome))
        rows = Rows.from_matrix(sparse.coo_array(entries, shape=(n_rows, 2 * size)))
        return Draw(Model(self.space, rows, self._start(rng), self.allowed), mix, unseen, rng.standard_normal(n_rows))

    def _surprises(self, rng: np.random.Generator, totals: Array) -> tuple[Ints, Ints, Floats]:
        """Each surprise's row, the edge that it copies, and its weight.

        A move to a state never seen is edge -1 or, half the time where episodes can end, -2, which ends one.
        """
        weight = np.where(self._shown[self._open], rng.standard_gamma(self.alpha, len(self._open)), max(self.alpha, 1))
        matters = weight > _NEGLIGIBLE * totals[self._open]
        share = weight[matters] / (weight[matters] + totals[self._open[matters]])
        most = min(_MOST_SURPRISES, 1 + 2**21 // self.allowed.size)
        parts = np.minimum(1 + np.round(self.alpha * np.sqrt(share)), most).astype(np.int64)
        row, weight = np.repeat(self._open[matters], parts), np.repeat(weight[matters] / parts, parts)
        state = row // len(self.space.actions) % len(self.space.states)
        degree, first = self._degree[state], (np.cumsum(self._degree) - self._degree)[state]
        local, new, pick = rng.random((3, len(row)))
        is_local = local < np.where(self._shown[row] > 0, self.locality, degree / (degree + self.gamma))
        position = np.where(is_local, first + pick * degree, pick * len(self._by_state)).astype(np.int64)
        position[~is_local & (new < self.discovery)] = -1
        position[~is_local & (new < self.discovery / 2) & (self.survival < 1)] = -2
        return row, np.r_[self._by_state, -2, -1][position], weight

    def _start(self, rng: np.random.Generator) -> Floats:
        """The start is a row too. First states not yet seen are as common as those seen once (Good 1953)."""
        if self.counts.data.start is not None:
            return np.r_[self.counts.data.start[self.kept], 0.0]
        starts = np.r_[self.counts.starts[self.kept], 0]
        weight: Floats = rng.standard_gamma(starts * 1.0) + max((starts == 1).sum(), not starts.any()) / len(starts)
        return weight / weight.sum()


def concentration(draws: Any, distinct: int) -> float:
    """The c at which groups of `draws` expect one more than `distinct` different values in all (Antoniak 1974):

    sum over groups of sum over i < draws of c / (c + i) = distinct + 1.
    """
    sizes, groups = np.unique(draws[draws > 0], return_counts=True)
    grid = np.geomspace(1e-4, 1e4, 400)[:, None]
    expected = (1 + grid * np.log((grid + sizes - 0.5) / (grid + 0.5))) @ groups  # the inner sum, as an integral
    return float(np.interp(distinct + 1, expected, grid[:, 0])) if len(sizes) else 1.0
