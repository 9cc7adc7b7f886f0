from types import SimpleNamespace

import numpy as np
import pytest
from support.textbook import random_model, textbook_value

import scoutrl as sr


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("episodes", [3, 4000])
def test_it_solves_the_observed_frequencies_with_uniform_rows_for_untried_actions(episodes, per_step):
    truth = random_model(4, per_step=per_step)
    data, rewards = sr.explore(truth.mdp, episodes=episodes, method="uniform", seed=0), truth.rng.normal(size=(5, 3))
    record, seen = data.record, np.zeros((2, *truth.p.shape))
    np.add.at(seen, (record.terminated * 1, record.steps(), record.state, record.action, record.next_state), 1)
    seen = seen if per_step else seen.sum(axis=1, keepdims=True).repeat(4, axis=1)
    seen[0] += seen.sum(axis=(0, 4))[..., None] == 0
    seen /= seen.sum(axis=(0, 4))[..., None]
    start = np.bincount(record.state[record.offsets[:-1]], minlength=5) / episodes
    observed = SimpleNamespace(p=seen.sum(axis=0), ends=seen[1], available=truth.available, start=start)

    solution = sr.solve(data, sr.Tasks.from_array(rewards[None]), planner="plugin", discount=0.9, certify=False)
    assert solution.table["value"][0] == pytest.approx(textbook_value(observed, rewards[..., None], 0.9))
