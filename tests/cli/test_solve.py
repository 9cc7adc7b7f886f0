import json

import numpy as np
import polars as pl
import pytest
from support.logs import CSV, shop, shop_logs, written

import scoutrl as sr
from scoutrl.cli import typed
from scoutrl.cli.app import main
from scoutrl.cli.options import for_shell


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command among a model, logs and a stored run. Returns its JSON, its text or its error."""
    monkeypatch.chdir(tmp_path)
    shop_logs(400).with_columns(cost=-pl.col("action")).write_csv("logs.csv")
    sr.explore(shop(), episodes=100, method="uniform", seed=0).save("run")
    written(tmp_path, "state,action,next_state,p,reward\na,go,a,0.5,1\na,go,b,0.5,3\n", "model.csv")

    def run(line, status=0):
        assert main(line.split()) == status
        out, error = capsys.readouterr()
        return error if status else json.loads(out) if "--json" in line else out

    return run


def test_a_stored_run_gives_what_python_gives(run):
    expected = sr.solve(sr.load("run"), sr.Tasks.reach([1, 2]), delta=0.1)
    found = run("solve run --reach 1,2 --delta 0.1 --json --out solved --export policies.csv --report page.html")
    assert found["tasks"] == expected.table.to_dicts() == run("solve solved --json")["tasks"]
    assert sr.load("solved").names == ["reach 1", "reach 2"] and len(pl.read_csv("policies.csv")) == 2 * 4 * 3
    assert "reach 2" in run("solve run --reach all") and "reach 1" in run("inspect solved")


def test_logs_come_with_a_comparison_and_advice(run, tmp_path):
    written(tmp_path, "state,action\n0,1\n1,1\n2,1\n", "mine.csv")
    line = "solve logs.csv --rewards reward=0:1,cost=-1:0 --policy mine.csv --tradeoff reward,cost"
    found = run(f"{line} --json")
    assert {row["policy"] for row in found["comparison"]} == {"best for reward", "best for cost", "logged", "mine.csv"}
    assert found["tradeoff"] and found["advice"] and found["tasks"][1]["value"] == pytest.approx(0, abs=0.01)
    assert "more episodes" in run(line) and "--reward-range" in run("solve logs.csv")


def test_tasks_from_a_table_a_function_and_a_blend(run, tmp_path):
    written(tmp_path, "state,x\n2,1\n", "tasks.csv")
    written(tmp_path, "def x(state):\n    return state == 2\n", "cli_tasks.py")
    expected = sr.solve(sr.load("run"), sr.Tasks.from_array([[0, 0, 1]], ["x"], "state")).value[0]
    for tasks, scale in [("tasks.csv --default-reward 0", 1), ("cli_tasks.py:x", 1), ("cli_tasks.py:x --blend x=2", 2)]:
        assert run(f"solve run --json --tasks {tasks}")["tasks"][0]["value"] == pytest.approx(scale * expected)


def test_model_files(run):
    assert run("solve model.csv --horizon 2 --start a --json")["tasks"][0]["value"] == 3
    assert "such as 'b', have no rows" in run("inspect model.csv --horizon 2 --start a=1")
    np.savez("model.npz", P=np.full((2, 2, 2), 0.5), R=[[0, 1], [2, 0]])
    found = run("solve model.npz --axes state,action,next --horizon 2 --start uniform --json")
    assert found["tasks"][0]["value"] == 3


def test_inspect(run, tmp_path):
    found, table = run("inspect logs.csv --json"), pl.read_csv("logs.csv")
    assert (found["episodes"], found["steps"], found["pairs_tried"], found["refuted"]) == (400, len(table), 6, [])
    assert found["least_visited"][0]["visits"] == table.group_by("state", "action").len()["len"].min()
    assert "Not used: cost" in run("inspect logs.csv") and "seed: 0" in run("inspect run")
    options = "--state state,reward --next-state none --bins reward=0.3:0.6 --rewards cost --json"
    assert run(f"inspect logs.csv {options}")["state_examples"][0] == [0, "[-inf, 0.3)"]
    written(tmp_path, CSV, "open.csv")
    assert "--ends terminated" in run("inspect open.csv --json")["refuted"][0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve nothing.csv", "there is no file"),
        ("solve cut", "truncated"),
        ("solve logs.csv --reach 7", "no state '7'"),
        ("solve logs.csv --rewards reward=1", "LOW:HIGH"),
        ("solve logs.csv --terminated none", "--ends terminated"),
        ("solve logs.csv --export ./logs.csv", "would lose"),
        ("solve logs.csv --out nowhere/x", "no folder"),
        ("solve logs.csv --axes state", "--axes does not apply"),
        ("solve run --horizon 3", "leave out --horizon"),
        ("solve run --reach 1 --tasks x.csv", "not both"),
        ("solve model.csv", "needs --horizon and --start"),
    ],
)
def test_mistakes_get_one_line(run, tmp_path, line, message):
    written(tmp_path, (tmp_path / "run").read_bytes()[:-9], "cut")
    error = run(line, status=1)
    assert message in error and error.count("\n") == 1


def test_typed_lists_and_advice():
    assert typed.items(['(0,1), (2,3),"a,b"', "-4"]) == ["(0,1)", "(2,3)", "a,b", "-4"]
    advice = "pass episode=['a', 'b'], time=False, bins={'x': 5} or markov=True; it holds 'start=1'"
    assert for_shell(advice) == "pass --episode a,b, --time none, --bins x=5 or --markov; it holds 'start=1'"
