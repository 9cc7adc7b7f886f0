import numpy as np
import polars as pl
import pytest
from scipy import sparse
from support.logs import written

import scoutrl as sr

CHAIN = """idstatefrom,idaction,idstateto,probability,reward
0,0,0,1,1
0,1,0,0.5,0
0,1,1,0.25,2
0,1,1,0.25,0
1,1,2,1,10
"""
FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_REWARDS = np.array([[0, 0], [0, 1], [4, 2]])


@pytest.mark.parametrize(("horizon", "value", "action"), [(1, 1, 0), (2, 0.5 + 0.5 * 1 + 0.5 * 10, 1)])
def test_a_table_with_repeats_gaps_and_a_terminal_state(tmp_path, horizon, value, action):
    mdp = sr.read_model(written(tmp_path, CHAIN), horizon=horizon, start=0)
    solution = sr.solve(mdp)
    assert solution.value[0] == value and solution.policy(0).act(0, 0) == action
    assert mdp.space.available[1].tolist() == [False, True]


def test_steps_flags_and_several_rewards():
    columns = ["step", "from", "action", "to", "p", "done", "gain", "cost"]
    rows = [
        (1, "a", "go", "b", 0.5, False, 1, -1),
        (1, "a", "go", "b", 0.5, True, 1, -1),
        (2, "b", "go", "a", 1.0, False, 4, -2),
    ]
    table, options = pl.DataFrame(rows, columns, orient="row"), {"state": "from", "next_state": "to", "horizon": 2}
    assert sr.solve(sr.read_model(table, start="a", rewards=["gain", "cost"], **options)).value.tolist() == [3, -2]
    with pytest.raises(sr.ScoutError, match="no rows for state 'b' at step 0"):
        sr.read_model(table, start="b", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHAIN.replace("0.5", "0.9"), "state 0, action 1 sum to 1.4"),
        (CHAIN.replace("0.5", "-0.5"), "line 3.*no probability"),
        (CHAIN.replace("1,10", "1,"), "line 6: 'reward' is empty"),
        (CHAIN.replace("1,1,2", "1,1,"), "line 6: 'idstateto' is empty"),
        (CHAIN.replace("probability", "weight"), "no probability column"),
    ],
)
def test_faults_in_a_table(tmp_path, text, message):
    with pytest.raises(sr.ScoutError, match=message):
        sr.read_model(written(tmp_path, text), horizon=2, start=0)


def test_arrays(tmp_path):
    path = tmp_path / "forest.npz"
    for rewards in (FOREST_REWARDS, np.repeat(FOREST_REWARDS.T[:, :, None], 3, axis=2)):
        np.savez(path, P=FOREST.astype(np.float32), R=rewards, axes="action,state,next", horizon=3)
        values = [sr.solve(sr.read_model(path, start=s), discount=0.9).value[0] for s in range(3)]
        assert values == pytest.approx([2.6973, 5.9373, 9.9373], rel=1e-6)
    with pytest.raises(sr.ScoutError, match="holds no start"):
        sr.read_model(path)
    np.savez(
        path, transitions=FOREST.swapaxes(0, 1), rewards=[1, 1, 1], terminal=[False, True, False], start=[1.0, 0, 0]
    )
    assert sr.solve(sr.read_model(path, horizon=2)).value[0] == 2
    sparse.save_npz(path, sparse.csr_array(FOREST.swapaxes(0, 1).reshape(6, 3)))
    assert sr.solve(sr.read_model(path, horizon=2, start=0), sr.Tasks.reach([2])).value[0] == pytest.approx(0.81)


def test_arrays_that_are_refused(tmp_path):
    np.savez(tmp_path / "objects.npz", transitions=np.array([{}], dtype=object))
    np.savez(tmp_path / "square.npz", transitions=np.full((2, 2, 2), 0.5))
    np.savez(tmp_path / "other.npz", weights=[1])
    written(tmp_path, "text", "text.npz")
    for name, message in [
        ("objects", "plain NumPy"),
        ("square", "axes"),
        ("other", "only weights"),
        ("text", "plain NumPy"),
    ]:
        with pytest.raises(sr.ScoutError, match=message):
            sr.read_model(tmp_path / f"{name}.npz", horizon=2, start=0)
