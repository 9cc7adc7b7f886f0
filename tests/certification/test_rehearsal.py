"""Early policies, and the lower bound that comes from playing them on later outcomes."""

from collections import defaultdict, deque
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import betaln
from support.adversaries import holds, rebuilt, true_values, undeclared
from support.textbook import random_model

import scoutrl as sr
from scoutrl.certification.certifier import Certifier
from scoutrl.certification.rehearsal import least_chance, rehearsed_values
from scoutrl.core.counts import Counts
from scoutrl.planning.early import are_early

ALWAYS = sr.planners.Cautious(slack=0.99)


def rehearse(data, cut, policy, target, per_step):
    """Successes and failures, from the data's table."""
    seen, starts, queues = set(), [], defaultdict(deque)
    for episode, step, state, action, arrival, ended in data.to_frame().iter_rows():
        if episode < cut:
            seen.add((step * per_step, state))
        else:
            starts += [state] * (step == 0)
            queues[step * per_step, state, action].append((arrival, ended))
    results = []
    for state in starts:
        for step in range(data.horizon):
            if state == target or (step * per_step, state) not in seen:
                break
            if not (queue := queues[step * per_step, state, policy.act(state, step)]):
                return results.count(True), results.count(False)
            state, ended = queue.popleft()
            if ended:
                break
        results.append(state == target)
    return results.count(True), results.count(False)


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_a_plain_transcription(seed):
    per_step, model = seed % 2 == 1, random_model(seed, 5, 3, horizon=6, per_step=seed % 2 == 1)
    data, tasks = sr.explore(model.mdp, episodes=500, seed=seed), sr.Tasks.reach(range(5))
    counts = Counts(undeclared(data) if seed > 3 else data, per_step)
    policies = ALWAYS.plan(counts, tasks, 1.0).policies
    found = rehearsed_values(counts, tasks, policies, 1.0, 0.05)
    tested = np.flatnonzero(~np.isnan(found)).tolist()
    assert tested
    for target in tested:
        results = rehearse(data, 128, policies[target], target, per_step)
        assert found[target] == pytest.approx(least_chance(*results, 0.04 * 0.05 / (10 * 5)))


@pytest.mark.parametrize("chance", [0.3, 0.8, 0.95])
def test_the_least_chance_holds_at_all_sizes_at_once(chance):
    """Exactly, over every sequence of 150 tosses."""
    level, alive = 0.2, np.ones(1)
    for n in range(1, 151):
        alive = np.convolve(alive, [1 - chance, chance])
        alive *= [least_chance(k, n - k, level) <= chance for k in range(n + 1)]
    assert level / 20 < 1 - alive.sum() <= level


def test_the_least_chance_is_where_the_wealth_reaches_its_limit():
    p = least_chance(90, 10, 0.01)
    assert betaln(91, 10.2) - betaln(1, 0.2) - 90 * np.log(p) - 10 * np.log1p(-p) == pytest.approx(
        np.log(100), abs=0.002
    )
    assert least_chance(0, 0, 0.01) == least_chance(0, 50, 0.01) == 0


def test_later_episodes_have_no_say_in_an_early_policy():
    """Two runs share their first 32 episodes, and then find different states."""
    grid, tasks = sr.envs.slippery_grid(12, slip=0.3, horizon=8), sr.Tasks.reach([1, 12, 13])
    head = sr.explore(grid, episodes=32, method="uniform", seed=0)
    runs = [sr.explore(grid, episodes=90, start_from=head, seed=seed) for seed in (1, 2)]
    one, other = (sr.solve(run, tasks, planner=ALWAYS, certify=False) for run in runs)
    latest = [sr.solve(run, tasks, planner=sr.planners.Cautious(slack=0), certify=False) for run in runs]
    seen = np.unique(head.record.state)
    assert all(np.array_equal(one.policy(i).table[:, seen], other.policy(i).table[:, seen]) for i in range(3))
    assert not np.array_equal(*(result.policy(2).table[:, seen] for result in latest))


def lottery(seed):
    """Twelve tickets of nearly the same chance, so the one that looks best was lucky. State 1 wins."""
    model, p = random_model(seed, 3, 12, horizon=1, masked=False), np.zeros((3, 12, 3))
    wins = model.rng.uniform(0.75, 0.8, 12)
    p[0, :, 1], p[0, :, 2], p[1, :, 1], p[2, :, 2] = wins, 1 - wins, 1, 1
    return rebuilt(model, p, 0 * p, np.eye(3)[0])


class Flatterer(sr.Explorer):
    """Plays the tickets that are ahead, and leaves one as soon as it falls behind."""

    def propose(self, history):
        record = history.recorder.data().record
        wins, tries = (np.bincount(record.action, weights, 12) for weights in (record.next_state == 1, None))
        return sr.Proposal(np.full((1, 3), ((wins + 2) / (tries + 2)).argmax()), 4)


def failures(seeds, scale):
    """Runs with a false bound, and those in which a rehearsal gave `value_low`."""
    failed = decided = 0
    for seed in seeds:
        model = lottery(seed) if seed % 2 else random_model(seed, 4, 2, horizon=5, per_step=seed % 4 == 0)
        targets = [1] if seed % 2 else range(4)
        tasks, method = sr.Tasks.reach(targets), Flatterer() if seed % 2 else sr.explorers.PooledRFExpress(growth=0.2)
        run, wrong, won = sr.explore(model.mdp, episodes=400, method=method, seed=seed), False, False
        for episodes in (100, 250, 400):
            counts = Counts(run.head(episodes), run.per_step)
            policies = ALWAYS.plan(counts, tasks, 1.0).policies
            low, bounds = (
                rehearsed_values(counts, tasks, policies, 1.0, 0.5, scale),
                Certifier(counts, 0.5).certify(tasks, policies),
            )
            won |= (low == bounds.value_low).any()
            bounds = bounds._replace(value_low=np.fmax(low, bounds.value_low))
            wrong |= not all(holds(bounds, i, *true_values(model, x, policies[i])) for i, x in enumerate(targets))
        failed, decided = failed + wrong, decided + won
    return failed, decided


def test_the_bound_holds_against_luck_and_a_collector_that_exploits_it():
    failed, decided = failures(range(200), scale=1)
    assert failed <= 0.04 * 0.5 * 200 and decided >= 20


def test_a_shrunken_bound_fails():
    assert failures(range(40), scale=100)[0] > 10


@pytest.fixture(scope="module")
def locked():
    return sr.explore(sr.envs.combination_lock(), episodes=1200, seed=0)


def test_it_narrows_the_bound_for_little_loss(locked):
    tasks, lock = sr.Tasks.reach([5, 11]), sr.envs.combination_lock()
    kept, latest = (sr.solve(locked, tasks, planner=p) for p in ("cautious", sr.planners.Cautious(slack=0)))
    assert (kept.bounds.gap_bound < 0.75 * latest.bounds.gap_bound).all()
    assert kept.value == pytest.approx(latest.value, abs=0.005) and sr.evaluate(lock, kept)["gap"].max() < 0.005
    plain = sr.solve(locked, tasks, certify=False)
    assert all(np.array_equal(plain.policy(i).table, kept.policy(i).table) for i in range(2))


def test_it_needs_the_order_of_collection_and_a_plain_target(locked):
    def is_used(data, tasks, **options):
        result = sr.solve(data, tasks, **options)
        return are_early(result.certifier.counts, tasks, result.policies, result.discount).any()

    tasks, logs = sr.Tasks.reach([5]), sr.read_logs(locked.to_frame(), ordered=True)
    assert is_used(locked, tasks)
    assert not is_used(logs, tasks) and not is_used(replace(locked, ordered=False), tasks)
    assert not is_used(sr.explore(sr.envs.combination_lock(), episodes=100, start_from=logs, seed=1), tasks)
    assert not is_used(sr.explore(sr.envs.combination_lock(horizon=19), episodes=100, start_from=locked, seed=1), tasks)
    assert not is_used(locked, tasks, discount=0.999) and not is_used(locked, sr.Tasks.reach([5], steps=5))
    assert not is_used(locked, tasks, planner="plugin")


def test_a_live_system_may_hand_back_its_short_episodes_first():
    """Those are the successes here, which come with chance 0.8."""
    live, rng = sr.Live(1, 3), np.random.default_rng(0)
    won, lost = (
        [("s", 0, "m", False), ("m", 0, "goal", True)],
        [("s", 0, "x", False), ("x", 0, "y", False), ("y", 0, "dead", False)],
    )
    for size in (128, 1300):
        live.add(sorted((won if rng.random() < 0.8 else lost for _ in range(size)), key=len))
    assert 0.7 < sr.solve(live.data, sr.Tasks.reach(["goal"])).bounds.value_low[0] <= 0.8


def test_advice_looks_past_the_luck_of_a_rehearsal():
    tasks = sr.Tasks.reach([15])
    data = sr.explore(sr.envs.slippery_grid(4, slip=0.3, horizon=8), episodes=1500, tasks=tasks, seed=3)
    kept, latest = (sr.solve(data, tasks, planner=p) for p in (ALWAYS, sr.planners.Cautious(slack=0)))
    assert (
        10**5
        < sr.advise(kept, epsilon=0.002)["more_episodes"][0]
        <= 1.1 * sr.advise(latest, epsilon=0.002)["more_episodes"][0]
    )


def test_it_speaks_only_of_a_policys_own_target(locked):
    tasks, counts = sr.Tasks.reach([5, 11]), Counts(locked)
    policies = sr.planners.Cautious().plan(counts, tasks, 1.0).policies
    assert not np.isnan(rehearsed_values(counts, tasks, policies, 1.0, 0.05)).any()
    assert np.isnan(rehearsed_values(counts, tasks, policies[::-1], 1.0, 0.05)).all()


def test_aiming_plays_the_early_policy():
    """A far corner is certified before the balls say anything of it."""
    grid, tasks = sr.envs.slippery_grid(), sr.Tasks.reach([66])
    data = sr.explore(grid, epsilon=0.1, tasks=tasks, episodes=2000, seed=0)
    assert data.origin["stopped"] == "certified" and sr.solve(data, tasks).bounds.gap_bound[0] <= 0.1
    assert sr.solve(data, tasks, planner="plugin").bounds.gap_bound[0] > 0.2
