"""RF-UCRL and RF-Express against their formulas on dense arrays."""

import math

import numpy as np
import pytest
from support.textbook import random_model
from support.watching import assert_greedy, watch

import scoutrl as sr
from scoutrl.exploration.explorers import RFUCRL, PooledRFExpress, PooledRFUCRL, RFExpress


def ucrl_table(now, available, method):
    horizon, n_states, n_actions = now.visits.shape
    g, n = method.discount, np.maximum(now.visits, 1)
    beta = np.log(2 * n_states * n_actions * horizon / method.delta)
    beta = beta + (n_states - 1) * np.log(math.e * (1 + n / (n_states - 1)))
    reach = [g * sum(g**i for i in range(m)) for m in range(horizon + 1)]
    caps = [reach[horizon - h] for h in range(1, horizon + 1)]
    if method.capped:
        bonus = [cap * np.sqrt(2 * beta[h] / n[h]) for h, cap in enumerate(caps)]
    else:
        bonus = [reach[horizon - h] * np.sqrt(beta[h] / n[h]) for h in range(horizon)]
    return backward(now, available, method, bonus, caps, g)


def express_table(now, available, method):
    horizon, n_states, n_actions = now.visits.shape
    n = np.maximum(now.visits, 1)
    beta = np.log(3 * n_states * n_actions * horizon / method.delta) + n_states * np.log(8 * math.e * (n + 1))
    return backward(now, available, method, 15 * horizon**2 * beta / n, [horizon] * horizon, 1 + 1 / horizon)


def backward(now, available, method, bonus, caps, carry):
    table, after = np.zeros(now.visits.shape), np.zeros(len(available))
    for h in reversed(range(len(table))):
        tried = method.scale * bonus[h] + carry * now.p[h] @ after
        if method.capped:
            table[h] = np.where(now.visits[h] > 0, np.minimum(caps[h], tried), caps[h])
        else:
            table[h] = np.where(now.visits[h] > 0, tried, bonus[h] + carry * after.mean())
        after = np.where(available, table[h], -np.inf).max(axis=1)
    return table, np.reshape(caps, (-1, 1, 1))


@pytest.mark.parametrize(
    ("method", "table_of", "n_actions", "per_step"),
    [
        (RFUCRL(), ucrl_table, 2, True),
        (RFUCRL(scale=0.05, discount=0.9, pooled=True), ucrl_table, 4, False),
        (PooledRFUCRL(discount=0.9), ucrl_table, 3, False),
        (PooledRFUCRL(scale=0.3), ucrl_table, 9, False),
        (PooledRFUCRL(), ucrl_table, 3, True),
        (RFExpress(scale=1e-4), express_table, 3, True),
        (PooledRFExpress(), express_table, 3, False),
    ],
)
def test_every_policy_is_greedy_for_the_papers_table(method, table_of, n_actions, per_step):
    model = random_model(1, n_states=12, n_actions=n_actions, per_step=per_step)
    for now in watch(model.mdp, method, 250, pooled=method.pooled and not per_step):
        table, caps = table_of(now, model.available, method)
        assert_greedy(now.policy, table, model.available, caps if method.capped else None)
        starts = now.history.counts().starts > 0
        assert method.notes()["stopping_statistic"] == pytest.approx(table[0][starts][model.available[starts]].max())


@pytest.mark.parametrize(
    ("kind", "epsilon", "rule"),
    [(RFUCRL, 1.0, lambda e: e), (RFExpress, 12.0, lambda w: 3 * math.e * math.sqrt(w) + w)],
)
def test_it_stops_at_the_first_episode_that_meets_the_rule(kind, epsilon, rule):
    chain = sr.envs.double_chain(3, horizon=3)
    data = sr.explore(chain, episodes=10**6, method=kind(epsilon=epsilon), seed=0)
    before = sr.explore(chain, episodes=data.episodes - 1, method=kind(), seed=0)
    assert rule(data.origin["stopping_statistic"]) <= epsilon / 2 < rule(before.origin["stopping_statistic"])


def test_rf_ucrl_matches_the_error_bound_that_its_authors_logged():
    method = PooledRFUCRL(discount=0.99)
    data = sr.explore(sr.envs.double_chain(5, 0.1, horizon=10), episodes=1173, method=method, seed=0)
    assert data.origin["stopping_statistic"] == pytest.approx(8.738, rel=0.01)


def test_growth_plans_only_when_the_episodes_have_grown_by_that_share():
    runs = watch(sr.envs.double_chain(5, horizon=4), method := PooledRFUCRL(growth=0.5), 30)
    statistics = [method.notes()["stopping_statistic"] for _ in runs]
    assert (np.flatnonzero(np.diff(statistics)) + 2).tolist()[-5:] == [5, 8, 12, 18, 27]


def test_memory_follows_the_transitions_seen():
    *_, now = watch(sr.envs.garnet(100, horizon=10), method := PooledRFUCRL(), 100, pooled=True)
    assert len(method.tables.ledger.successor) <= 16 * (np.count_nonzero(now.p[0]) + 11)
