import numpy as np
import pytest
from support.textbook import random_model
from support.watching import assert_greedy, watch

from scoutrl.exploration.explorers import ZeroRMax


@pytest.mark.parametrize("n_actions", [3, 6])
def test_every_policy_is_optimal_for_the_known_states_model(n_actions):
    model, m = random_model(4, n_actions=n_actions, per_step=True), 4
    for now in watch(model.mdp, ZeroRMax(m=m), 250):
        known = ((now.visits >= m) | ~model.available).all(axis=2)
        table, after = np.zeros(now.visits.shape), np.zeros(5)
        for h in reversed(range(4)):
            table[h] = np.where(known[h, :, None], now.p[h] @ after, -now.visits[h])  # unknown: the least tried
            after = np.where(known[h], np.where(model.available, table[h], -np.inf).max(axis=1), 1 + after)
        assert_greedy(now.policy, table, model.available)
    assert known.mean() > 0.5
