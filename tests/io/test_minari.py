import json

import numpy as np
import pytest
from gymnasium import spaces

import scoutrl as sr

minari = pytest.importorskip("minari")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def create(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def create(space, observe):
        from minari.data_collector import EpisodeBuffer

        buffers = [
            EpisodeBuffer(
                observations=observe(np.array(states)),
                actions=[0, 1],
                rewards=[0.0, 1.0],
                terminations=[False, ended],
                truncations=[False, not ended],
            )
            for states, ended in [([0, 1, 2], True), ([0, 0, 1], False)]
        ]
        return minari.create_dataset_from_buffers(
            "tiny-v0", buffers, observation_space=space, action_space=spaces.Discrete(2)
        )

    return create


@pytest.mark.parametrize(
    ("space", "observe", "label"),
    [
        (spaces.Discrete(3), lambda s: s, lambda s: s),
        (spaces.Box(0, 9, (2,), int), lambda s: np.c_[s, s + 1], lambda s: (s, s + 1)),
        (spaces.Tuple([spaces.Discrete(3)] * 2), lambda s: (s, 0 * s), lambda s: (s, 0)),
        (spaces.Dict(x=spaces.Discrete(3)), lambda s: {"x": s}, lambda s: (("x", s),)),
    ],
)
def test_episodes_have_one_more_observation(create, tmp_path, space, observe, label):
    for source in (create(space, observe), tmp_path / "tiny-v0"):
        data = sr.read_logs(source)
        assert [data.states[s] for s in data.record.state] == [label(s) for s in (0, 1, 0, 0)]
        assert [data.states[s] for s in data.record.next_state] == [label(s) for s in (1, 2, 0, 1)]
        assert data.record.terminated.tolist() == [False, True, False, False]
        assert data.record.rewards.ravel().tolist() == [0, 1, 0, 1]


def test_parts_of_an_observation_can_be_binned(create):
    dataset = create(spaces.Box(0, 9, (2,)), lambda s: np.c_[s + 0.25, s].astype(np.float32))
    assert list(sr.read_logs(dataset, state="state_0", bins={"state_0": [1]}).states) == ["[-inf, 1)", "[1, inf)"]


def test_a_folder_that_would_run_its_environment_is_refused(create, tmp_path):
    create(spaces.Discrete(3), lambda s: s)
    file = tmp_path / "tiny-v0/data/metadata.json"
    file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "action_space"}))
    with pytest.raises(sr.ScoutError, match="does not list its spaces"):
        sr.read_logs(tmp_path / "tiny-v0")
