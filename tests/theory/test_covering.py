"""Against every deterministic policy of a small model."""

import itertools

import numpy as np
import pytest
from support.textbook import random_model

import scoutrl as sr
from scoutrl import theory
from scoutrl.core.errors import ScoutError
from scoutrl.core.policy import Policy

MODEL = random_model(6, n_states=3, n_actions=2, horizon=3, per_step=True, masked=False)
TABLES = np.array(list(itertools.product([0, 1], repeat=9))).reshape(-1, 3, 3)


def walk(chances, stopping):
    """[H,S]: the chance of being in each state, for episodes that also end where `stopping` is set."""
    here = [MODEL.start]
    for h in range(2):
        here.append(np.einsum("s,sa,sat->t", here[-1] * ~stopping[h], chances[h], MODEL.p[h] - MODEL.ends[h]))
    return np.array(here)


def collected(episodes):
    data, visits = sr.explore(MODEL.mdp, episodes=episodes, method="uniform", seed=0), np.zeros((3, 3, 2))
    np.add.at(visits, (data.record.steps(), data.record.state, data.record.action), 1)
    return data, visits.min(axis=2)


def test_significant_states_and_the_coverage_ratio():
    reach = np.max([walk(np.eye(2)[table], np.zeros((3, 3), bool)) for table in TABLES], axis=0)
    significant, (data, least) = reach >= 0.3, collected(500)
    assert 0 < significant.sum() < 9
    np.testing.assert_array_equal(theory.significant_states(MODEL.mdp, 0.3), significant)
    expected = (reach[significant] * 500 / least[significant]).max()
    assert theory.coverage_ratio(data, MODEL.mdp, 0.3) == pytest.approx(expected)
    assert theory.coverage_ratio(data.head(1), MODEL.mdp, 0.3) == np.inf


def test_escape_probability():
    data, least = collected(100)
    unknown, space = least < 6, MODEL.mdp.space
    escapes = [walk(np.eye(2)[table], unknown)[unknown].sum() for table in TABLES]
    assert min(escapes) < max(escapes) < 1
    assert theory.escape_probability(data, MODEL.mdp, 6) == pytest.approx(max(escapes))
    assert theory.escape_probability(data, MODEL.mdp, 6, Policy(space, TABLES[300])) == pytest.approx(escapes[300])
    chances = np.random.default_rng(0).dirichlet([1, 1], (3, 3))
    expected = walk(chances, unknown)[unknown].sum()
    assert theory.escape_probability(data, MODEL.mdp, 6, Policy(space, chances)) == pytest.approx(expected)
    with pytest.raises(ScoutError, match="a Dataset, then an MDP"):
        theory.escape_probability(MODEL.mdp, data, 6)
