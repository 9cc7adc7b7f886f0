import json
import subprocess
import sys

from scoutrl.cli.app import main


def test_the_demo_shows_bounds_that_hold(tmp_path, capsys):
    page = tmp_path / "demo.html"
    assert main(["demo", "--episodes", "3000", "--report", str(page), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert len(rows) == 16
    assert all(row["true_gap"] <= row["gap_bound"] < 0.9 for row in rows)
    assert "reach 15" in page.read_text()


def test_help_loads_no_numerical_library():
    script = "import sys; from scoutrl.cli.app import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "reproduce" in loaded
    assert not {"numpy", "numba", "polars", "matplotlib"} & set(loaded)


def test_an_interrupt_gets_one_line(monkeypatch, capsys):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("scoutrl.explore", interrupt)
    assert (main(["demo"]), capsys.readouterr().err) == (130, "scoutrl: interrupted\n")
