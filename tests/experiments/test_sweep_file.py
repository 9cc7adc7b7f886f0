import polars as pl
import pytest

import scoutrl as sr
from scoutrl.cli.app import main

OWN = """
import gymnasium as gym
import numpy as np
import scoutrl as sr

class Lean(sr.Explorer):
    def __init__(self, right=0.5):
        self.right = right

    def propose(self, history):
        return sr.Proposal(np.full((history.horizon, history.n_states, 2), [1 - self.right, self.right]))

def short_river(length):
    return sr.envs.river_swim(length, horizon=6)

def far_end(mdp):
    return sr.Tasks.reach([mdp.n_states - 1])
"""
SWEEP = """
episodes = [5, 2e1]
seeds = 2
certify = false

[envs]
chain = { source = "double_chain", env_args = { length = 5 }, horizon = 4, tasks = { reach = [0, 4] } }
river = { source = "own_parts.py:short_river", env_args = { length = 4 }, tasks = "own_parts.py:far_end" }

[methods]
uniform = "uniform"
lean = { explorer = "own_parts.py:Lean", right = 0.9, planners = "plugin" }
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "own_parts.py").write_text(OWN)
    (tmp_path / "study.toml").write_text(SWEEP)
    return tmp_path / "study.toml"


def test_a_file_runs_as_the_same_call_does_and_only_once(file, capsys):
    assert main(["sweep", str(file)]) == 0
    out = file.with_name("study-results")
    assert {path.name for path in out.iterdir()} == {"cells", "curves.pdf", "report.html", "sweep.parquet", "table.csv"}
    table = pl.read_csv(out / "table.csv")
    assert table["explorer"].unique().sort().to_list() == ["Lean(right=0.9)", "Uniform()"]
    chain, tasks = sr.envs.double_chain(5, horizon=4), sr.Tasks.reach([0, 4])
    called = sr.sweep({"chain": chain}, "uniform", episodes=[5, 20], seeds=2, tasks=tasks, certify=False, store=None)
    assert table.filter(env="chain", method="uniform")["true_gap"].to_list() == called.table["true_gap"].to_list()
    assert main(["sweep", str(file), "--workers", "2"]) == 0
    assert "Cells reused: 8" in capsys.readouterr().out


def test_failing_cells_give_a_report_and_a_failing_status(file, capsys):
    file.write_text(SWEEP.replace("right = 0.9", "right = 1.9"))
    assert main(["sweep", str(file)]) == 1
    assert "Cells that failed (4)" in capsys.readouterr().out
    assert "method=lean" in (file.with_name("study-results") / "report.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds = 2", "seed = 2", "'seed' is not a setting"),
        ("seeds = 2", "", "seeds is missing"),
        ("seeds = 2", "seeds = ", "line 3"),
        ("episodes = [5, 2e1]", "", "needs episodes"),
        ("certify = false", 'certify = "no"', "certify must be"),
        ("right = 0.9", "wrong = 0.9", "unexpected keyword argument 'wrong'"),
        ("own_parts.py:Lean", "absent.py:Lean", "cannot import"),
        ("length = 5", "lenght = 5", "environment 'chain'"),
        ("env_args = { length = 5 }", "env_args = 5", "environment 'chain'"),
        ("[0, 4]", "[0, 9]", "no state 9"),
    ],
)
def test_a_mistake_gets_one_line(file, capsys, old, new, cause):
    file.write_text(SWEEP.replace(old, new))
    assert main(["sweep", str(file)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
