"""The benchmark's baseline is an independent certificate: it must be true, and the product's must beat it."""

from importlib import import_module

import numpy as np
import pytest
from support.adversaries import holds

import scoutrl as sr


@pytest.fixture
def proof(monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    return import_module("benchmarks.proof")


@pytest.mark.parametrize("kind", ["reach", "known", "sampled"])
def test_the_recipe_is_true_and_wider(proof, kind):
    mdp = sr.envs.slippery_grid(3, horizon=5)
    data, tasks = (
        sr.explore(mdp, episodes=10_000, method=proof.InverseCount(), seed=0),
        proof.models.tasks(mdp, kind, 4),
    )
    solution = sr.solve(data, tasks)
    truth, bounds = sr.evaluate(mdp, solution), proof.recipe_bounds(data, tasks, solution.policies)
    assert all(holds(bounds, i, truth["value"][i], truth["optimal"][i]) for i in range(4))
    assert solution.bounds.gap_bound.max() < np.max(bounds[2])


def test_the_benchmark_finds_where_explore_would_stop(proof):
    mdp, tasks = sr.envs.river_swim(4, horizon=8), sr.Tasks.reach([3])
    episodes, capped = proof.episodes_needed(mdp, sr.explorers.Scout(), tasks, proof.product_gap, 0, 10**7)
    stopped = sr.explore(mdp, epsilon=proof.EPSILON, tasks=tasks, method=sr.explorers.Scout(), seed=0)
    assert not capped and episodes == pytest.approx(stopped.episodes, rel=0.15)
    assert proof.episodes_needed(mdp, sr.explorers.Scout(), tasks, proof.product_gap, 0, 1000)[1]
