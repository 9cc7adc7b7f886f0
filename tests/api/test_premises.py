"""Inputs on which a careless reading would give a false bound."""

import numpy as np
import polars as pl
import pytest

import scoutrl as sr


def logs(rows, columns, **options):
    frame = pl.DataFrame(rows, schema=columns.split(), orient="row")
    return sr.read_logs(frame, rewards={"reward": (0, 1)}, **options)


def test_an_unnamed_ending_bounds_no_task_that_pays_on_arrival(tmp_path):
    line = sr.MDP(np.eye(3)[[1, 2, 2], None], start=0, horizon=3, terminal=[2])
    sr.read_logs(sr.explore(line, episodes=500, seed=0).to_frame().drop("next_state"), horizon=3).save(tmp_path / "run")
    data = sr.load(tmp_path / "run")
    arriving = sr.Tasks.from_array([[0, 0, 1]], axes="task,next")
    for tasks in (sr.Tasks.reach([2]), arriving, arriving.blend([2])):
        solution = sr.solve(data, tasks)
        assert np.isnan(solution.bounds.value_high).all() and "final state" in solution.withheld[0]
    assert sr.solve(data, sr.Tasks.from_array([[1, 1, 0]], axes="task,state")).bounds.value_low[0] > 1.8


def test_done_at_the_time_limit_may_hide_a_termination():
    steps = list(enumerate(["browse", "browse", "buy"]))
    rows = [(e, h, "shop", a, 1.0 * (a == "buy"), "shop", a == "buy") for e in range(500) for h, a in steps]
    solution = sr.solve(logs(rows, "episode step state action reward next_state done"))
    assert 0.9 < solution.bounds.value_low[0] <= 1  # buying may end the episode, and then 1 is the most there is


def test_a_start_that_the_run_contradicts_withholds_the_bounds():
    stay = sr.MDP(np.eye(2)[:, None], start=0, horizon=3)
    table = {"state": [0, 1] * 50, "action": [0] * 100, "next_state": [0, 1] * 50}
    for start, reasons in (("uniform", 1), (0, 0)):
        data = sr.explore(stay, episodes=100, seed=0, start_from=sr.read_logs(table, horizon=3, start=start))
        assert len(sr.solve(data, sr.Tasks.reach([1])).withheld) == reasons


def test_given_samples_that_depend_on_the_step_are_not_pooled():
    bandit = sr.MDP(np.ones((1, 2, 1)), start=0, horizon=2)
    data = sr.explore(bandit, episodes=2000, seed=0, method="uniform")
    solution = sr.solve(data, sr.Tasks.from_samples(data.record.steps() == data.record.action, reward_range=(0, 1)))
    assert solution.per_step and solution.bounds.value_low[0] > 1.8


def test_a_supplied_policy_is_valued_with_its_own_fallback():
    def bandit_logs(pulls):
        rows = [(i, 0, *pull, "end", True) for i, pull in enumerate(pulls * 200)]
        return logs(rows, "episode step state action reward next_state terminated")

    old = sr.solve(bandit_logs([("x", "a", 0.0), ("x", "b", 1.0)])).policy(0)
    table = sr.compare(sr.solve(bandit_logs([("y", "b", 1.0)] * 9 + [("x", "a", 0.0)])), {"old": old})
    assert old.act("y", 0) == "a"
    assert table.filter(policy="old")["value_low"][0] < 0.1


def test_what_narrows_a_bound_is_among_its_assumptions():
    rows = [(0, 0, "keen", "a", 1.0, False), (0, 1, "end", None, None, True), (1, 0, "shy", None, None, False)]
    said = " ".join(sr.solve(logs(rows, "episode step state action reward terminated", n_states=7)).assumptions)
    assert "at most 7 states" in said and "at least one step" in said


def test_a_reward_function_with_defaults_is_never_misread():
    move = sr.MDP(np.eye(2)[[1, 1], None], start=0, horizon=3)
    given = {"optional": lambda s, a, next_state=None: next_state == 1, "bound": lambda s, state=0: s == state}
    assert sr.solve(move, sr.Tasks.from_function(given)).value.tolist() == [3, 1]
    with pytest.raises(sr.ScoutError, match="step=0"):
        sr.Tasks.from_function(lambda state, step=0: step)


def test_rewards_on_the_next_state_are_not_drawn_where_it_is_missing():
    data = logs([(0, 0, 0, 0, 0.0), (0, 1, 1, 0, 0.0)], "episode step state action reward")
    with pytest.raises(sr.ScoutError, match="lack one"):
        sr.solve(data, sr.Tasks.bernoulli([[0, 1]], axes="task,next"))


def test_short_parameter_names_get_what_they_say():
    move = sr.MDP(np.eye(2)[[1, 1], None], start=0, horizon=3)
    given = {"arrival": lambda s, s_next: s_next - s, "clock": lambda t: t, "plain": lambda x, y: x + y}
    assert sr.solve(move, sr.Tasks.from_function(given)).value.tolist() == [1, 3, 2]


def test_likely_slips_are_pointed_out(tmp_path):
    rows = [(0, 0, "warm", "go", 0.0, "cold"), (0, 1, "cold", "Go ", 1.0, "warm")]
    data = logs(rows, "episode step state action reward next_state")
    notes = " ".join(sr.solve(data, sr.Tasks.reach(["wram"])).notes)
    assert "never reaches the target 'wram'" in notes and "'Go '" in notes
    with pytest.raises(sr.ScoutError, match="Parquet"):
        sr.solve(data, "reward").save(tmp_path / "result.csv")
