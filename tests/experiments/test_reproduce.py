import polars as pl
import pytest
from matplotlib.figure import Figure

import scoutrl as sr
from scoutrl.cli.app import main
from scoutrl.experiments import cells
from scoutrl.experiments.claims.running import all_claims

CLAIMS = {claim.name: claim for claim in all_claims()}
SPOILED = {  # measurements that contradict a claim
    "gap-against-episodes": {"gap": pl.col("episodes") ** -0.25},
    "episodes-against-tasks": {"UCBZero": pl.col("tasks") * 1000.0},
    "optimism": {"above": 0.01},
    "any-rewards": {"gap": 0.31},
    "visits": {"ratio": 0.9},
    "transitions": {"ratio": 0.2},
    "certainty-equivalence": {"plugin": pl.col("mixture") * 1.1},
    "reuse": {"others": 0.1},
    "navigation": {"gap": 0.11},
    "lookalike": {"failed": 0.3},
    "log-tasks": {"episodes": pl.col("tasks") * 100.0},
    "npg": {"fell": pl.col("T") == 7},
    "decoder": {"decoded": 1 - pl.col("decoded")},
    "every-reward": {"gap": pl.col("episodes") ** -0.5 * 3},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    assert main(["reproduce", "--quick", "--out", str(folder)]) == 0
    return folder


def test_every_claim_gets_a_row_and_a_figure(folder):
    page = (folder / "reproduce.md").read_text(encoding="utf-8")
    assert "scoutrl reproduce --quick" in page
    assert " nan" not in page
    for name in CLAIMS:
        (row,) = (line for line in page.splitlines() if line.startswith(f"| [{name}]"))
        assert row.count("|") == 5
        assert "shown**" in row
        assert (folder / "figures" / f"{name}.png").stat().st_size > 5000


@pytest.mark.parametrize("name", SPOILED)
def test_the_verdict_follows_the_measurement(folder, name):
    results = cells.run_cells(CLAIMS[name].cells(True), store=folder / ".cells")
    assert results.reused == len(results.cells)
    assert CLAIMS[name].judge(results.table, Figure().subplots()).shown
    assert not CLAIMS[name].judge(results.table.with_columns(**SPOILED[name]), Figure().subplots()).shown


def test_claims_are_picked_by_name(tmp_path, capsys):
    assert sr.reproduce("NPG", out=tmp_path, quick=True).select("name", "verdict").rows() == [("npg", "shown")]
    assert main(["reproduce", "theorem-99", "--out", str(tmp_path)]) == 1
    assert "no claim 'theorem-99'; there are: " in capsys.readouterr().err
