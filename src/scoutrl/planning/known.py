"""R-max's known states (Brafman and Tennenholtz 2002), and the model that trusts only them."""

from dataclasses import replace

import numpy as np

from scoutrl.core.arrays import Flags
from scoutrl.core.counts import Counts
from scoutrl.core.model import Model, Rows


def known_states(counts: Counts, m: int) -> Flags:
    """[layers, S]: where every available action has at least m visits."""
    return np.asarray(((counts.visits >= m) | ~counts.space.available).all(axis=2))


def known_model(counts: Counts, known: Flags) -> Model:
    """The observed frequencies in the known states. In the others every action stays where it is."""
    model, trusted = counts.empirical, np.repeat(known.ravel(), counts.n_actions)
    lengths = np.diff(model.rows.indptr)
    new_lengths = np.where(trusted, lengths, 1)
    outcome = np.repeat(np.arange(len(trusted)) // counts.n_actions % counts.n_states, new_lengths).astype(np.int32)
    weight, source, target = np.ones(len(outcome)), np.repeat(trusted, lengths), np.repeat(trusted, new_lengths)
    outcome[target], weight[target] = model.rows.outcome[source], model.rows.weight[source]
    return replace(model, rows=Rows(np.append(0, np.cumsum(new_lengths)), outcome, weight))
