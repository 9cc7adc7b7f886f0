"""Confidence sets for a row's distribution and for a mean."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr
from support.adversaries import undeclared

import scoutrl as sr
from scoutrl.certification.balls import STRENGTHS, Balls, _fit, confidence_balls, highest, row_level
from scoutrl.certification.means import least_mean
from scoutrl.core.counts import Counts
from scoutrl.core.model import Rows


def fit(counts, level):
    """Centres and radii for dense counts [rows, outcomes]."""
    weights, radius = np.zeros(np.count_nonzero(counts)), np.full(len(counts), np.inf)
    indptr = np.append(0, np.count_nonzero(counts, axis=1).cumsum())
    _fit(indptr, counts[counts > 0] * 1.0, np.full(len(counts), np.log(len(STRENGTHS) / level)), weights, radius)
    centres = np.zeros(counts.shape)
    centres[counts > 0] = weights
    return centres / np.maximum(centres.sum(axis=1, keepdims=True), 1e-300), radius


def wealth(outcomes, p, strength):
    """The bet, one outcome at a time."""
    seen, total = np.zeros(len(p)), 0.0
    for t, x in enumerate(outcomes):
        total += np.log((strength * p[x] + seen[x]) / (strength + t) / p[x])
        seen[x] += 1
    return np.exp(total)


@pytest.mark.parametrize("n", [3, 40, 600])
def test_a_distribution_outside_the_ball_has_lost_its_bet(n):
    rng, outside = np.random.default_rng(n), 0
    for _ in range(40):
        truth = rng.dirichlet(np.full(4, 0.5))
        outcomes = rng.choice(4, n, p=truth)
        (centre,), (radius,) = fit(np.bincount(outcomes, minlength=4)[None], 0.2)
        p = rng.dirichlet(0.3 + truth * n / 15) + 1e-12
        if rel_entr(centre, p).sum() > radius:
            outside += 1
            assert np.mean([wealth(outcomes, p, m) for m in STRENGTHS]) >= 1 / 0.2
    assert outside >= 3


@pytest.mark.parametrize("p", [[0.5, 0.5], [0.98, 0.02], [0.7, 0.2, 0.09, 0.01], [0.6] + [0.01] * 40])
def test_the_ball_holds_at_every_sample_size_at_once(p):
    rng, escapes, shrunken = np.random.default_rng(0), 0, 0
    for _ in range(60):
        centres, radii = fit(np.eye(len(p), dtype=int)[rng.choice(len(p), 250, p=p)].cumsum(axis=0), 0.2)
        distance = rel_entr(centres, p).sum(axis=1)
        escapes, shrunken = escapes + (distance > radii).any(), shrunken + (distance > radii / 5).any()
    assert escapes <= 0.2 * 60 < shrunken


@pytest.mark.parametrize("radius", [1e-6, 1e-3, 0.02, 0.5, 8.0])
def test_the_most_over_a_ball_is_above_the_exact_one_and_close(radius):
    rng, excesses = np.random.default_rng(0), []
    for _ in range(100):
        w, x = rng.dirichlet(np.full(4, 0.6)), rng.normal(size=4) * rng.choice([0, 1, 1, 1])
        top, out = x.max() + rng.choice([0, 0.3]), np.empty((1, 1))
        rows = Rows(np.array([0, 4]), np.arange(4, dtype=np.int32), w)
        balls = Balls(rows, np.array([radius]), -np.expm1([-radius]), np.zeros(1), 0 * w, np.arange(4))
        highest(balls, 0, np.ones(1, bool), np.append(x, top)[:, None], np.empty((0, 1)), 0.0, out, (0,))

        def dual(log, w=w, x=x, top=top):
            return top + np.exp(log) - np.exp(w @ np.log(top - x + np.exp(log)) - radius)

        exact = min(top, minimize_scalar(dual, bounds=(-30, 10), method="bounded").fun)
        assert exact - 1e-8 <= out[0, 0] <= top
        excesses.append((out[0, 0] - exact) / (exact - w @ x + 1e-9))
    assert np.median(excesses) < (0.03 if radius < 0.1 else 0.25)


def test_undeclared_states_share_delta_by_rank():
    data = sr.explore(sr.envs.river_swim(4, horizon=8), episodes=200, seed=0)
    declared, unknown = Counts(data), Counts(undeclared(data))
    assert row_level(declared, 0.05) == 0.05 / 9
    assert row_level(unknown, 0.05) == pytest.approx(0.05 * (9**-0.25 - 10**-0.25))
    assert (confidence_balls(unknown, 0.05).radius > confidence_balls(declared, 0.05).radius).all()


def test_the_start_is_a_row_unless_it_is_given():
    data = sr.explore(sr.envs.river_swim(4, horizon=8), episodes=200, seed=0)
    assert confidence_balls(Counts(data), 0.05).leak[-1] > np.log(1 / 0.05) / 200
    assert confidence_balls(Counts(replace(data, start=np.eye(4)[0])), 0.05).leak[-1] == 0


@pytest.mark.parametrize("draw", [lambda u: u < 0.5, lambda u: u < 0.97, lambda u: 0.6 * (u > 0.01), np.sqrt])
def test_a_mean_stays_above_its_bound(draw):
    x, n = draw(np.random.default_rng(0).random((200, 1000))) * 1.0, np.arange(1.0, 1001)
    average, mean = x.cumsum(axis=1) / n, draw(np.linspace(0, 1, 100_001)).mean()
    margin = average - least_mean(n, average, ((x**2).cumsum(axis=1) - n * average**2).clip(0), 0.1)
    assert (average - mean > margin).any(axis=1).mean() <= 0.1 < (average - mean > margin / 5).any(axis=1).mean()


@pytest.mark.parametrize("n", [80, 300, 20_000])
def test_some_stake_wins_against_the_least_mean(n):
    x = np.random.default_rng(n).random(n) ** 2
    bound = least_mean(np.array([n]), np.array([x.mean()]), np.array([n * x.var()]), 0.05)[0]
    logs = [np.log1p(0.9 * 0.5**j * (x / bound - 1)).sum() for j in range(12)]
    assert np.log(12 / 0.05) <= max(logs) <= 2.5 * np.log(12 / 0.05)


def test_a_margin_follows_the_variance():
    steady, coin = 0.5 - least_mean(np.full(2, 1e5), np.full(2, 0.5), np.array([0, 2.5e4]), 1e-4)
    assert steady < 1e-4
    assert coin < 1.1 * np.sqrt(np.log(12e4) / 2e5)
