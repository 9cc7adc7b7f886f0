from itertools import product

import numpy as np
import pytest
from support.textbook import random_model, textbook_value

import scoutrl as sr
from scoutrl.core.threads import one_thread
from scoutrl.planning.evaluation import policy_values
from scoutrl.planning.occupancy import occupancy

AXES = ["state", "state,action", "step,state,action", "state,action,next", "step,state,action,next"]


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize(("axes", "n_tasks"), list(zip(AXES, [1, 19, 3, 6, 2], strict=True)))
def test_values_and_policies_match_the_textbook(axes, n_tasks, per_step):
    for seed in range(5):
        model = random_model(seed, per_step=per_step)
        sizes = dict(zip(AXES[-1].split(","), model.p.shape, strict=True))
        rewards = model.rng.normal(size=(n_tasks, *(n if axis in axes else 1 for axis, n in sizes.items())))
        tasks = sr.Tasks.from_array(rewards.reshape(n_tasks, *map(sizes.get, axes.split(","))), axes=axes)
        solution = sr.solve(model.mdp, tasks, discount=0.9)
        for i, reward in enumerate(rewards):
            chances = np.eye(3)[solution.policy(i).table]
            assert solution.value[i] == pytest.approx(textbook_value(model, reward, 0.9))
            assert solution.value[i] == pytest.approx(textbook_value(model, reward, 0.9, chances))


@pytest.mark.parametrize("n_tasks", [1, 20])
def test_dense_rows_go_to_blas_and_agree(n_tasks):
    model = random_model(0, n_states=70, ending=False)
    rewards = model.rng.random((n_tasks, 70, 3))
    assert model.mdp.dense is not None
    expected = [textbook_value(model, reward[..., None]) for reward in rewards]
    assert sr.solve(model.mdp, sr.Tasks.from_array(rewards)).value == pytest.approx(expected)


@pytest.mark.parametrize("discount", [1.0, 0.9])
@pytest.mark.parametrize("axes", ["state,action", "step,state,action"])
def test_dense_values_that_settle_skip_products_and_stay_exact(monkeypatch, axes, discount):
    model, products, matmul = random_model(1, n_states=70, horizon=60, ending=False), [], np.matmul
    rewards = np.tile(model.rng.random((70, 3)), (60, 1, 1))
    if "step" in axes:
        rewards[:10] = 5 * model.rng.random((70, 3))  # unsettles the values again
    monkeypatch.setattr(np, "matmul", lambda *arrays, out: products.append(matmul(*arrays, out=out)))
    solution = sr.solve(
        model.mdp, sr.Tasks.from_array([rewards if "step" in axes else rewards[0]], axes=axes), discount=discount
    )
    assert len(products) < 40
    for chances in (None, np.eye(3)[solution.policy(0).table]):
        assert solution.value[0] == pytest.approx(
            textbook_value(model, rewards[..., None], discount, chances), rel=1e-12
        )


def chance_of_hitting(model, table, target, times):
    """By listing every path."""

    def walk(state, time, ended):
        if state == target and time in times:
            return 1.0
        if ended or time == len(table):
            return 0.0
        p, ends = model.p[time, state, table[time, state]], model.ends[time, state, table[time, state]]
        return sum((p[n] - ends[n]) * walk(n, time + 1, False) + ends[n] * walk(n, time + 1, True) for n in range(3))

    return sum(chance * walk(state, 0, False) for state, chance in enumerate(model.start))


@pytest.mark.parametrize("step", [None, 0, 1, 2])
def test_reach_matches_a_search_of_all_policies(step):
    model = random_model(3, n_states=3, n_actions=2, horizon=2, per_step=True, masked=False)
    tables = [np.reshape(actions, (2, 3)) for actions in product(range(2), repeat=6)]
    times = range(3) if step is None else [step]
    best = [max(chance_of_hitting(model, table, target, times) for table in tables) for target in range(3)]
    assert sr.solve(model.mdp, sr.Tasks.reach(range(3), step)).value == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_a_stochastic_policy_has_its_textbook_value_and_occupancy(seed):
    model = random_model(seed, per_step=seed % 2, masked=False)
    chances, rewards = model.rng.dirichlet(np.ones(3), (4, 5)), model.rng.normal(size=(5, 3))
    expected = textbook_value(model, rewards[..., None], chances=chances)
    policy = sr.Policy(model.mdp.space, chances)
    assert policy_values(model.mdp, sr.Tasks.from_array([rewards]), [policy]) == pytest.approx([expected])
    assert (occupancy(model.mdp, chances) * rewards).sum() == pytest.approx(expected)


def test_threads_change_nothing():
    mdp, tasks = sr.envs.garnet(), sr.Tasks.reach(range(50))
    with one_thread():
        alone = sr.solve(mdp, tasks)
    together = sr.solve(mdp, tasks)
    assert alone.value.tolist() == together.value.tolist()
    assert all((a.table == b.table).all() for a, b in zip(alone.policies, together.policies, strict=True))
