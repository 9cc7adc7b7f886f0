import numpy as np
import pytest
from scipy import sparse

import scoutrl as sr

FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]])
PAY = np.array([[0, 0], [0, 1], [4, 2]])
BY_STATE = FOREST.transpose(1, 0, 2)


@pytest.mark.parametrize(
    ("transitions", "options"),
    [
        (FOREST, {"axes": "action,state,next"}),
        (FOREST.astype(np.float32), {"axes": ("action", "state", "next")}),
        (BY_STATE.tolist(), {}),
        (np.stack([BY_STATE] * 3), {}),
        (sparse.coo_matrix(BY_STATE.reshape(6, 3)), {}),
        (sparse.csr_array(np.tile(BY_STATE.reshape(6, 3), (3, 1))), {"actions": ["wait", "cut"]}),
    ],
)
def test_the_toolbox_forest_in_every_form(transitions, options):
    models = [sr.MDP(transitions, start=s, horizon=3, rewards=PAY, **options) for s in range(3)]
    assert [sr.solve(m, discount=0.9).value[0] for m in models] == pytest.approx([2.6973, 5.9373, 9.9373], abs=1e-6)


def test_labels_hold_at_every_interface():
    labels = {"states": ["young", ("mid", 1), "old"], "actions": ["wait", "cut"]}
    mdp = sr.MDP(
        BY_STATE, start={"old": 0.5, ("mid", 1): 0.5}, horizon=3, rewards=PAY.T, reward_axes="action,state", **labels
    )
    solution = sr.solve(mdp, discount=0.9)
    assert solution.value[0] == pytest.approx((5.9373 + 9.9373) / 2)
    assert [solution.policy("reward").act(("mid", 1), step) for step in range(3)] == ["wait", "wait", "cut"]


def test_a_masked_zero_row_is_ignored():
    transitions, rewards = [[[0.0], [1.0]]], [[0, -1]]
    assert sr.solve(sr.MDP(transitions, start=0, horizon=3, rewards=rewards, available=[[0, 1]])).value[0] == -3
    with pytest.raises(sr.ScoutError, match="state 0, action 0 sum to 0.*available="):
        sr.MDP(transitions, start=0, horizon=3, rewards=rewards)


def test_a_terminal_state_pays_nothing_and_needs_no_rows():
    mdp = sr.MDP([[[0.5, 0.5]], [[0, 0]]], start=0, horizon=3, rewards=[[-1], [100]], terminal=[1])
    assert sr.solve(mdp).value[0] == -1.75


def test_a_large_sparse_model_stays_sparse():
    n = 100_000
    ring = sparse.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)))
    mdp = sr.MDP(ring, start=n - 2, horizon=5)
    assert mdp.dense is None
    assert sr.solve(mdp, sr.Tasks.reach([3, 4])).value.tolist() == [1, 0]


def broken(value):
    transitions = BY_STATE.copy()
    transitions[1, 0] = value
    return transitions


@pytest.mark.parametrize(
    ("transitions", "options", "cause"),
    [
        (broken([0.45, 0.9, 0.45]), {}, "state 1, action 0 sum to 1.8"),
        (broken([-0.5, 1, 0.5]), {}, "state 1, action 0 hold -0.5"),
        (broken([np.nan, 1, 0]), {}, "state 1, action 0 hold nan"),
        (np.full((2, 2, 2), 0.5), {}, "axes="),
        (FOREST, {}, "axes="),
        (FOREST, {"axes": "state,action,next"}, "next axis"),
        (FOREST, {"axes": "action,state"}, "name each axis once"),
        (np.stack([BY_STATE] * 2), {}, "step axis"),
        ([[1, 0], [0]], {}, "rectangular"),
        (sparse.eye_array(4, 3), {}, r"shape \(4, 3\)"),
        (BY_STATE, {"start": 7}, "no state 7"),
        (BY_STATE, {"start": [0.5, 0.2, 0.2]}, "sum to 0.9"),
        (BY_STATE, {"start": [0.5, 0.5]}, "2 probabilities for 3"),
        (BY_STATE, {"horizon": 2.5}, "horizon"),
        (BY_STATE, {"rewards": PAY.T}, "state axis of rewards"),
        (BY_STATE, {"rewards": PAY * np.nan}, "finite"),
        (BY_STATE, {"states": "aab"}, "listed twice"),
        (BY_STATE, {"available": [[1, 1], [0, 0], [1, 1]]}, "state 1 has no available action"),
        (BY_STATE, {"terminating": 2 * BY_STATE}, "cannot exceed"),
        (BY_STATE, {"terminal": [0]}, "cannot start"),
    ],
)
def test_bad_input_names_its_cause(transitions, options, cause):
    with pytest.raises(sr.ScoutError, match=cause):
        sr.MDP(transitions, **{"start": 0, "horizon": 3, **options})


@pytest.mark.parametrize("terminal", [0, [0], np.array([True, False, False, False]), [1, 0, 0, 0]])
def test_terminal_states_may_be_one_a_list_or_flags(terminal):
    line = sr.MDP(np.eye(4)[[0, 0, 1, 2], None], rewards=np.ones((4, 1)), start=3, horizon=5, terminal=terminal)
    assert sr.solve(line).value[0] == 3


def test_terminal_flags_of_another_length_are_refused():
    with pytest.raises(sr.ScoutError, match="2 flags, and there are 4 states"):
        sr.MDP(np.eye(4)[:, None], start=3, horizon=5, terminal=[True, False])
