import numpy as np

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
