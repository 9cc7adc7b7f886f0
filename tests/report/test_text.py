import numpy as np

import scoutrl as sr
from scoutrl.core.solution import Bounds
from scoutrl.report.text import cell, table_text


def test_bounds_round_outwards():
    for x in np.random.default_rng(0).normal(size=300) * np.logspace(-9, 9, 300):
        low, high, gap = (float(cell(x, name).replace(",", "")) for name in ("value_low", "value_high", "gap_bound"))
        assert low <= x <= high == gap
        assert high - low <= 1.01e-3 * abs(x)


def test_labels_stay_text_and_long_tables_lose_their_middle():
    names = ["[bold]x", "\x1b[2Ja\nb", "c", "d", "e", "日本"]
    assert table_text({"task": names, "n": [1, 2, 3, 4, None, 5000]}, most_rows=4).splitlines() == [
        "task             n",
        "[bold]x          1",
        "\\x1b[2Ja\\nb      2",
        "...            ...",
        "e                -",
        "日本         5,000",
    ]


def test_a_solution_prints_each_task_at_its_own_scale():
    bounds = Bounds(*np.array([[0.51239, -1234.56], [0.60001, 2000], [1e-9, np.nan], [np.nan, np.nan]]))
    solution = sr.Solution(["a", "b"], [], np.array([0.55, 15.0]), bounds, 0.05, 1, "", assumptions=("It is so.",))
    assert str(solution).splitlines() == [
        "task   value  value_low  value_high  gap_bound",
        "a     0.5500     0.5123      0.6001     0.0001",
        "b         15     -1,235       2,000          -",
        "",
        "The bounds hold together with probability at least 0.95, assuming:",
        "  - It is so.",
    ]
