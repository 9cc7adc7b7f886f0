from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support.textbook import random_model

import scoutrl as sr
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import MISSING


@pytest.mark.parametrize("per_step", [False, True])
def test_counts_match_a_counter(per_step):
    data = sr.explore(random_model(0, n_states=40).mdp, episodes=6000, method="uniform", seed=0)
    record = data.record
    lost = np.random.default_rng(0).random(data.transitions) < 0.05
    data = replace(data, record=record._replace(next_state=np.where(lost, MISSING, record.next_state)))
    row = (record.steps() * per_step * 40 + record.state) * 3 + record.action
    outcome = record.next_state + 40 * record.terminated

    counts = Counts(data, per_step)
    found = dict(zip(zip(counts.rows.edge_rows(), counts.rows.outcome, strict=True), counts.rows.weight, strict=True))
    assert found == Counter(zip(row[~lost], outcome[~lost], strict=True))
    assert counts.missing.tolist() == np.bincount(row[lost], minlength=counts.visits.size).tolist()
    assert counts.visits.ravel().tolist() == np.bincount(row, minlength=counts.visits.size).tolist()
    assert counts.transition_rows.tolist() == row.tolist()
