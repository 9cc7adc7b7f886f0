import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support.handmade import dataset
from support.textbook import random_model, textbook_value

import scoutrl as sr
from scoutrl.core.episodes import MISSING


def problem(seed, n_tasks=2, **options):
    model = random_model(seed, **options)
    model.rewards = model.rng.random((n_tasks, *model.available.shape))
    model.tasks = sr.Tasks.from_array(model.rewards, list("abcdefgh")[:n_tasks])
    return model


def true_value(model, task, policy, discount=1.0):
    table = policy if isinstance(policy, np.ndarray) else np.eye(model.available.shape[1])[policy.table]
    return textbook_value(model, model.rewards[task][..., None], discount, table)


def values(frame, policy):
    return frame.filter(pl.col("policy") == policy)["value"].to_list()


@pytest.fixture(scope="module")
def shop():
    """In "new", "offer" pays 1 and ends the visit, and "wait" leads to "keen", where "offer" pays 3."""
    p, ends = np.zeros((2, 2, 2, 2))
    p[:, :, 1], ends[:, 1, 1] = 1, 1
    labels = {"states": ["new", "keen"], "actions": ["wait", "offer"], "axes": "state,action,next"}
    return sr.solve(sr.MDP(p, terminating=ends, start="new", horizon=3, rewards=[[0, 1], [0, 3]], **labels))


def test_on_a_known_model_every_policy_has_its_exact_value_on_every_task():
    model = problem(0, n_tasks=3, per_step=True)
    solution = sr.solve(model.mdp, model.tasks, discount=0.9)
    frame = sr.compare(solution)
    expected = [true_value(model, task, policy, 0.9) for policy in solution.policies for task in range(3)]
    assert frame["policy"].unique(maintain_order=True).to_list() == ["best for a", "best for b", "best for c"]
    for column in ("value", "value_low", "value_high"):
        assert frame[column].to_list() == pytest.approx(expected)
    assert sr.compare(solution, tasks=["c", 0])["value"].to_list() == pytest.approx([expected[i] for i in (8, 6, 2, 0)])


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_intervals_from_data_hold_the_true_values(seed, sampled):
    model = problem(seed)
    data = sr.explore(model.mdp, episodes=20_000, method="uniform", seed=seed)
    solution = sr.solve(data, sr.Tasks.bernoulli(model.tasks) if sampled else model.tasks)
    mine = model.rng.random((4, 5, 3)) * model.available
    mine /= mine.sum(axis=2, keepdims=True)
    uniform = np.tile(model.available / model.available.sum(axis=1, keepdims=True), (4, 1, 1))
    truth = [true_value(model, task, policy) for policy in [*solution.policies, uniform, mine] for task in range(2)]
    frame = sr.compare(solution, sr.Policy(data.space, mine))
    assert frame["value"].to_list() == pytest.approx(truth, abs=0.05)
    assert ((frame["value_low"] <= pl.Series(truth)) & (pl.Series(truth) <= frame["value_high"])).all()
    assert (frame["value_high"] - frame["value_low"]).max() < 0.5
    assert frame["value_low"][0] == pytest.approx(solution.table["value_low"][0], abs=0.05)


def test_on_complete_episodes_the_logged_policy_earns_their_mean_return():
    model = problem(1)
    data = sr.explore(model.mdp, episodes=300, seed=0)  # a collector that changes between episodes
    rewards = model.rng.random(data.transitions)
    frame = sr.compare(sr.solve(data, sr.Tasks.from_samples(rewards), per_step=True))
    assert values(frame, "logged") == pytest.approx([rewards.sum() / 300])
    assert frame["value_low"].is_null().all()  # no range was declared


def test_episodes_that_were_cut_off_do_not_lower_the_logged_value():
    data = dataset([[(0, 0, 0, 0, 1)] * 2] * 50, 1, n_actions=1, horizon=5, reward_range=(0, 1))
    assert values(sr.compare(sr.solve(data)), "logged") == pytest.approx([5])


def test_an_action_never_logged_is_not_swapped_for_one_that_was():
    data = dataset([[(0, 0, 0, 1, 0.5)]] * 2000, 1, reward_range=(0, 1))
    data = replace(data, space=replace(data.space, available=np.array([[True, False]])))
    frame = sr.compare(sr.solve(data), {"never": {0: 1}, "rarely": {0: {0: 0.9, 1: 0.1}}})
    never, rarely = frame.tail(2).rows(named=True)
    assert (never["value"], never["no_data"], rarely["no_data"]) == (None, 1, pytest.approx(0.1))
    assert (never["value_low"], never["value_high"]) == pytest.approx((0, 1), abs=1e-9)
    assert 0.4 < rarely["value_low"] <= 0.45 and 0.55 <= rarely["value_high"] < 0.6


def eager(state):
    return "offer"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({"new": "wait", "keen": "offer"}, {"supplied": 3}),
        ({"new": "offer", "elsewhere": "wait"}, {"supplied": 1}),
        ({"new": {"wait": 0.25, "offer": 0.75}, "keen": "offer"}, {"supplied": 1.5}),
        (eager, {"eager": 1}),
        (lambda state, step: "offer" if step == 2 else "wait", {"supplied": 3}),
        ([lambda state: "wait", {"new": "offer"}], {"supplied 1": 0, "supplied 2": 1}),
        ({"new": {"new": "offer"}, "keen": eager}, {"new": 1, "keen": 1}),
        (pl.DataFrame({"State": ["new", "keen"], "Action": ["wait", "offer"]}), {"supplied": 3}),
        (pd.DataFrame({"state": ["new", "keen"], "step": [0, 1], "action": ["wait", "offer"]}), {"supplied": 3}),
    ],
)
def test_forms_of_a_supplied_policy(shop, policy, expected):
    assert dict(sr.compare(shop, policy).select("policy", "value").rows()[1:]) == pytest.approx(expected)


def test_a_policy_typed_into_a_file(shop, tmp_path):
    (tmp_path / "today.csv").write_text("STATE; Action; Probability\nnew; wait; 0,5\nnew; offer; 0,5\nkeen; offer; 1\n")
    assert values(sr.compare(shop, {"today": tmp_path / "today.csv"}), "today") == pytest.approx([2])


def test_exported_policies_come_back_with_their_values(tmp_path):
    model = problem(2)
    labels = {"states": [(s, "=x") for s in range(5)], "actions": ["-", "+", "0"]}
    mdp = sr.MDP(model.p[0], start=model.start, horizon=4, **labels)
    solution = sr.solve(mdp, sr.Tasks.from_array(model.rewards, ["a", "b"], **labels))
    solution.export(tmp_path / "policies.csv")
    frame = sr.compare(solution, {"file": tmp_path / "policies.csv"})
    assert values(frame, "file: a") + values(frame, "file: b") == pytest.approx(frame["value"].to_list()[:4])


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"new": "wait"}, "gives no action in state 'keen' at step 1"),
        ({"new": "ofer"}, "there is no action 'ofer'"),
        ({"new": {"wait": 0.5, "offer": 0.4}}, "sum to 1, in state 'new'"),
        ({"New!": "wait"}, "there is no state 'New!'"),
        (lambda state: 1 / 0, "failed in state 'new' at step 0: ZeroDivisionError"),
        (7, "expected a Policy"),
        ("absent.csv", "absent.csv cannot be read"),
        ({"best for reward": eager}, "is taken"),
        (pl.DataFrame({"state": ["new", "new"], "action": ["wait", "offer"]}), "more than once"),
        (pl.DataFrame({"state": ["new"], "action": ["go"]}), "row 1: 'action' holds 'go'"),
        (pl.DataFrame({"state": ["new"], "choice": ["wait"]}), "has no action column"),
    ],
)
def test_a_faulty_policy_is_refused_by_its_place(shop, policy, message):
    with pytest.raises(sr.ScoutError, match=message):
        sr.compare(shop, policy)


def test_a_known_model_refuses_an_action_that_is_not_available():
    mdp = sr.MDP(np.ones((1, 2, 1)), start=0, horizon=1, rewards=[[1, 2]], available=[[1, 0]])
    with pytest.raises(sr.ScoutError, match="not available in state 0"):
        sr.compare(sr.solve(mdp), {0: 1})


def test_reach_tasks_are_compared_and_have_no_tradeoff():
    solution = sr.solve(sr.envs.double_chain(5, slip=0.0, horizon=2), sr.Tasks.reach([0, 2, 4]))
    assert sr.compare(solution, tasks=[0, 2])["value"].to_list() == [1, 0, 0, 1]
    with pytest.raises(sr.ScoutError, match="reach tasks"):
        sr.tradeoff(solution, 0, 2)


@pytest.mark.parametrize("seed", range(4))
def test_the_tradeoff_is_the_upper_hull_of_all_policies(seed):
    model = problem(seed, n_states=3, n_actions=2, horizon=3, masked=False)
    tables = np.eye(2)[np.reshape(list(itertools.product(range(2), repeat=9)), (-1, 3, 3))]
    every = np.array([[true_value(model, task, table) for task in range(2)] for table in tables])
    curve = sr.tradeoff(model.mdp, "a", "b", tasks=model.tasks, points=100)
    found = curve.select("a", "b").to_numpy()
    weights = np.stack([np.linspace(0, 1, 1001), np.linspace(1, 0, 1001)])
    assert (found @ weights).max(axis=0) == pytest.approx((every @ weights).max(axis=0))
    assert (np.diff(found, axis=0) * (1, -1) > 0).all()
    assert [true_value(model, 1, policy) for policy in curve["policy"]] == pytest.approx(found[:, 1])


def test_the_tradeoff_from_data_has_intervals_and_ignores_units():
    model = problem(5, masked=False)
    data = sr.explore(model.mdp, episodes=5000, seed=0)
    curve = sr.tradeoff(data, 0, 1, tasks=sr.Tasks.bernoulli(model.tasks), points=4)
    assert len(curve) == 4
    for row in curve.rows(named=True):
        assert row["a_low"] < true_value(model, 0, row["policy"]) < row["a_high"] < row["a_low"] + 1
    plain, scaled = (sr.Tasks.from_array(model.rewards * [[[1]], [[unit]]], ["a", "b"]) for unit in (1, 1e6))
    expected = sr.tradeoff(data, 0, 1, tasks=plain, points=4)["a"].to_list()
    assert sr.tradeoff(data, 0, 1, tasks=scaled, points=4)["a"].to_list() == pytest.approx(expected)


def test_objectives_that_agree_give_one_point():
    model = problem(0)
    tasks = sr.Tasks.from_array([model.rewards[0], 2 * model.rewards[0], 0 * model.rewards[0]])
    best = textbook_value(model, model.rewards[0][..., None])
    assert sr.tradeoff(model.mdp, 0, 1, tasks=tasks)["task 0"].to_list() == pytest.approx([best])
    assert sr.tradeoff(model.mdp, 2, 0, tasks=tasks)["task 0"].to_list() == pytest.approx([best])


def test_advice_names_the_pair_with_little_data():
    steps = [(0, a, 0, 1, i % 2) for a, n in enumerate([4000, 40, 4000]) for i in range(n)]
    advice = sr.advise(sr.solve(dataset([[step] for step in steps], 1, n_actions=3, reward_range=(0, 1))))
    assert advice.select("state", "action", "visits").row(0) == (0, 1, 40)
    assert advice["share"][0] > 0.7
    assert advice["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_collecting_what_is_advised_about_halves_the_bound(seed):
    mdp, tasks = sr.envs.garnet(10, 2, horizon=5, seed=seed), sr.Tasks.reach([3, 7])
    advice = sr.advise(sr.solve(sr.explore(mdp, episodes=1000, seed=seed), tasks)).row(0, named=True)
    later = sr.solve(sr.explore(mdp, episodes=1000 + advice["more_episodes"], seed=seed), tasks)
    assert 0.6 < dict(later.table.select("task", "gap_bound").rows())[advice["task"]] / advice["epsilon"] < 1.5


def test_more_of_the_same_cannot_make_up_for_an_untried_action_or_missing_outcomes():
    untried = sr.advise(sr.solve(dataset([[(0, 0, 0, 1, 0)]] * 100, 1, reward_range=(0, 1))))
    assert untried.select("action", "visits", "more_episodes").row(0) == (1, 0, None)
    lost = [[(0, a, MISSING, 0, 0)] for a in (0, 1)] + [[(0, a, 0, 0, 0), (0, 0, 0, 0, 0)] for a in (0, 1)]
    assert (
        sr.advise(sr.solve(dataset(lost * 50, 2, horizon=2), sr.Tasks.reach([1])), epsilon=0.01)["more_episodes"][0]
        is None
    )


def test_there_is_no_advice_without_a_bound_and_none_is_needed_below_epsilon(shop):
    data = dataset([[(0, a, 0, 1, 0.5)] for a in (0, 1)] * 100, 1)
    advice = sr.advise(sr.solve(data, reward_range=(0, 1)), epsilon=1)
    assert advice["more_episodes"][0] == 0
    for solution in (sr.solve(data), sr.solve(data, certify=False), shop):
        assert sr.advise(solution).is_empty()
        assert sr.advise(solution).columns == advice.columns
