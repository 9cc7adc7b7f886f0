import numpy as np
import pytest

import scoutrl as sr
from scoutrl import theory
from scoutrl.core.mixture import Changes
from scoutrl.envs.bandits import hard_bandit, lookalike_bandit, parallel_bandits
from scoutrl.envs.packing import Packing
from scoutrl.planning.evaluation import policy_values
from scoutrl.planning.planners.ucbzero import UCBZero


def means_of(instance):
    return instance.tasks.payoff(instance.mdp, np.arange(len(instance.tasks))).row


def test_the_hard_bandit_has_the_papers_hypotheses():
    arms = {tuple(task) for task in means_of(hard_bandit(3, 0.125, n_tasks=40))[0].T}
    assert arms == {(0.5625, 0.5, 0.5), (0.5625, 0.625, 0.5), (0.5625, 0.5, 0.625)}


def test_parallel_bandits_cost_twice_epsilon_when_every_arm_is_wrong():
    instance = parallel_bandits(n_states=3, n_actions=4, horizon=5, epsilon=0.1)
    assert theory.reachability(instance.mdp) == pytest.approx(1 / 3)
    runner_up = sr.Policy(instance.mdp.space, means_of(instance).reshape(5, 3, 4).argsort()[..., -2])
    assert sr.solve(*instance).value - policy_values(*instance, [runner_up]) == pytest.approx(0.2)


def test_the_lookalike_bandit_has_no_policy_for_both_kinds_of_task():
    mdp, tasks = lookalike_bandit(5)
    assert len(tasks) == 24
    gaps = [
        (sr.solve(mdp, tasks).value - policy_values(mdp, tasks, [sr.Policy(mdp.space, np.array([[[x, 1 - x]]]))] * 24))
        for x in (0.19, 0.2, 0.21)
    ]
    assert np.max(gaps, axis=1) == pytest.approx([0.081, 0.08, 0.084])
    data = sr.explore(mdp, episodes=50, method="uniform", seed=0)
    paid, arm = tasks.samples(data, np.array([0, 1]), slice(0, None)), data.record.action
    assert (set(paid[arm == 0].ravel()), set(paid[arm == 1, 0]), set(paid[arm == 1, 1])) == ({0.1}, {0}, {0, 1})


@pytest.mark.parametrize("packing", [Packing.hadamard(8, 3), Packing.random(600, size=3)], ids=repr)
def test_witnesses_separate_as_lemma_d11_says(packing):
    assert packing.correlation < 0.1
    q, nu = (1 + 0.3 * packing.vectors) / (2 * packing.n), packing.witnesses()
    assert (nu.min(), nu.max()) == (0, 1)
    for j, other in np.ndindex(packing.size, packing.size):
        scores = (nu[0] @ (q[0, j] - q[1, other])).min(axis=1)
        assert scores[j] > 0.3 / 12 > -0.3 / 12 > np.delete(scores, j).max()


@pytest.mark.parametrize("indices", [(0, 0, 0), (4, 1, 3)])
def test_optimal_policies_give_away_the_one_state_instance(indices):
    packing = Packing.hadamard(8, 3)
    mdp = packing.one_state(indices, 0.2)
    laws = mdp.rows.to_matrix(17).toarray().reshape(17, 3, 17)
    assert laws[0, :, 1:] == pytest.approx((1 + 0.2 * packing.vectors[range(3), indices]) / 16)
    assert (laws[1:, 2, 1:] == np.eye(16)).all()
    assert tuple(theory.decode(packing, sr.solve(mdp, packing.one_state_tasks(packing.witnesses())))) == indices


def test_the_decoder_reads_mixtures_and_admits_failure():
    packing = Packing.hadamard(2)
    tasks = packing.one_state_tasks(packing.witnesses())
    data = sr.explore(packing.one_state([0, 0], 1.0), episodes=3000, method="ucbzero", seed=0)
    assert list(theory.decode(packing, sr.solve(data, tasks, planner=UCBZero()))) == [0, 0]
    assert list(theory.decode(packing, sr.solve(data.head(1), tasks, planner=UCBZero()))) == [0, -1]


def test_the_tree_embeds_an_instance_in_each_leaf():
    packing, rng = Packing.hadamard(4), np.random.default_rng(0)
    indices, nu = rng.integers(3, size=(4, 2)), rng.random(8)
    tree = packing.tree(indices, horizon=7)
    assert tree.n_states == 15
    for leaf in range(1, 5):
        single = packing.one_state(indices[leaf - 1], 1 / 56)
        solution = sr.solve(tree, packing.tree_tasks(leaf, nu))
        assert solution.value == pytest.approx(1 + (7 - 2 - 1) * sr.solve(single, packing.one_state_tasks(nu)).value)
        witnessed = sr.solve(tree, packing.tree_tasks(leaf, packing.witnesses()))
        assert (theory.decode(packing, witnessed, leaf) == indices[leaf - 1]).all()


def test_the_policy_map_conditions_on_reaching_the_leaf():
    packing = Packing.hadamard(2)
    tree = packing.tree(np.zeros((2, 2), int), horizon=4)
    left, right = np.zeros((4, 7), int), np.ones((4, 7), int)
    assert theory.leaf_policies(packing, sr.Policy(tree.space, left)).tolist() == [[1, 0], [0.5, 0.5]]
    changes = Changes(np.full(28, 3), np.arange(28), right.ravel())
    assert theory.leaf_policies(packing, sr.Mixture(tree.space, 4, left, lambda: changes)).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: hard_bandit(epsilon=0.6), "too large"),
        (lambda: lookalike_bandit(40), "limit is 20"),
        (lambda: Packing.hadamard(6), "power of two"),
        (lambda: Packing.hadamard(2, size=2), "do not fit"),
        (lambda: Packing.random(9), "raise n"),
        (lambda: Packing([[[1, 1]]]), "n entries of 1"),
        (lambda: Packing.hadamard(4).one_state([0, 3], 0.1), "0..2"),
        (lambda: Packing.hadamard(4).tree(np.zeros((4, 2)), 5), "at least 6"),
        (lambda: Packing.hadamard(4).one_state_tasks(np.full(8, 2)), "nu must"),
    ],
)
def test_bad_input_is_named(build, cause):
    with pytest.raises(sr.ScoutError, match=cause):
        build()
