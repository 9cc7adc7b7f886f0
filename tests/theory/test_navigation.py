import itertools

import numpy as np
import pytest
from support.dense import random_model

import scoutrl as sr
from scoutrl import theory


def best_over_all_policies(model, first, start):
    """[H - first, S], by trying every deterministic policy."""
    horizon, n_states = model.moves.shape[:2]
    rules = list(itertools.product(*(np.flatnonzero(row) for row in model.mdp.space.available)))
    laws, best = [start], [start]
    for h in range(first, horizon - 1):
        running = model.moves[h] - model.ends[h]
        laws = [law @ running[np.arange(n_states), rule] for law in laws for rule in rules]
        best.append(np.max(laws, axis=0))
    return np.array(best)


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("awkward", [False, True])
def test_reachability_is_the_best_over_all_policies(per_step, awkward):
    model = random_model(1, per_step=per_step, terminating=awkward, masked=awkward, shape=(4, 3, 2))
    assert theory.reachability(model.mdp) == pytest.approx(best_over_all_policies(model, 0, model.mdp.start))
    relative = theory.relative_reachability(model.mdp, state=2, step=3)
    for g, s in np.ndindex(4, 3):
        assert relative[g, s] == pytest.approx(best_over_all_policies(model, g, np.eye(3)[s])[-1, 2])


def test_navigation_tasks_are_worth_the_reachability():
    mdp = random_model(2).mdp
    assert sr.solve(mdp, theory.navigation_tasks(mdp)).value == pytest.approx(theory.reachability(mdp).ravel())


def test_the_estimate_approaches_the_truth():
    mdp = random_model(3, terminating=True).mdp
    data = sr.explore(mdp, episodes=20_000, method="uniform", seed=0)
    assert theory.reachability(data) == pytest.approx(theory.reachability(mdp), abs=0.03)


def test_coverage_counts_visits_in_the_models_labels():
    mdp = sr.MDP.from_gymnasium("FrozenLake-v1", horizon=6)
    data = sr.explore("FrozenLake-v1", horizon=6, episodes=40, method="uniform", seed=0)
    table, steps = theory.coverage(data, mdp), data.to_frame()
    assert table["visits"].sum() == data.transitions
    assert table["visits"].min() == 0 < table["reachability"].min()
    for step, state, _, visits, least in table.iter_rows():
        actions = steps.filter(step=step, state=state)["action"].to_list()
        assert (visits, least) == (len(actions), min(map(actions.count, range(4))))
    assert set(theory.coverage(data, states=[1, 4])["state"]) == {1, 4}


def test_bad_input_is_named():
    mdp = sr.envs.double_chain(5, horizon=3)
    with pytest.raises(sr.ScoutError, match="past the horizon"):
        theory.relative_reachability(mdp, 0, 3)
    with pytest.raises(sr.ScoutError, match="no state 9"):
        theory.reachability(mdp, [9])
    with pytest.raises(sr.ScoutError, match="horizon 3, and the model 4"):
        theory.coverage(sr.explore(mdp, episodes=2, method="uniform"), sr.envs.double_chain(5, horizon=4))
