"""Files as people save them give the clean file's result, or a message that names the place."""

import gzip
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support.logs import CSV, ROWS, frame, written

import scoutrl as sr

HEADER, *LINES = CSV.splitlines()
SAME = {
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs": CSV.replace(",", "\t"),
    "spaces after separators": CSV.replace(",", ", "),
    "quotes": "\n".join('"' + line.replace(",", '", "') + '"' for line in CSV.splitlines()),
    "byte order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r\n", 2),
    "title": "Sessions, by step,,,,,\n\n# Exported: today\n" + CSV,
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "blank rows": "\n".join([HEADER, "", *LINES[:2], "  ", *LINES[2:], ",,,,,,", ""]),
    "header case": "\n".join([HEADER.title().replace("_", " "), *LINES]),
    "flag case": CSV.replace("false", "FALSE").replace("true", "Yes"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "pandas index": "\n".join([f",{HEADER}", *(f"{i},{line}" for i, line in enumerate(LINES))]),
    "exponent and minus sign": CSV.replace("0.25", "2.5E-1").replace("-1.5", "\u22121.5"),
    "stray spaces": CSV.replace("cart,wait", " cart ,wait"),
    "whole numbers with a point": CSV.replace("2,1,", "2.0,1.0,"),
    "reversed rows": "\n".join([HEADER, *LINES[::-1]]),
}
REFUSED = {
    "line 4.*more cells": CSV.replace("offer,2,", "offer,1,234,"),
    "line 2: 'reward' holds '1,234'": "state;action;reward\n0;0;1,234\n0;0;5\n",
    "line 6: 'reward' holds 'about 1'": CSV.replace("0.25", "about 1"),
    "line 6: 'reward' holds 'inf'": CSV.replace("0.25", "inf"),
    "line 7: 'reward' is empty.*fill_rewards": CSV.replace("0.25", "").replace("\n2,1", "\n\n2,1"),
    "line 6: 'reward' holds 'NaN'": CSV.replace("0.25", "NaN"),
    "line 7: 'state' is empty": CSV + "Total,,,,1.25,,\n",
    "line 4: 'terminated' holds 'maybe'": CSV.replace("true", "maybe"),
    "both.*'(Wait|wait)'.*exact_labels": CSV.replace("cart,wait", "cart,Wait"),
    "2 columns named 'reward'": CSV.replace("terminated", "reward"),
    "no rows": HEADER,
    "is empty": "",
    "UTF-8": CSV.encode("utf-16"),
    "save it as UTF-8": (CSV + "\n" * 20_000 + "3,0,café,wait,0,home,true").encode("latin-1"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_spellings_of_one_file(tmp_path, text):
    assert sr.read_logs(written(tmp_path, text)).to_frame().rows() == ROWS


@pytest.mark.parametrize("message", REFUSED)
def test_faults_are_named(tmp_path, message):
    with pytest.raises(sr.ScoutError, match=message):
        sr.read_logs(written(tmp_path, REFUSED[message]))


@pytest.mark.parametrize("cells", [("1,234", "1,000.5"), ("1.234", "1.000,5"), ("1\u00a0234", "1000,5")])
def test_thousands_marks_that_the_column_explains(tmp_path, cells):
    path = written(tmp_path, "s;a;sp;r\n" + "".join(f"0;0;0;{cell}\n" for cell in cells))
    assert sr.read_logs(path, horizon=1, start=0).record.rewards.ravel().tolist() == [1234, 1000.5]


def test_every_format(tmp_path):
    table = frame()
    table.write_parquet(tmp_path / "a.PARQUET")
    table.write_ndjson(tmp_path / "a.jsonl")
    table.write_json(tmp_path / "a.json")
    table.write_ipc(tmp_path / "a.feather")
    table.write_parquet(tmp_path / "parts", partition_by="episode")
    written(tmp_path, gzip.compress(CSV.encode()), "a.csv.gz")
    pandas = pd.DataFrame(table.to_dict(as_series=False))
    typed = pandas.astype({"state": "category", "step": "Int64", "terminated": "boolean"}).set_index(
        ["episode", "step"]
    )
    categories = table.cast({"state": pl.Categorical, "reward": pl.Decimal(9, 2)})
    for source in [*tmp_path.iterdir(), table, table.lazy(), categories, pandas, typed, table.to_dict(as_series=False)]:
        assert sr.read_logs(source).to_frame().rows() == ROWS, source


def test_names_are_never_patterns(tmp_path):
    written(tmp_path, CSV.replace("home", "other"), "a1.csv")
    path = written(tmp_path, CSV.replace("reward", "^.*$").replace("action", "*"), "a[1].csv")
    assert sr.read_logs(path, action="*", rewards=["^.*$"]).to_frame().rows() == ROWS
    with pytest.raises(sr.ScoutError, match="No such file"):
        sr.read_logs(tmp_path / "a*.csv")


def test_no_line_is_a_comment_or_a_title_below_the_header(tmp_path):
    data = sr.read_logs(written(tmp_path, "s,a,sp\n#1,'x,#2\n#2,y',#1\n"), horizon=2, start="#1")
    assert data.to_frame().select("state", "action").rows() == [("#1", "'x"), ("#2", "y'")]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["0.0", "1.0", "1"], [0, 1]),
        (["007", "7"], ["007", "7"]),
        (["0.5", "10", "9"], [0.5, 9, 10]),
        (["TRUE", "false"], [False, True]),
        (["none", "NA", "email"], ["NA", "email", "none"]),
        (["12345678901234567890", "12345678901234567891"], ["12345678901234567890", "12345678901234567891"]),
        (["X  ", " X "], [" X ", "X  "]),
        (["é", unicodedata.normalize("NFD", "é"), "ab"], ["ab", "é"]),
    ],
)
def test_labels_in_text(tmp_path, cells, labels):
    path = written(tmp_path, "s,a,sp\n" + "".join(f"0,{cell},0\n" for cell in cells))
    found = list(sr.read_logs(path, horizon=1, start=0).actions)
    assert found == labels and list(map(type, found)) == list(map(type, labels))


def test_labels_that_look_like_a_header(tmp_path):
    path = written(tmp_path, "state,x,y,z,w\ns,a,t,r,h\nh,a,t,r,s\n")
    assert sr.read_logs(path, action="x", next_state="w", horizon=2, start="s").transitions == 2


def test_pandas_bins_and_single_precision():
    data = sr.read_logs(pd.DataFrame({"user": 1, "s": pd.cut([1, 5], [0, 2, 9]), "a": np.float32([0.1, 0.2])}))
    assert list(data.states) == ["(0, 2]", "(2, 9]"] and list(data.actions) == [0.1, 0.2]


def test_a_word_among_numbered_states():
    data = sr.read_logs({"s": [1, 2], "a": [0, 0], "sp": ["2", "end"]}, horizon=2, start=1, terminal="end")
    assert list(data.states) == ["1", "2", "end"]


def test_labels_of_any_type():
    states = [(0, "a"), (1, "b"), 7, "seven"]
    table = pd.DataFrame({"state": states, "action": [[0, 1], [1, 0]] * 2, "next_state": states[::-1]})
    data = sr.read_logs(table, horizon=2, start=(0, "a"))
    assert [data.states[s] for s in data.record.state] == states and list(data.actions) == [(0, 1), (1, 0)]
    nested = pl.DataFrame({"state": [[1, 2], [0, 5]], "action": [{"x": 1}] * 2, "next_state": [[0, 5], [1, 2]]})
    data = sr.read_logs(nested, horizon=2, start=(1, 2))
    assert data.to_frame()["state"].to_list() == [[1, 2], [0, 5]] and list(data.actions) == [(("x", 1),)]


@pytest.mark.parametrize(
    "times",
    [
        ["2024-03-01T10:00:00+05:30", "2024-03-01 05:00:00Z", "2024-03-01T01:00:00.5-05:00"],
        ["2024/3/9", "2024/3/10", "2024/11/1"],
        ["9", "10", "1700000000000000001"],
    ],
)
def test_times_give_the_order(times):
    table = pl.DataFrame({"user": [1] * 3, "timestamp": times, "state": [0, 1, 2], "action": [0] * 3})
    assert sr.read_logs(table.reverse()).to_frame()["state"].to_list() == [0, 1, 2]


def test_a_date_that_can_be_read_in_two_ways_is_refused():
    table = {"user": [1, 1], "date": ["01/02/2024", "02/01/2024"], "state": [0, 1], "action": [0, 0]}
    with pytest.raises(sr.ScoutError, match="row 1.*'01/02/2024'.*2024-01-31"):
        sr.read_logs(table)


def test_files_that_are_no_tables(tmp_path):
    sr.read_logs(frame()).save(tmp_path / "run.parquet")
    cut = written(tmp_path, (tmp_path / "run.parquet").read_bytes()[:200], "cut.parquet")
    events = written(tmp_path, '{"session": 0, "events": [{"item": 3}]}\n', "events.jsonl")
    for path, message in [
        (tmp_path / "run.parquet", "open it with load"),
        (cut, "cannot be read"),
        (events, "no action column"),
        (written(tmp_path, "PK", "a.xlsx"), "save it as CSV"),
        (written(tmp_path, "{", "a.jsonl"), "cannot be read"),
    ]:
        with pytest.raises(sr.ScoutError, match=message):
            sr.read_logs(path)


def test_two_spellings_of_one_number_are_noted_or_kept_apart(tmp_path):
    (path := tmp_path / "versions.csv").write_text("s,a,r,sp\n1.10,x,1,1.1\n1.1,y,0,1.10\n")
    merged, exact = (sr.read_logs(path, horizon=2, start="uniform", exact_labels=flag) for flag in (False, True))
    assert list(merged.states) == [1.1] and any("were read as one number" in note for note in merged.notes)
    assert list(exact.states) == ["1.1", "1.10"]
