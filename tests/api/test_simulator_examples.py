"""The examples that use other people's environments run, and give the published values."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def run(name, needs):
    pytest.importorskip(needs)
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))


def test_deep_sea_treasure():
    result = run("deep_sea_treasure", "mo_gymnasium")["result"]
    values = dict(zip(result.names, result.value, strict=True))
    assert [values[name] for name in ("treasure", "time", "equal")] == pytest.approx([23.7, -1, 3.55])


def test_minigrid():
    assert run("minigrid_door_key", "minigrid")["reached"] >= 45


def test_icu_sepsis():
    returns = run("icu_sepsis_returns", "icu_sepsis")["returns"]
    published = {"random": 0.780071, "clinicians": 0.781845, "optimal": 0.875142}
    assert {name: returns[name] for name in published} == pytest.approx(published, abs=1e-6)
    assert 0.75 < returns["explored"] < returns["optimal"]
