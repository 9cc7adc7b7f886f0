import itertools
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import polars as pl
import pytest

import scoutrl as sr
from scoutrl import Sweep, sweep
from scoutrl.experiments.task_sets import worst_values
from scoutrl.planning.evaluation import policy_values

RIVER = sr.envs.river_swim(length=5, horizon=8)


def small(envs=None, methods="uniform", **more):
    settings = {"episodes": [5, 40], "seeds": 2, "certify": False, "store": None} | more
    return sweep({"river": RIVER} if envs is None else envs, methods, **settings)


@dataclass
class Always(sr.Explorer):
    action: int = 1

    def propose(self, history):
        return sr.Proposal(np.full((history.horizon, history.n_states), self.action))


class Walk(gym.Env):
    """Publishes no table, and lists no states. Action 2 is open in odd states only."""

    action_space, observation_space, reward_range = gym.spaces.Discrete(3), gym.spaces.MultiDiscrete([9]), (0, 1)

    def __init__(self, pay=1.0):
        self.pay, self.own_generator = pay, np.random.default_rng()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        return [0], {"action_mask": [1, 1, 0]}

    def step(self, action):
        self.x = int(np.clip(self.x + action - (self.np_random.random() < 0.6), 0, 8))
        return [self.x], self.pay * (self.x > 1), False, False, {"action_mask": [1, 1, self.x % 2]}


@pytest.mark.parametrize("method", ["scout", "ucbzero"])
@pytest.mark.parametrize("certify", [False, True])
def test_each_row_is_what_a_run_of_that_length_gives(method, certify):
    tasks = sr.Tasks.reach(range(5))
    table = small(methods=[method], seeds=[3], certify=certify).table
    assert table["episodes"].to_list() == [5, 40]
    for row in table.iter_rows(named=True):
        solution = sr.solve(sr.explore(RIVER, episodes=row["episodes"], method=method, seed=3), tasks, certify=certify)
        assert row["true_gap"] == sr.evaluate(RIVER, solution)["gap"].max()
        assert row["gap_bound"] == solution.table["gap_bound"].max()


def test_sampled_rewards_that_depend_on_the_step_are_counted_per_step_at_every_budget():
    tasks = sr.Tasks.bernoulli(np.random.default_rng(0).random((5, 8, 5, 2)), axes="task,step,state,action")
    solution = sr.solve(sr.explore(RIVER, episodes=40, method="uniform", seed=0), tasks, certify=False)
    assert solution.per_step and small(tasks=tasks).table["true_gap"][1] == sr.evaluate(RIVER, solution)["gap"].max()


def test_without_a_model_there_is_a_bound_and_no_true_gap():
    result = small({"walk": Walk}, horizon=5, episodes=[2, 300], seeds=[0], certify=True)
    assert result.table["true_gap"].is_null().all() and "no true model" in repr(result)
    for budget, bound in result.table.select("episodes", "gap_bound").rows():
        alone = sr.solve(sr.explore(Walk, horizon=5, episodes=budget, method="uniform", seed=0))
        assert bound == alone.table["gap_bound"].max() and bound > 0


def test_a_published_table_gives_the_true_gap_of_a_gymnasium_environment():
    row = small({"lake": {"source": "FrozenLake-v1", "horizon": 6, "tasks": sr.Tasks.reach([2, 8])}}).table.row(
        1, named=True
    )
    data = sr.explore("FrozenLake-v1", horizon=6, episodes=40, method="uniform", seed=0)
    truth = sr.evaluate(
        sr.MDP.from_gymnasium("FrozenLake-v1", 6), sr.solve(data, sr.Tasks.reach([2, 8]), certify=False)
    )
    assert row["true_gap"] == truth["gap"].max()


@pytest.mark.parametrize("kind", ["reach", "rewards"])
def test_worst_values_are_the_least_over_all_policies(kind):
    rng = np.random.default_rng(0)
    mdp = sr.MDP(rng.dirichlet(np.ones(4), (4, 2)), start=0, horizon=2, terminal=[3])
    tasks = sr.Tasks.reach(range(4)) if kind == "reach" else sr.Tasks.from_array(rng.normal(size=(4, 4, 2)))
    policies = (sr.Policy(mdp.space, np.reshape(table, (2, 4))) for table in itertools.product([0, 1], repeat=8))
    values = [policy_values(mdp, tasks, [policy] * 4) for policy in policies]
    assert worst_values(mdp, tasks) == pytest.approx(np.min(values, axis=0))


def test_the_relative_gap_of_the_worst_policy_is_one():
    table = small(methods={"left": Always(0)}, tasks=sr.Tasks.reach([0, 4]), planners="plugin").table
    assert table["relative_gap"].to_list() == pytest.approx([1] * 4) and table["true_gap"].max() < 0.9


def test_task_sets_and_planners_share_a_run_and_methods_can_have_their_own():
    methods = {"mine": Always, "plain": {"explorer": "uniform", "planners": "plugin", "sees_tasks": True}}
    tasks = {"known": "known", "far": lambda mdp: sr.Tasks.reach([mdp.n_states - 1]), "drawn": "sampled"}
    result = small(methods=methods, tasks=tasks, planners=["plugin", "cautious"])
    assert len(result.table) == 2 * 2 * 3 * (2 + 1)
    assert result.only(method="mine").table["explorer"].unique().to_list() == ["Always(action=1)"]
    alone = small(methods={"mine": Always}, tasks={"drawn": "sampled"})
    assert result.only(method="mine", tasks="drawn", planner="cautious").table.equals(alone.table)


def test_an_extended_sweep_reuses_cells_and_equals_a_fresh_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    envs = {"river": RIVER, "walk": {"source": Walk(), "horizon": 5}}
    sweep(envs, "uniform", episodes=[5, 40], seeds=2, certify=False)
    assert sweep(envs, "uniform", episodes=[5, 40], seeds=3, certify=False).reused == 4
    longer = sweep(envs, "uniform", episodes=[5, 10, 80], seeds=3, certify=False)
    assert longer.table.equals(small(envs, episodes=[5, 10, 80], seeds=3).table)


@pytest.mark.parametrize(
    "change",
    [
        {"envs": {"river": sr.envs.river_swim(length=5, horizon=8, back=0.06)}},
        {"methods": {"mine": Always(0)}},
        {"tasks": sr.Tasks.reach([1])},
        {"planners": "plugin"},
        {"delta": 0.1},
    ],
)
def test_a_changed_setting_reuses_nothing(tmp_path, change):
    settings = {"methods": {"mine": Always(1)}, "store": tmp_path}
    assert [small(**settings | other).reused for other in ({}, change, {})] == [0, 0, 2]


def test_a_file_that_the_environment_reads_is_part_of_its_key(tmp_path):
    file, reused = tmp_path / "pay.txt", []
    for pay in ("1", "1", "0.5"):
        file.write_text(pay)
        reused += [small({"walk": lambda: Walk(float(file.read_text()))}, horizon=3, store=tmp_path).reused]
    assert reused == [0, 2, 0]


def test_an_id_that_the_user_registered_reaches_the_workers(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Walk-v0", Walk, max_episode_steps=4, kwargs={"pay": 0.5})
    monkeypatch.setitem(gym.registry, "Walk-v0", spec)
    result = small("Walk-v0", workers=2)
    assert not result.failures and result.table["steps"].to_list() == [20, 160] * 2


def test_a_failing_method_is_reported_beside_the_others(tmp_path):
    result = small(methods={"broken": Always(7), "fine": "uniform"})
    assert result.table["method"].unique().to_list() == ["fine"]
    assert "env=river, method=broken, seed=1: a proposal's actions" in repr(result)
    result.save(tmp_path / "sweep.parquet")
    loaded = Sweep.load(tmp_path / "sweep.parquet")
    assert loaded.table.equals(result.table) and loaded.failures == result.failures


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"methods": ["scot"]}, "method 'scot': there is no explorer"),
        ({"methods": ["scout", "scout"]}, "two methods"),
        ({"envs": {"x": "Nowhere-v0"}}, "environment 'x': cannot make"),
        ({"envs": {"x": {"source": RIVER, "horizen": 3}}}, "'horizen' is not a setting"),
        ({"envs": {"x": Walk}}, "give a horizon"),
        ({"envs": {"x": Walk}, "horizon": 3, "tasks": "known"}, "made from a model"),
        ({"envs": {}}, "needs envs"),
        ({"episodes": [10, 0]}, "episodes must be a whole number"),
        ({"seeds": 0}, "seeds must be"),
        ({"tasks": "raech"}, "one of reach"),
        ({"tasks": sr.Tasks.reach([9])}, "no state 9"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(settings, cause):
    with pytest.raises(sr.ScoutError, match=cause):
        small(**settings)


def made_up(gaps):
    """A sweep with a list of gaps per seed, at budgets 10, 20, ..."""
    fixed = {"env": "e", "method": "m", "tasks": "t", "planner": "p"}
    rows = [
        fixed | {"seed": seed, "episodes": 10 * (i + 1), "true_gap": gap}
        for seed, run in enumerate(gaps)
        for i, gap in enumerate(run)
    ]
    return Sweep.from_rows(rows, (), 0)


def test_episodes_to_epsilon_count_from_where_the_gap_stays_within():
    result = made_up([[0.5, 0.1, 0.0], [0.0, 0.5, 0.0], [0.0, 0.0, 0.5]])
    assert result.episodes_per_seed(0.1).select("episodes", "capped").rows() == [(20, False), (30, False), (30, True)]
    columns = ["episodes", "low", "high", "capped", "reached"]
    assert result.episodes_to([0.1, -1]).select(columns).rows() == [(30, 20, None, False, 2), (30, None, None, True, 0)]


def test_the_interval_of_the_median_of_twenty_is_the_textbook_one():
    result = made_up([[1.0] * seed + [0.0] * (20 - seed) for seed in range(20)])
    assert result.episodes_to(0.5).select("low", "high").row(0) == (60, 150)  # the 6th and the 15th


def test_a_curves_interval_is_near_two_standard_errors():
    gaps = np.random.default_rng(0).normal(5, 1, (100, 1))
    mean, low, high = made_up(gaps.tolist()).curves().select("mean", "low", "high").row(0)
    assert mean == pytest.approx(gaps.mean()) and high - low == pytest.approx(3.92 * gaps.std() / 10, rel=0.1)


def test_curves_are_ordinary_axes_and_labels_stay_text(tmp_path):
    result = small({"$x^$": RIVER, "=1+1": RIVER}, {"_$y^$": "uniform"})
    axes = result.plot(tmp_path / "curves.pdf")
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert [ax.get_title() for ax in axes] == ["$x^$", "=1+1"]
    assert [text.get_text() for text in axes[0].figure.legends[0].get_texts()] == ["_$y^$"]
    assert list(axes[0].lines[0].get_ydata()) == result.only(env="$x^$").curves()["mean"].to_list()
    assert result.plot(ax=axes[1], env="=1+1", columns="relative_gap") is axes[1]
    result.save(tmp_path / "table.csv")
    assert set(pl.read_csv(tmp_path / "table.csv")["env"]) == {"$x^$", "'=1+1"}
