import csv

import pytest
from support.stored import small_solution

import scoutrl as sr

STATES = {"'=1+1": "=1+1", "(1, 'b')": (1, "b"), "-3": -3}


def test_the_rows_give_back_every_policy(tmp_path):
    solution = small_solution()
    solution.export(tmp_path / "p.csv")
    with open(tmp_path / "p.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    members = {("'@plain", 0): solution.policy(0), ("stochastic", 0): solution.policy(1)}
    members |= {("mixture", k): solution.policy(2).member(k) for k in range(4)}
    assert {row["task"] for row in rows} == {task for task, _ in members}
    for (task, k), policy in members.items():
        own = [row for row in rows if row["task"] == task and int(row["first_member"]) <= k <= int(row["last_member"])]
        for step in range(2):
            for text, state in STATES.items():
                here = [row for row in own if (row["step"], row["state"]) == (str(step), text)]
                assert [(r["action"], float(r["probability"])) for r in here] == [
                    *policy.probabilities(state, step).items()
                ]
                assert {row["fallback"] for row in here} == {str(policy.is_fallback(state, step)).lower()}


def test_deterministic_policies_need_five_columns(tmp_path):
    solution = small_solution()
    solution.names, solution.policies = solution.names[:1], solution.policies[:1]
    solution.export(tmp_path / "p.csv")
    lines = (tmp_path / "p.csv").read_text().splitlines()
    assert lines[:2] == ["task,step,state,action,fallback", "'@plain,0,'=1+1,go,false"]


def test_an_ending_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(sr.ScoutError, match=r"end it in \.csv"):
        small_solution().export(tmp_path / "p.XLSX")
    assert not list(tmp_path.iterdir())
