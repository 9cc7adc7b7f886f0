import numpy as np
import pytest

import scoutrl as sr
from scoutrl.core.labels import Labels
from scoutrl.core.space import Space


def space(states, actions, available=None):
    available = np.ones((len(states), len(actions)), bool) if available is None else np.array(available, bool)
    return Space(Labels(states), Labels(actions, "action"), available, horizon=1)


POLICY = sr.Policy(space(["a", (1, 2)], ["x", "y"]), np.array([[1, 0]]), seen=np.array([[True, False]]))


def test_a_policy_always_answers_and_marks_its_fallbacks():
    states = ["a", np.array([1, 2]), "new"]
    assert [POLICY.act(state, 0) for state in states] == ["y", "x", "x"]
    assert [POLICY.is_fallback(state, 0) for state in states] == [False, True, True]
    with pytest.raises(sr.ScoutError, match="steps run from 0 to 0"):
        POLICY.act("a", 1)


def test_a_stochastic_policy_draws_its_probabilities():
    policy, rng = sr.Policy(POLICY.space, np.array([[[0.25, 0.75], [1, 0]]])), np.random.default_rng(0)
    assert np.mean([policy.act("a", 0, rng) == "y" for _ in range(1000)]) == pytest.approx(0.75, abs=0.05)
    assert policy.probabilities((1, 2), 0) == {"x": 1}


def test_a_table_moves_to_another_space_by_label():
    other = space(["new", (1, 2), "a"], ["z", "y", "x"], [[0, 1, 0], [1, 1, 1], [1, 1, 1]])
    assert POLICY.table_in(other).tolist() == [[1, 2, 1]]
    assert sr.Policy(POLICY.space, np.eye(2)[POLICY.table]).table_in(other).tolist() == np.eye(3)[[[1, 2, 1]]].tolist()
    with pytest.raises(sr.ScoutError, match="no action 'y'"):
        POLICY.table_in(space(["a"], ["x"]))
