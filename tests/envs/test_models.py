import numpy as np
import pytest

import scoutrl as sr


def dense(mdp):
    return mdp.rows.to_matrix(mdp.n_states).toarray().reshape(mdp.n_states, mdp.n_actions, -1)


def test_double_chain_has_the_optimum_of_kaufmann_et_al():
    assert sr.solve(sr.envs.double_chain(31, 0.05), discount=0.99).value[0] == pytest.approx(2.6495, abs=1e-4)


def test_river_swim_and_the_grid_move_as_described():
    assert dense(sr.envs.river_swim())[5, :, 4:7] == pytest.approx(np.array([[1, 0, 0], [0.05, 0.6, 0.35]]))
    assert dense(sr.envs.slippery_grid())[11, 2, [12, 10, 1, 21]] == pytest.approx([0.9] + [0.1 / 3] * 3)


def test_the_far_room_is_reached_through_two_doors():
    values = [sr.solve(sr.envs.rooms(slip=0, horizon=h), sr.Tasks.reach([103])).value[0] for h in (19, 20)]
    assert (sr.envs.rooms().n_states, values) == (104, [0, 1])


def test_the_lock_opens_to_one_sequence():
    lock = sr.envs.combination_lock(length=6, slip=0.1, horizon=5)
    assert sr.solve(lock, sr.Tasks.reach([5])).value[0] == pytest.approx(0.9**5)
    assert ((dense(lock)[:, :, 0] == 1).sum(axis=1) == 3).all()


def test_garnet_has_distinct_successors_spread_evenly():
    support = dense(sr.envs.garnet(10, 500, successors=7)) > 0
    assert (support.sum(axis=2) == 7).all()
    assert support.mean(axis=(0, 1)) == pytest.approx(0.7, abs=0.03)
