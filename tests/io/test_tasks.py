"""Tasks and policies from tables."""

import itertools

import numpy as np
import polars as pl
import pytest
from support.logs import frame, shop, shop_logs, written

import scoutrl as sr


@pytest.mark.parametrize("axes", [["state"], ["action", "state"], ["step", "state", "action", "next_state"]])
def test_a_table_of_tasks_equals_the_array(axes):
    sizes = [{"step": 4, "action": 2}.get(axis, 3) for axis in axes]
    rewards = np.random.default_rng(0).normal(size=(2, *sizes))
    keys = pl.DataFrame(list(itertools.product(*map(range, sizes))), axes, orient="row")
    table = keys.with_columns(x=rewards[0].ravel(), y=rewards[1].ravel()).sample(fraction=1, shuffle=True, seed=0)
    listed, array = sr.solve(shop(), sr.read_tasks(table)), sr.solve(shop(), sr.Tasks.from_array(rewards, axes=axes))
    assert listed.names == ["x", "y"] and listed.value == pytest.approx(array.value)


def test_absent_rows_need_a_default(tmp_path):
    data, path = sr.read_logs(frame()), written(tmp_path, "State;Linger;Remarks\nhome;1,5;checked\n")
    with pytest.raises(sr.ScoutError, match="no row for state 'cart'.*default=0"):
        sr.solve(data, sr.read_tasks(path, data))
    tasks = sr.read_tasks(path, data, default=0)
    assert sr.solve(data, tasks, planner="plugin", certify=False).value[0] == 4.5
    assert tasks.ranges(data).tolist() == [[0, 1.5]]
    covering = sr.read_tasks({"state": ["home", "cart"], "x": [1, 2]}, data)  # nothing is done in "paid"
    assert sr.solve(data, covering, planner="plugin", certify=False).value[0] == 4
    assert np.isnan(covering.ranges(data)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,x\n0,1\n0.0,2\n", "line 2 and line 3 give rewards for the same state"),
        ("state,x\n0,1\n9,2\n", "no state"),
        ("state,x\n0,much\n1,2\n", "line 2: 'x' holds 'much'"),
        ("state,action\n0,1\n", "a column per task"),
    ],
)
def test_faults_in_tasks(tmp_path, text, message):
    with pytest.raises(sr.ScoutError, match=message):
        sr.read_tasks(written(tmp_path, text), shop(), default=0)


def test_an_export_reads_back(tmp_path):
    logs = shop_logs(300).with_columns(kind=pl.lit("=x"), next_kind=pl.lit("=x"), action=pl.format("+{}", "action"))
    data = sr.read_logs(logs, state=["state", "kind"])
    solution = sr.solve(data, sr.Tasks.reach([(1, "=x"), (2, "=x")]), certify=False)
    solution.export(tmp_path / "policies.csv")
    for task in solution.names:
        assert (sr.read_policy(tmp_path / "policies.csv", data, task=task).table == solution.policy(task).table).all()
    with pytest.raises(sr.ScoutError, match="pick one with task="):
        sr.read_policy(tmp_path / "policies.csv", data)
    by_columns = sr.read_policy({"state": [0, 1, 2], "kind": ["=x"] * 3, "action": ["+1", "+0", "+1"]}, data)
    assert by_columns.table[0].tolist() == [1, 0, 1]


def test_a_stochastic_policy(tmp_path):
    text = "Our rules\n\nSTATE; Action; Probability\nhome; wait; 0,5\nhome; offer; 0,5\ncart; offer; 1\n"
    data = sr.read_logs(frame())
    assert sr.read_policy(written(tmp_path, text), data).probabilities("home", 2) == {"wait": 0.5, "offer": 0.5}
    for wrong, message in [
        (text.replace("0,5", "0,4"), "do not sum to 1"),
        (text.replace("cart; offer; 1", ""), "no action for state 'cart'"),
        (text.replace("wait", "sleep"), "line 4.*none of the actions"),
    ]:
        with pytest.raises(sr.ScoutError, match=message):
            sr.read_policy(written(tmp_path, wrong), data)
