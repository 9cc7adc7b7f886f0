import numpy as np
import pytest
from support.simulators import Walk
from support.stored import assert_same_episodes

import scoutrl as sr
from scoutrl.api.runs.live import Live


def open_live(**more):
    settings = {"rewards": {"reward": (0, 1)}, "available": lambda place: [0, 1, 2][: 2 + place % 2], "seed": 0}
    return Live(3, 8, **settings | more)


def episodes_of(policy, count, rng):
    env, episodes = Walk(), []
    for _ in range(count):
        place, steps = int(env.reset(seed=int(rng.integers(2**31)))[0][0]), []
        while len(steps) < 8 and not (steps and steps[-1][3]):
            arrival, reward, ended, _, _ = env.step(action := policy.act(place, len(steps), rng))
            steps.append((place, action, place := int(arrival[0]), ended, reward))
        episodes.append(steps)
    return episodes


def test_rounds_of_deployment_find_the_best_policy():
    live, rng = open_live(), np.random.default_rng(0)
    assert live.propose().probabilities(1, 0) == pytest.approx({0: 1 / 3, 1: 1 / 3, 2: 1 / 3})
    for _ in range(30):
        live.add(episodes_of(live.propose(), 10, rng))
    solution = sr.solve(live.data)
    reference = sr.solve(sr.explore(Walk, horizon=8, episodes=3000, seed=0), certify=False).value[0]
    assert solution.value[0] == pytest.approx(reference, rel=0.15)
    assert solution.bounds.value_low[0] <= reference <= solution.bounds.value_high[0]


@pytest.mark.parametrize("method", ["scout", "ucbzero", "rf-ucrl"])
def test_it_proposes_what_explore_played(method):
    settings = {"method": method, "episodes": 60, "n_states": 12}
    played = sr.explore(Walk, horizon=8, seed=0, state=lambda x: x[0], **settings).to_frame()
    live = open_live(**settings)
    for episode in played.partition_by("episode"):
        policy = live.propose()
        for step, state, action in episode.select("step", "state", "action").rows():
            assert action in policy.probabilities(state, step) or policy.states.find(state) < 0
        live.add([episode.select("state", "action", "next_state", "terminated", "reward").rows()])
    assert live.data.to_frame().equals(played)


def test_it_continues_from_its_file_and_takes_logs(tmp_path):
    live, rng = open_live(out=tmp_path / "run"), np.random.default_rng(0)
    live.add(episodes_of(live.propose(), 30, rng))
    logs = sr.read_logs(sr.explore(Walk, horizon=8, episodes=30, state=lambda x: x[0]).to_frame(), ends="truncated")
    live.add(logs)
    again = open_live(out=tmp_path / "run", seed=None)
    assert_same_episodes(again.data, live.data)
    assert again.data.assumptions == live.data.assumptions and not again.data.ordered
    np.testing.assert_array_equal(again.propose().table, live.propose().table)
    again.propose().export(tmp_path / "next.csv")
    assert (tmp_path / "next.csv").read_text().startswith("task,step,state,action,probability,fallback\nexplore,0,0,")
    with pytest.raises(sr.ScoutError, match="added before"):
        again.add(logs)
    again.add([[(0, 1, 1, False, 0)]])
    with pytest.raises(sr.ScoutError, match="changed by another"):
        live.add([[(0, 1, 1, False, 0)]])
    with pytest.raises(sr.ScoutError, match="seed was 0"):
        open_live(out=tmp_path / "run", seed=1)


@pytest.mark.parametrize(
    ("episode", "message"),
    [
        ([(0, 1, 1, False)], "each a list of"),
        ([(0, 7, 1, False, 0)], "no action 7"),
        ([(0, 2, 1, False, 0)], "not available"),
        ([(0, 1, 1, False, np.nan)], "finite"),
        ([(0, 1, 1, True, 0), (1, 1, 2, False, 0)], "does not continue"),
        ([(0, 1, 0, False, 0)] * 9, "horizon is 8"),
        ([(0, 1, 1, False, 0), (1, 1, 2, False, 0)], "2 states declared"),
        ([], "no steps"),
    ],
)
def test_refused_episodes_change_nothing(episode, message):
    live = open_live(method="ucbzero", episodes=10, n_states=2)
    with pytest.raises(sr.ScoutError, match=message):
        live.add([[(0, 1, 1, False, 0)], episode])
    assert (live.data.episodes, live.data.n_states) == (0, 0)
