"""Small data sets and solutions that use every part of the stored format, and a check that two are the same."""

from dataclasses import fields

import numpy as np

from scoutrl.core.dataset import Dataset
from scoutrl.core.episodes import Episodes
from scoutrl.core.labels import Labels
from scoutrl.core.mixture import Changes, Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Bounds, Solution
from scoutrl.core.space import Layout, Space


def small_space():
    available = np.array([[True, True], [True, False], [True, True]])
    layout = Layout(("...",), ((0, -1), (0, 1)))
    return Space(Labels(["=1+1", (1, "b"), -3]), Labels(["stay", "go"], "action"), available, 2, 5, layout)


def small_dataset():
    state, action, arrival = (np.array(column, np.int32) for column in ([0, 1, 2], [1, 0, 1], [1, 2, -1]))
    rewards = np.array([[0.5, -1], [1, 0], [0, 2.25]])
    record = Episodes(np.array([0, 2, 3]), state, action, arrival, np.array([False, True, False]), rewards)
    return Dataset(
        small_space(),
        record,
        {"click": (0.0, 1.0), "state": None},
        start=np.array([0.25, 0, 0.75]),
        per_step=True,
        ordered=False,
        objections=("an objection",),
        notes=("a note",),
        origin={"seed": 2**70, "found": [1.5, float("inf"), {"a": None}]},
    )


def small_solution():
    space, seen = small_space(), np.array([[True, True, False]])
    table = np.array([[1, 0, 0], [0, 0, 1]], np.int8)
    chances = np.array([[[0.25, 0.75], [1, 0], [0.5, 0.5]]] * 2)
    changes = Changes(np.array([1, 1, 3]), np.array([0, 5, 0]), np.array([0, 0, 1]))
    policies = [Policy(space, table, seen), Policy(space, chances), Mixture(space, 4, table, lambda: changes, seen)]
    bounds = Bounds(*np.array([[0, 0.5, np.nan], [2, np.inf, np.nan], [1, 1, np.nan], [0.5, 0.25, np.nan]]))
    names = ["@plain", "stochastic", "mixture"]
    return Solution(names, policies, np.array([1.0, 2, 3]), bounds, 0.1, 0.9, "Plugin()", ("assumed",), ("withheld",))


def assert_same_episodes(left, right):
    assert left.states == right.states and left.actions == right.actions
    np.testing.assert_array_equal(left.space.available, right.space.available)
    for ours, theirs in zip(left.record, right.record, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert (left.reward_ranges, left.objections) == (right.reward_ranges, right.objections)


def assert_same(left, right):
    """Field by field, through spaces and policies."""
    if isinstance(left, Dataset | Solution | Space | Policy):
        assert type(left) is type(right)
        for field in fields(left):
            assert_same(getattr(left, field.name), getattr(right, field.name))
    elif isinstance(left, Mixture):
        assert_same([left.member(k) for k in range(left.size)], [right.member(k) for k in range(right.size)])
    elif isinstance(left, list | tuple):
        assert type(left) is type(right)
        for ours, theirs in zip(left, right, strict=True):
            assert_same(ours, theirs)
    elif isinstance(left, np.ndarray):
        np.testing.assert_array_equal(left, right, strict=True)
    else:
        assert left == right
