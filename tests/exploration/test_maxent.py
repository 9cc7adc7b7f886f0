"""MaxEnt's data against the best occupancy, found by a general solver."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

import scoutrl as sr
from scoutrl.exploration.explorers import MaxEnt
from scoutrl.planning.occupancy import occupancy

SIGMA = 1e-3
RIVER = sr.envs.river_swim(3, horizon=3)


def score(visits, objective, discount):
    """R of an occupancy [H,S,A]."""
    d = visits if discount is None else np.average(visits.sum(axis=2), axis=0, weights=discount ** np.arange(3))
    return (-d * np.log(d + SIGMA) if objective == "entropy" else np.log(d + SIGMA)).sum()


def score_of(method, objective, discount):
    record, visits = sr.explore(RIVER, episodes=10_000, method=method, seed=0).record, np.zeros((3, 3, 2))
    np.add.at(visits, (record.steps(), record.state, record.action), 1 / record.size)
    return score(visits, objective, discount)


@pytest.mark.parametrize("discount", [None, 0.7])
@pytest.mark.parametrize("objective", ["entropy", "log"])
def test_the_data_has_nearly_the_best_occupancy_of_any_mixture(objective, discount):
    tables = np.array(list(itertools.product([0, 1], repeat=9))).reshape(-1, 3, 3)
    corners = np.unique([occupancy(RIVER, table) for table in tables], axis=0)
    best = -minimize(
        lambda weights: -score(np.tensordot(weights, corners, 1), objective, discount),
        np.full(len(corners), 1 / len(corners)),
        bounds=[(0, 1)] * len(corners),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    ).fun
    reached = score_of(MaxEnt(objective=objective, discount=discount, smoothing=SIGMA), objective, discount)
    assert abs(best - reached) < 0.15 * (best - score_of("uniform", objective, discount))


def test_no_policy_joins_the_mixture_while_it_meets_unknown_states():
    members = [sr.explore(RIVER, episodes=400, method=MaxEnt(m=m), seed=0).origin["members"] for m in (1, 10**6)]
    assert members[0] > 15 and members[1] == 0
