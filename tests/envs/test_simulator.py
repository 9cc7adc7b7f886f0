import numpy as np
import pytest
from support.textbook import random_model

import scoutrl as sr
from scoutrl.core.threads import one_thread
from scoutrl.envs.source import choose


@pytest.mark.parametrize("per_step", [False, True])
def test_frequencies_match_the_model(per_step):
    model = random_model(1, per_step=per_step)
    record = sr.explore(model.mdp, episodes=100_000, method="uniform", seed=0).record
    seen = np.zeros((*model.p.shape, 2))
    np.add.at(seen, (record.steps(), record.state, record.action, record.next_state, record.terminated * 1), 1)
    expected = seen.sum(axis=(3, 4), keepdims=True) * np.stack([model.p - model.ends, model.ends], axis=-1)
    assert (np.abs(seen - expected) <= 4.5 * np.sqrt(expected)).all()
    assert (seen.sum(axis=(0, 3, 4)) > 0).tolist() == model.available.tolist()
    assert seen[0].sum(axis=(1, 2, 3)) / 100_000 == pytest.approx(model.start, abs=0.005)
    assert not record.terminated[:-1][record.steps()[1:] > 0].any()
    assert (record.next_state[:-1] == record.state[1:])[record.steps()[1:] > 0].all()


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("axes", ["state,action", "step,state,action", "step,state,action,next"])
def test_the_models_rewards_are_recorded(per_step, axes):
    model = random_model(2, per_step=per_step)
    sizes = {"step": 4, "state": 5, "action": 3, "next": 5}
    rewards = model.rng.random([sizes[axis] for axis in axes.split(",")])
    frame = sr.explore(model.mdp.with_rewards(rewards, axes), episodes=50, method="uniform", seed=0).to_frame()
    index = tuple(frame[axis.replace("next", "next_state")].to_numpy() for axis in axes.split(","))
    assert frame["reward"].to_list() == rewards[index].tolist()


@pytest.mark.parametrize("method", ["uniform", "scout"])
def test_episodes_depend_on_neither_threads_nor_budget(method):
    mdp = random_model(3, horizon=30).mdp
    with one_thread():
        alone = sr.explore(mdp, episodes=30_000, method=method, seed=5)
    assert sr.explore(mdp, episodes=40_000, method=method, seed=5).head(30_000).to_frame().equals(alone.to_frame())
    assert not sr.explore(mdp, episodes=50, method=method, seed=6).to_frame().equals(alone.head(50).to_frame())


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ([[2]], [0, 0, 1, 0]),
        ([[0]], [0, 1, 0, 0]),
        ([[-1]], [0, 0.5, 0.5, 0]),
        ([[[0.4, 0.1, 0.3, 0.2]]], [0, 0.25, 0.75, 0]),
        ([[[1.0, 0, 0, 0]]], [0, 0.5, 0.5, 0]),
    ],
)
def test_only_available_actions_are_chosen(policy, expected):
    table, available = np.array(policy), np.array([[False, True, True, False]])
    table = table if table.ndim == 3 else table.astype(np.int32)
    chosen = [choose(table, available, 0, 0, u) for u in np.linspace(0, 1 - 2**-53, 400)]
    assert np.bincount(chosen, minlength=4) / 400 == pytest.approx(expected, abs=0.003)
    assert set(chosen) <= {1, 2}
