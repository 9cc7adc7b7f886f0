import resource
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID

import numpy as np
import polars as pl
import pytest
from support.stored import assert_same, small_dataset, small_solution

from scoutrl import ScoutError
from scoutrl.core.labels import Labels
from scoutrl.core.mixture import Changes, Mixture
from scoutrl.core.policy import Policy
from scoutrl.io.store import load, stored_kind

KINDS = {"dataset": small_dataset, "solution": small_solution}


def with_states(labels):
    data = small_dataset()
    space = replace(data.space, states=Labels(labels), available=np.ones((len(labels), 2), bool), declared_states=None)
    return replace(data, space=space, start=None)


@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(kind, tmp_path):
    path = tmp_path / "new folder" / "[a]*"
    KINDS[kind]().save(path)
    assert_same(load(path), KINDS[kind]())
    assert stored_kind(path) == kind
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_1_load(kind):
    assert_same(load(Path(__file__).parent / "stored" / f"{kind}-1.parquet"), KINDS[kind]())


def test_a_data_set_without_episodes(tmp_path):
    small_dataset().head(0).save(tmp_path / "d")
    assert_same(load(tmp_path / "d"), small_dataset().head(0))


def test_every_kind_of_label_keeps_its_type(tmp_path):
    labels = [
        *(
            2,
            "2",
            2.5,
            3.0,
            True,
            None,
            "",
            "\ud800é",
            -(2**80),
            float("inf"),
            b"\x00\xff",
            (),
            ((1, "a"), (None, b"")),
        ),
        *(date(2020, 1, 2), datetime(2020, 1, 2), datetime(2020, 1, 2, tzinfo=UTC), time(3, 4), timedelta(-1, 2, 3)),
        *(Decimal("1.10"), Fraction(1, 3), 1j, UUID(int=7), frozenset({1, (2, 3)}), {"x": np.arange(2)}),
    ]
    with_states(labels).save(tmp_path / "d")
    loaded = load(tmp_path / "d").states
    assert [(type(label), label) for label in loaded] == [(type(label), label) for label in Labels(labels)]


def test_a_label_that_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(ScoutError, match="cannot be saved.*object"):
        with_states([0, 1, object()]).save(tmp_path / "d")


@pytest.mark.parametrize("kind", KINDS)
def test_truncated_and_altered_files_never_load_as_something_else(kind, tmp_path):
    KINDS[kind]().save(path := tmp_path / "f")
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for length in (0, 3, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ScoutError, match="truncated"):
            load(path)
    for position in rng.integers(len(whole), size=60):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        try:
            loaded = load(path)
        except ScoutError:
            continue
        assert_same(loaded, KINDS[kind]())


def test_newer_foreign_and_absent_files(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "newer", metadata={"scoutrl.format": "2"})
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "logs")
    for name, message in {"newer": "format 2.*upgrade", "logs": "read_logs", "absent": "no file"}.items():
        with pytest.raises(ScoutError, match=message):
            load(tmp_path / name)


@pytest.mark.parametrize(("column", "index"), [("state", 3), ("state", -1), ("action", 2), ("next_state", -2)])
def test_indices_in_a_data_set_are_checked(column, index, tmp_path):
    data = small_dataset()
    getattr(data.record, column)[1] = index
    data.save(tmp_path / "d")
    with pytest.raises(ScoutError, match="damaged.*out of range"):
        load(tmp_path / "d")


def test_indices_in_a_solution_are_checked(tmp_path):
    solution = small_solution()
    space, table = solution.policy(0).space, solution.policy(0).table
    wrong = [Policy(space, table + 1), Policy(space, table[:1]), Policy(space, np.ones((2, 3, 2)))]
    for changes in ([[1], [6], [0]], [[1], [0], [2]], [[9], [0], [0]], [[2, 1], [0, 0], [0, 0]]):
        wrong.append(Mixture(space, 4, table, lambda changes=changes: Changes(*np.array(changes))))
    for policy in wrong:
        replace(solution, policies=[policy] * 3).save(tmp_path / "s")
        with pytest.raises(ScoutError, match="damaged"):
            load(tmp_path / "s")


def test_a_write_that_fails_leaves_the_earlier_file(tmp_path):
    small_dataset().save(tmp_path / "d")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(ScoutError, match="cannot write"):
            small_dataset().head(1).save(tmp_path / "d")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same(load(tmp_path / "d"), small_dataset())
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


def test_nothing_else_replaces_a_data_set(tmp_path):
    small_dataset().save(tmp_path / "d")
    for write in (small_solution().save, small_solution().export):
        with pytest.raises(ScoutError, match="holds a data set"):
            write(tmp_path / "d")
