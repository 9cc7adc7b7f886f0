import os

import numpy as np
import pytest

from scoutrl.core.errors import ScoutError
from scoutrl.experiments import cells as module
from scoutrl.experiments.cells import Cell, run_cells


def power(x, exponent=2):
    if x == 13:
        raise KeyError("unlucky")
    if x == 99:
        os._exit(1)
    return {"y": np.int64(x) ** exponent}


def powers(xs, **more):
    return [Cell(power, {"x": x, **more}) for x in xs]


def test_an_extended_run_computes_only_what_is_missing(tmp_path):
    assert run_cells(powers([1, 2]), store=tmp_path).reused == 0
    results = run_cells(powers([3, 2, 1]), store=tmp_path)
    assert results.reused == 2
    assert results.table.rows(named=True) == [{"x": 3, "y": 9}, {"x": 2, "y": 4}, {"x": 1, "y": 1}]


def test_a_changed_setting_or_version_is_computed_afresh(tmp_path, monkeypatch):
    run_cells(powers([2], exponent=2), store=tmp_path)
    assert run_cells(powers([2], exponent=3), store=tmp_path).rows == [[{"y": 8}]]
    newer = module.versions() | {"numpy": "99"}
    monkeypatch.setattr(module, "versions", lambda: newer)
    assert run_cells(powers([2], exponent=2), store=tmp_path).reused == 0


def test_entries_along_a_setting_are_stored_one_by_one(tmp_path):
    def run(budgets):
        cell = Cell(lambda k: [{"k": one, "asked": k} for one in k], {"k": budgets}, along="k")
        return run_cells([cell], store=tmp_path).table.rows()

    assert run([1, 3]) == [(1, [1, 3]), (3, [1, 3])]
    assert run([2, 3]) == [(2, [2]), (3, [1, 3])]


def test_an_interrupt_keeps_the_finished_cells(tmp_path):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_cells(powers(range(5)), store=tmp_path, progress=interrupt)
    assert run_cells(powers(range(5)), store=tmp_path).reused == 2


def test_a_damaged_cell_is_computed_again(tmp_path):
    run_cells(powers([3]), store=tmp_path)
    next(tmp_path.iterdir()).write_text('[{"y":')
    assert run_cells(powers([3]), store=tmp_path).rows == [[{"y": 9}]]


def test_a_failing_cell_is_reported_and_not_stored(tmp_path):
    results = run_cells(powers([1, 13, 2]), store=tmp_path)
    assert results.table["y"].to_list() == [1, 4] and len(list(tmp_path.iterdir())) == 2
    assert "raise KeyError" in results.failures[0].traceback
    with pytest.raises(ScoutError, match="1 of 3 cells failed, first x=13: KeyError: 'unlucky'"):
        results.check()


def test_a_cell_that_crashes_its_process_loses_no_other():
    results = run_cells(powers([1, 99, 2, 3]), workers=2)
    assert results.table["y"].to_list() == [1, 4, 9]
    assert [failure.labels for failure in results.failures] == [{"x": 99}]


def test_a_cell_cannot_change_the_settings_of_the_next():
    shared = [1, 2]
    assert run_cells([Cell(lambda xs: {"last": xs.pop()}, {"xs": shared})] * 2).table["last"].to_list() == [2, 2]


def test_a_worker_with_other_versions_is_refused():
    failure = module._compute(power, {"x": 1}, module.versions() | {"numba": "0.1"}, False)
    assert "a worker has numba" in failure.error
