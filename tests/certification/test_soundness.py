"""The guarantee, against exact values: over seeded runs, and for the worst models that the balls still hold."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr
from support.adversaries import FAMILIES, holds, true_values, undeclared, with_transitions
from support.textbook import random_model

import scoutrl as sr
from scoutrl.certification.certifier import Certifier
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import MISSING

DELTA = 0.1


def draw_tasks(model, kind):
    """Tasks, and each one's rewards for `true_values`."""
    rng, (horizon, n_states, n_actions, _) = model.rng, model.p.shape
    if kind == "reach":
        return sr.Tasks.reach(range(n_states)), range(n_states)
    if kind == "edges":
        rewards = rng.choice([-10.0, 0.0, 11.0], (2, horizon, n_states, n_actions, n_states))
        return sr.Tasks.from_array(rewards, axes="task,step,state,action,next", reward_range=(-10, 11)), rewards
    means = rng.random((2, n_states, n_actions))
    if kind == "known":
        means = -(means**4)
        means[:, -1] = [[1], [-1]]
        return sr.Tasks.from_array(means, reward_range=(-1, 1)), means[..., None]
    drawn = sr.Tasks.bernoulli(means, seed=int(rng.integers(1000)))
    if kind == "sampled":
        return drawn, means[..., None]
    return drawn.blend([[1, -2], [0.5, 0.5]]), np.tensordot([[1, -2], [0.5, 0.5]], means, 1)[..., None]


KINDS = ("reach", "known", "edges", "sampled", "blend")


def run_fails(seed, scale=1.0):
    """One adaptive run, looked at as it grows."""
    model, discount = FAMILIES[seed % 4](seed), 0.8 if seed % 7 == 0 else 1.0
    tasks, truth = draw_tasks(model, KINDS[seed % 5])
    run = sr.explore(model.mdp, episodes=400, method=sr.explorers.PooledRFExpress(growth=0.2), seed=seed)
    for episodes in (6, 50, 400):
        data = undeclared(run.head(episodes)) if seed % 3 == 0 else run.head(episodes)
        counts = Counts(data, data.per_step)
        policies = sr.planners.Plugin().plan(counts, tasks, discount).policies
        bounds = Certifier(counts, DELTA, scale=scale).certify(tasks, policies, discount)
        if not all(holds(bounds, i, *true_values(model, truth[i], policies[i], discount)) for i in range(len(tasks))):
            return True
    return False


def test_the_guarantee_holds_over_a_thousand_runs():
    assert sum(map(run_fails, range(1000))) <= DELTA * 1000


def test_shrunken_sets_break_it():
    assert sum(run_fails(seed, scale=30) for seed in range(120)) > 2 * DELTA * 120


def on_the_edge(centre, radius, direction):
    """The last point towards `direction` that the ball holds."""

    def excess(t):
        return rel_entr(centre, (1 - t) * centre + t * direction).sum() - radius

    t = 1 - 1e-12 if excess(1 - 1e-12) <= 0 else brentq(excess, 0, 1 - 1e-12)
    return (1 - t) * centre + t * direction


@pytest.mark.parametrize("seed", range(9))
def test_the_bounds_hold_for_the_worst_models_in_the_balls(seed):
    """Climb towards the largest gap, by moving one row at a time along its ball's edge."""
    model, n_states = random_model(seed, 3, 2, horizon=3, ending=seed % 2), 3
    rng, (tasks, truth) = model.rng, draw_tasks(model, KINDS[seed % 3])
    counts = Counts(sr.explore(model.mdp, episodes=1500, method="uniform", seed=seed))
    planner = sr.planners.NPG(eta=1, iterations=5) if seed > 5 else sr.planners.Plugin()
    policies, certifier = planner.plan(counts, tasks, 1.0).policies, Certifier(counts, DELTA)
    bounds, (low, high) = certifier.certify(tasks, policies), certifier.value_interval(tasks, policies)
    centres, radii = certifier.balls().centre.to_matrix(2 * n_states).toarray(), certifier.balls().radius
    rows, worst = centres.copy(), 0.0
    for _ in range(250):
        trial, row = rows.copy(), rng.choice(np.flatnonzero(np.isfinite(radii)))
        direction = rng.dirichlet(np.full(2 * n_states, 0.2)) + 1e-9
        direction[n_states:] *= row < len(rows) - 1 and rng.random() < 0.3
        trial[row] = on_the_edge(centres[row], radii[row], direction / direction.sum())
        going, ends = (np.broadcast_to(x.reshape(model.p.shape[1:]), model.p.shape) for x in np.hsplit(trial[:-1], 2))
        value, best = true_values(
            with_transitions(model, going + ends, ends, trial[-1, :n_states]), truth[1], policies[1]
        )
        assert holds(bounds, 1, value, best)
        assert low[1] <= value <= high[1] <= bounds.value_high[1] + 1e-12
        if best - value >= worst:
            rows, worst = trial, best - value


def test_the_gap_bound_is_attained_where_two_rows_decide_it():
    model = FAMILIES[3](0)
    counts = Counts(sr.explore(model.mdp, episodes=4000, method="uniform", seed=0))
    counts = Counts(replace(counts.data, start=model.start))
    tasks, certifier = sr.Tasks.reach([1], steps=1), Certifier(counts, DELTA)
    policies = sr.planners.Plugin().plan(counts, tasks, 1.0).policies
    centres, radii = certifier.balls().centre.to_matrix(3).toarray(), certifier.balls().radius
    taken = policies[0].act(0, 0)
    best = on_the_edge(centres[1 - taken], radii[1 - taken], np.eye(3)[1])[1]
    value = on_the_edge(centres[taken], radii[taken], np.eye(3)[2])[1]
    assert best - value <= certifier.certify(tasks, policies).gap_bound[0] <= 1.05 * (best - value)


@pytest.mark.parametrize("hidden", [1, 2])
def test_outcomes_that_hide_themselves_or_are_cut_off(hidden):
    """One outcome hides with chance 1/2, and the run's later episodes are cut off more and more often."""
    model, tasks, failures = FAMILIES[3](0), sr.Tasks.reach([1]), np.zeros(2)
    for seed in range(40):
        data, rng = sr.explore(model.mdp, episodes=1500, method="uniform", seed=seed), np.random.default_rng(seed)
        state, arrival = data.record.state, data.record.next_state
        leaves = (state == 0) & (arrival == hidden) & (rng.random(len(state)) < 0.5)
        arrival[leaves | (rng.random(len(state)) < np.linspace(0, 0.1, len(state)))] = MISSING
        for at_random in (False, True):
            counts = Counts(replace(data, missing_at_random=at_random))
            policies = sr.planners.Plugin().plan(counts, tasks, 1.0).policies
            bounds = Certifier(counts, DELTA).certify(tasks, policies)
            failures[int(at_random)] += not holds(bounds, 0, *true_values(model, 1, policies[0]))
    assert failures[0] <= DELTA * 40 < failures[1]
