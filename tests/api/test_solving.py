"""What `solve` proves, what it withholds, and the traps that would make a certificate false."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support.adversaries import holds, true_values, undeclared
from support.textbook import random_model

import scoutrl as sr
from scoutrl.api.stopping import certified_gap
from scoutrl.certification.premises import POOLED_SHARE
from scoutrl.core.policy import FALLBACK


@pytest.fixture(scope="module")
def river():
    mdp = sr.envs.river_swim(4, horizon=6)
    return mdp, sr.explore(mdp, episodes=3000, seed=0)


def is_null(solution):
    return np.isnan(solution.bounds[:3]).all()


def covers(mdp, solution):
    truth = sr.evaluate(mdp, solution)
    return all(holds(solution.bounds, i, truth["value"][i], truth["optimal"][i]) for i in range(len(solution)))


@pytest.mark.parametrize("planner", ["cautious", "plugin", sr.planners.NPG(eta=0.5, iterations=2)])
def test_a_known_model_has_exact_bounds_with_any_planner(planner):
    model = random_model(0)
    rewards = model.rng.normal(size=(5, 3))
    solution = sr.solve(model.mdp, sr.Tasks.from_array(rewards[None]), planner=planner, discount=0.9)
    value, best = true_values(model, rewards[..., None], solution.policy(), 0.9)
    assert np.ravel(solution.bounds) == pytest.approx([value, best, best - value, best - value])


def test_bounds_hold_the_value_and_the_estimate(river):
    mdp, data = river
    solution = sr.solve(data, sr.Tasks.reach(range(4)))
    low, high, gap, estimate = solution.bounds
    assert covers(mdp, solution) and gap.max() < 0.1
    assert (low <= solution.value).all() and (solution.value <= high).all()
    assert (estimate <= gap).all() and (gap <= high - low).all()
    assert certified_gap(data, solution.tasks, 0.05) == gap.max()


def test_a_task_has_the_same_bounds_in_any_company(river):
    rewards = np.random.default_rng(0).random((20, 4, 2))
    many, few = (sr.solve(river[1], sr.Tasks.from_array(part)).bounds[:3] for part in (rewards, rewards[-2:]))
    assert np.array(many)[:, -2:] == pytest.approx(np.array(few))


def test_certify_false_returns_the_same_policies_and_no_bounds(river):
    plain, proved = sr.solve(river[1], certify=False), sr.solve(river[1])
    assert is_null(plain) and not plain.assumptions
    assert np.array_equal(plain.policy().table, proved.policy().table)


def test_the_result_says_what_it_assumes(river):
    said = " ".join(sr.solve(river[1], to_go=(0, 6)).assumptions)
    assert all(part in said for part in ("Markov", "every step", "lies in [0, 1]", "[0, 6]", "all 2 actions"))
    assert "every step" not in " ".join(sr.solve(river[1], per_step=True).assumptions)
    assert FALLBACK in sr.solve(undeclared(river[1])).notes
    assert FALLBACK not in sr.solve(river[1]).notes


def test_a_range_is_never_read_off_the_data(river):
    data = replace(river[1], reward_ranges={"reward": None})
    assert is_null(sr.solve(data)) and "reward_range=" in sr.solve(data).withheld[0]
    assert covers(river[0], sr.solve(data, reward_range=(0, 1)))
    assert is_null(sr.solve(undeclared(data), sr.Tasks.from_function(lambda state: state / 3)))
    with pytest.raises(sr.ScoutError, match="no amount of data.*reward_range="):
        certified_gap(data, sr.Tasks.recorded(), 0.05)


@pytest.mark.parametrize("kind", ["sampled", "known", "by outcome"])
def test_a_reward_outside_its_range_withholds_that_task_alone(river, kind):
    tasks = {
        "sampled": sr.Tasks.from_samples(np.outer([1, 2], river[1].record.rewards[:, 0]), ["fine", "wide"]),
        "known": sr.Tasks.from_function({"fine": lambda state: state / 3, "wide": lambda state: state}),
        "by outcome": sr.Tasks.from_function({"fine": lambda next_state: 1, "wide": lambda next_state: -next_state}),
    }[kind]
    solution = sr.solve(river[1], tasks, reward_range=(0, 1))
    assert np.isnan(solution.bounds.gap_bound).tolist() == [False, True]
    assert "'wide' lie outside" in solution.withheld[0]


def test_mixtures_and_objections_withhold_every_bound(river):
    mixed = sr.solve(river[1].head(50), planner="ucbzero")
    assert is_null(mixed) and "mixture" in mixed.withheld[0]
    objected = sr.solve(replace(river[1], objections=("The mask varies.",)), markov=True)
    assert np.isnan(objected.bounds).all() and objected.withheld == ("The mask varies.",)


@pytest.mark.parametrize(("first", "second", "discount"), [(-10, 11, 1.0), (11, -10, 1.0), (11, -10, 0.1)])
def test_to_go_bounds_what_is_still_to_come_and_not_the_return(first, second, discount):
    rewards = np.array([first, second]).reshape(2, 1, 1) + np.zeros((2, 1, 2))
    mdp = sr.MDP(np.ones((1, 2, 1)), start=0, horizon=2)
    tasks = sr.Tasks.from_array(rewards[None], axes="task,step,state,action", to_go=sorted([second, 1]))
    solution = sr.solve(sr.explore(mdp, episodes=2000, seed=0), tasks, discount=discount)
    assert covers(mdp, solution) and solution.bounds.value_high - solution.bounds.value_low < 0.2


def test_to_go_tightens_and_a_false_one_can_be_refuted(river):
    data, tasks = river[1].head(30), sr.Tasks.from_array(np.ones((1, 4, 2)))
    assert sr.solve(data, to_go=(0, 3)).bounds.value_high == 3 < sr.solve(data).bounds.value_high
    assert "to_go" in sr.solve(river[1], tasks, to_go=(0, 1)).withheld[0]


def test_a_state_that_was_never_listed_may_be_worth_the_most():
    data = undeclared(sr.explore(sr.MDP(np.ones((1, 2, 1)), start=0, horizon=10), episodes=100, seed=0))
    assert sr.solve(data, sr.Tasks.reach(["elsewhere"])).bounds.value_high > 0.05
    assert sr.solve(data, sr.Tasks.from_function(lambda state: 0), reward_range=(-1, 0)).bounds.value_low < -0.5


def test_an_unknown_mask_may_refuse_the_policys_action():
    """State 1 is listed and never seen: its best action might not be available."""
    mdp = sr.MDP(np.tile([1.0, 0.0], (2, 3, 1)), start=0, horizon=1)
    data = replace(sr.explore(mdp, episodes=10, seed=0), start=np.array([0.0, 1.0]))
    assert sr.solve(data, sr.Tasks.from_array([[[0, 0, 0], [0.2, 1, 0.5]]])).bounds.value_low == pytest.approx(0.2)


def test_an_action_that_is_not_available_may_be_worth_anything():
    mdp = sr.MDP(np.ones((1, 2, 1)), start=0, horizon=1, available=[[True, False]])
    solution = sr.solve(sr.explore(mdp, episodes=500, seed=0), sr.Tasks.from_function(lambda: 2), reward_range=(-5, 5))
    stray = replace(solution.policy(), table=np.ones((1, 1), np.int8))
    assert np.ravel(solution.certifier.value_interval(solution.tasks, [stray])).tolist() == [-5, 5]


def test_delta_is_split_where_the_data_decides_on_pooling(river):
    changing = random_model(0, per_step=True).mdp
    for data, tasks in [(river[1], None), (sr.explore(changing, episodes=3000, seed=0), sr.Tasks.reach([1]))]:
        decided, share = sr.solve(replace(data, per_step=None), tasks), abs(data.per_step - POOLED_SHARE)
        assert decided.per_step == data.per_step
        assert np.array(decided.bounds[:3]) == pytest.approx(
            np.array(sr.solve(data, tasks, delta=0.05 * share).bounds[:3])
        )
    for known in (True, None):
        assert "per_step=True" in sr.solve(replace(data, per_step=known), tasks, per_step=False).withheld[0]


def test_draws_whose_means_depend_on_the_step_are_not_pooled(river):
    means = sr.Tasks.from_array([[1.0, 0, 0, 0, 0, 0]], axes="task,step")
    solution = sr.solve(river[1], sr.Tasks.bernoulli(means).blend([2.0]))
    assert solution.per_step and covers(river[0], solution)


def test_a_refuted_state_withholds_the_bounds_unless_asserted():
    coins = np.random.default_rng(0).integers(2, size=600)
    rows = [(k, h, s, 0, n, 0.0) for k, c in enumerate(coins) for h, (s, n) in enumerate([(c, 2), (2, c + 3)])]
    frame = pl.DataFrame(rows, ["episode", "step", "state", "action", "next_state", "reward"], orient="row")
    data, tasks = sr.read_logs(frame, ends="terminated"), sr.Tasks.reach([3])
    assert is_null(sr.solve(data, tasks)) and "markov=True" in sr.solve(data, tasks).withheld[0]
    assert not is_null(sr.solve(data, tasks, markov=True))


def purchases(seed, users=400):
    """One offer, and then a user who took it (with chance 0.3 or 0.4) pays 1."""
    rng = np.random.default_rng(seed)
    offer = rng.integers(2, size=users)
    took = rng.random(users) < 0.3 + 0.1 * offer
    first = pl.DataFrame({"episode": range(users), "step": 0, "state": "new", "action": offer, "reward": 0.0})
    second = first.with_columns(step=1, state=np.where(took, "took", "passed"), action=0 * offer, reward=took * 1.0)
    return first.with_columns(terminated=False), second.with_columns(terminated=True), took


def holds_on_purchases(frame, **options):
    solution = sr.solve(sr.read_logs(frame, rewards={"reward": (0, 1)}, **options), to_go=(0, 1))
    return holds(solution.bounds, 0, 0.3 + 0.1 * solution.policy().act("new", 0), 0.4), solution


@pytest.mark.parametrize("seed", range(10))
def test_logs_sorted_by_outcome_give_the_same_true_bounds(seed):
    first, second, took = purchases(seed)
    renumbered = [part.with_columns(episode=np.argsort(np.argsort(~took))).sort("episode") for part in (first, second)]
    (_, plain), (true, ordered) = (holds_on_purchases(pl.concat(parts)) for parts in ((first, second), renumbered))
    assert true and np.array(ordered.bounds[:3]) == pytest.approx(np.array(plain.bounds[:3]))


@pytest.mark.parametrize("seed", range(5))
def test_users_who_leave_with_no_last_row_count_as_the_worst_and_the_best(seed):
    first, second, took = purchases(seed, 4000)
    frame = pl.concat([first, second.filter(took | (np.arange(4000) % 4 == 0))])
    true, solution = holds_on_purchases(frame, ends="unknown")
    assert true and solution.bounds.value_low > 0.2 and "worst case" in " ".join(solution.assumptions)
    dropped = sr.solve(replace(solution.source, missing_at_random=True), to_go=(0, 1))
    assert dropped.bounds.value_low > 0.4  # as false as the claim that they were cut off at random


def test_the_bound_for_every_reward_holds_and_falls():
    model = random_model(1, 4, 2, horizon=3)
    run = sr.explore(model.mdp, episodes=40_000, seed=0)
    gaps = [certified_gap(run.head(episodes), None, 0.05) for episodes in (1, 2500, 40_000)]
    assert gaps[0] == 3 and gaps[2] < 0.3 * gaps[1] < 0.5
    tasks = sr.Tasks.from_array(model.rng.integers(2, size=(64, 3, 4, 2)), axes="task,step,state,action")
    assert sr.solve(run.head(2500), tasks).bounds.gap_bound.max() <= gaps[1]


def test_no_data_gives_the_trivial_bounds(river):
    solution = sr.solve(river[1].head(0), sr.Tasks.reach([3]))
    assert np.ravel(solution.bounds[:3]).tolist() == [0, 1, 1]


@pytest.mark.parametrize("option", [{"delta": 0}, {"discount": 1.5}, {"per_step": "no"}, {"planner": "best"}])
def test_bad_options_are_refused(river, option):
    with pytest.raises(sr.ScoutError, match=next(iter(option))):
        sr.solve(river[1], **option)
