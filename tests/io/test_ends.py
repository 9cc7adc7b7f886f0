"""Truncation is not termination, and an end that the file leaves open is asked for."""

import polars as pl
import pytest
from support.logs import shop_logs

import scoutrl as sr
from scoutrl.core.counts import Counts


def value(table, **options):
    return sr.solve(sr.read_logs(table, **options), planner="plugin", certify=False).value[0]


def one_state(lengths, **last_flags):
    rows = [(k, h == n - 1) for k, n in enumerate(lengths) for h in range(n)]
    table = pl.DataFrame(rows, ["episode", "last"], orient="row").with_columns(state=0, action=0, reward=1.0)
    return table.with_columns(**{name: pl.col("last") & flag for name, flag in last_flags.items()})


@pytest.mark.parametrize("with_next", [True, False])
def test_logs_cut_off_after_two_steps_are_worth_the_whole_horizon(with_next):
    def table(**flags):
        return one_state([2] * 4, **flags).with_columns(**{"next_state" if with_next else "other": 0})

    assert value(table(truncated=True), horizon=5) == 5
    assert value(table(terminated=False), horizon=5) == 5
    assert value(table(done=True, truncated=True), horizon=5) == 5
    assert value(table(), horizon=5, ends="truncated") == 5
    assert value(table(terminated=True, truncated=True), horizon=5) <= 2
    assert value(table(), horizon=5, ends="terminated") <= 2
    for flags in ({}, {"done": True}):
        with pytest.raises(sr.ScoutError, match="do not say how 4 of their 4 episodes end"):
            sr.read_logs(table(**flags), horizon=5)


def test_equal_lengths_are_a_time_limit_and_unequal_ones_a_question():
    data = sr.read_logs(one_state([3, 3]))
    assert data.missing_at_random and not data.record.terminated.any() and "2 were cut off" in str(data.notes)
    with pytest.raises(sr.ScoutError, match="ends="):
        sr.read_logs(one_state([3, 2]))
    unknown = sr.read_logs(one_state([3, 2]), ends="unknown")
    assert not unknown.missing_at_random and Counts(unknown).missing.sum() == 2


def test_an_early_stop_with_a_next_state_withholds_the_bounds_and_asks():
    table, tasks = shop_logs(300).filter(~pl.col("terminated")), sr.Tasks.reach([2])  # those who leave lose a row
    solution = sr.solve(sr.read_logs(table), tasks)
    assert solution.table["gap_bound"][0] is None and "stop early" in solution.withheld[0]
    assert sr.read_logs(table).to_frame()["next_state"].equals(table["next_state"])
    assert sr.solve(sr.read_logs(table, ends="truncated"), tasks).table["gap_bound"][0] is not None


def test_done_in_a_bare_table():
    table = pl.DataFrame({"s": [0, 0, 0], "a": [0] * 3, "sp": [1, 0, 0], "done": [1, 0, 1]})
    options = {"episode": False, "horizon": 3, "start": 0}
    assert sr.read_logs(table[:2], **options).record.terminated.tolist() == [True, False]
    with pytest.raises(sr.ScoutError, match="done in some rows and not in others"):
        sr.read_logs(table, **options)
    assert sr.read_logs(table, terminal=[1], **options).record.terminated.tolist() == [True, False, False]
    assert sr.read_logs(table, ends="terminated", **options).record.terminated.tolist() == [True, False, True]


def test_done_is_termination_except_at_the_time_limit():
    table = pl.DataFrame(
        [
            (0, "a", "goal", True),
            (1, "a", "a", False),
            (1, "a", "goal", True),
            (2, "a", "a", False),
            (2, "a", "a", True),
        ],
        ["episode", "state", "next_state", "done"],
        orient="row",
    )
    data = sr.read_logs(table.with_columns(action=0))
    assert data.record.terminated.tolist() == [True, False, False, False, False]
    assert data.to_frame()["next_state"].to_list() == ["goal", "a", None, "a", None]  # at the limit it may be either


def test_a_time_limit_that_hides_next_states_does_not_inflate_termination():
    counts = Counts(sr.read_logs(shop_logs(20_000, horizon=2).drop("next_state")))
    rows = counts.empirical.rows
    ending = rows.sums(rows.weight * (rows.outcome >= 3))
    assert counts.data.missing_at_random and ending[:2] == pytest.approx([0.05, 0.4], abs=0.015)


def test_other_cuts_that_hide_next_states_get_the_worst_case():
    flags = {"terminated": pl.col("episode") == 0, "truncated": pl.col("episode") > 0}
    assert not sr.read_logs(one_state([1, 2, 3], **flags)).missing_at_random
    assert sr.read_logs(one_state([1, 2, 3], truncated=True)).missing_at_random


def test_states_that_never_act_in_a_bare_table():
    table = {
        "State": ["x", "x", "y"],
        "Action": ["c1", "c2", "c3"],
        "NextState": ["y", "lost", "won"],
        "Reward": [0, -1, 1],
    }
    with pytest.raises(sr.ScoutError, match="2 states, such as 'lost', are reached and never acted in"):
        sr.read_logs(table, horizon=5, start="x")
    for told in ({"ends": "terminated"}, {"terminal": ["won", "lost"]}):
        assert value(table, horizon=5, start="x", **told) == 1
    assert not sr.read_logs(table, horizon=5, start="x", ends="truncated").record.terminated.any()


def game():
    """Every game takes two moves, and is done in a state that never acts."""
    moves = [(("a", "x", "b", False), ("b", "yz"[k % 2], ("win", "lose")[k % 2], True)) for k in range(200)]
    rows = [(k, *move) for k, pair in enumerate(moves) for move in pair]
    return pl.DataFrame(rows, ["episode", "state", "action", "next_state", "done"], orient="row")


def test_equal_lengths_that_end_in_idle_states_are_a_question():
    with pytest.raises(sr.ScoutError, match="200 of them in a state that is never acted in"):
        sr.read_logs(game())
    told = sr.solve(sr.read_logs(game(), ends="terminated"), sr.Tasks.reach(["lose"]))
    assert told.value[0] > 0.99 and told.policy().act("b", 1) == "z"


def test_outcomes_that_are_set_aside_are_noted_and_may_have_paid_anything():
    data = sr.read_logs(game(), ends="limit")
    assert any("next states of 200 last steps are not used" in note for note in data.notes)
    losing = sr.Tasks.from_function({"lose": lambda next_state: next_state == "lose"}, reward_range=(0, 1))
    assert sr.solve(data, losing).bounds.gap_estimate[0] > 0.9
