from dataclasses import replace

import numpy as np
import pytest
from support.dense import action_values, random_model
from support.zhang2020 import acts_greedily, episodes_of, first_bonus, optimistic_q

import scoutrl as sr
from scoutrl.core.counts import Counts
from scoutrl.core.episodes import MISSING
from scoutrl.core.mixture import Changes
from scoutrl.exploration.explorers.ucbh import UCBH
from scoutrl.planning import replay
from scoutrl.planning.evaluation import policy_values
from scoutrl.planning.planners.ucbzero import UCBZero

K, H, S, A = 800, 4, 4, 3
MODEL = random_model(4, per_step=True, terminating=True, masked=True)
AVAILABLE = MODEL.mdp.space.available


def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def data():
    return sr.explore(MODEL.mdp, episodes=K, method=sr.explorers.UCBZero(c=0.02, p=0.1, n_tasks=9), seed=0)


def solve(data, tasks, planner=None, **more):
    return sr.solve(data, tasks, planner=planner or UCBZero(), certify=False, **more)


def members(mixture):
    return np.array([mixture.member(k).table for k in range(mixture.size)])


def assert_replays(data, tasks, task, q, first_values, planner=None, discount=1.0):
    """Every member, the tables of a block of tasks, and the average optimistic value."""
    solution, planner = solve(data, tasks, planner, discount=discount), planner or UCBZero()
    assert (members(solution.policy(task)) == q.argmax(axis=3)).all()
    run = planner.replay(Counts(data, per_step=True), tasks, discount)
    tables = run.run(run.blocks[0], [K - 1, K])
    assert (next(tables).greedy()[:, :, task] == q[-1].argmax(axis=2)).all()
    assert next(tables).total[task] == pytest.approx(first_values.sum())


def optimism(data, q):
    return np.minimum(H, q[np.arange(K), 0, data.record.state[data.record.offsets[:-1]]].max(axis=1))


KINDS = {
    "rows": lambda low, high: sr.Tasks.from_array(rng().uniform(low, high, (16, S, A))),
    "steps": lambda low, high: sr.Tasks.from_array(rng().uniform(low, high, (16, H, S, A)), axes="step,state,action"),
    "arrivals": lambda low, high: sr.Tasks.from_array(
        rng().uniform(low, high, (16, H, S, A, S)), axes="step,state,action,next"
    ),
}


@pytest.mark.parametrize("kind", [*KINDS, "sampled"])
@pytest.mark.parametrize(("low", "high", "discount"), [(0, 1, 1.0), (-4, 2, 0.9)])
def test_the_second_phase_is_the_papers(data, kind, low, high, discount, monkeypatch):
    monkeypatch.setattr(replay, "_CHUNK", 200)
    sampled = sr.Tasks.from_samples(rng().uniform(low, high, (16, data.transitions)))
    tasks = (sampled if kind == "sampled" else KINDS[kind](low, high)).declare(reward_range=(low, high))
    rewards = (tasks.samples(data, np.array([5]), slice(0, None))[:, 0] - low) / (high - low)
    b_1 = first_bonus(0.02, 0.1, 9, (H, S, A), K)
    q = optimistic_q(episodes_of(data, rewards), AVAILABLE, H, b_1, -low / (high - low), discount)
    first_values = optimism(data, q) * (high - low) + low * sum(discount**h for h in range(H))
    assert_replays(data, tasks, 5, q, first_values, discount=discount)


@pytest.mark.parametrize(("target", "due"), [(2, None), (1, None), (3, 2), (2, H)])
def test_a_reach_task_is_the_papers_algorithm_on_states_that_remember_paying(data, target, due):
    def pays(state, time):
        return state == target and due in (None, time)

    doubled = []  # state S + s has paid
    for episode in episodes_of(data):
        steps = enumerate(episode, start=1)
        doubled.append([(s, a, pays(x, time), x + S * pays(x, time), end) for time, (s, a, _, x, end) in steps])
        doubled.append([(S + s, a, 0, S + x, end) for s, a, _, x, end in episode])
    q = optimistic_q(doubled, np.vstack([AVAILABLE] * 2), H, data.origin["first_bonus"])[::2]
    at_once = np.array([pays(episode[0][0], 0) for episode in doubled[::2]])
    first_values = np.where(at_once, 1 + optimism(data, q[:, :, S:]), optimism(data, q))
    assert_replays(data, sr.Tasks.reach([target], due), 0, q[:, :, :S], first_values)


def test_constants_come_from_the_run_unless_given(data):
    tasks, other = KINDS["rows"](0, 1), replace(data, origin={})
    for source, planner, constants in [
        (data, UCBZero(), (0.02, 0.1, 9)),
        (data, UCBZero(c=0.5), (0.5, 0.1, 9)),
        (data, UCBZero(n_tasks=2), (0.02, 0.1, 2)),
        (other, UCBZero(p=0.2), (0.01, 0.2, 16)),
    ]:
        assert planner.replay(Counts(source), tasks).first_bonus == pytest.approx(first_bonus(*constants, (H, S, A), K))


@pytest.mark.parametrize(("low", "high"), [(0.2, 0.6), (-3, -1), (2, 5)])
def test_a_range_that_is_not_declared_is_read_off_the_samples(data, low, high):
    rewards = rng().choice([low, high], (1, data.transitions))
    assumed = (0, 1) if low >= 0 and high <= 1 else (low, high)
    found, told = (solve(data, sr.Tasks.from_samples(rewards, reward_range=r)).policy() for r in (None, assumed))
    assert (members(found) == members(told)).all()


def test_a_step_with_no_outcome_teaches_nothing(data):
    lost = data.record.next_state.copy()
    lost[data.record.offsets[1:] - 1] = MISSING
    tasks = KINDS["arrivals"](0, 1)
    episodes = [steps[:-1] for steps in episodes_of(data, tasks.samples(data, np.array([0]), slice(0, None))[:, 0])]
    mixture = solve(replace(data, record=data.record._replace(next_state=lost)), tasks).policy(0)
    assert (members(mixture) == optimistic_q(episodes, AVAILABLE, H, data.origin["first_bonus"]).argmax(axis=3)).all()


def test_replaying_ucbh_gives_the_policies_that_it_played():
    played = sr.explore(MODEL.mdp.with_rewards(rng().uniform(-1, 3, (S, A))), episodes=K, method=UCBH(), seed=0)
    assert acts_greedily(episodes_of(played), np.eye(A)[members(solve(played, None).policy())])


@pytest.mark.parametrize("discount", [1.0, 0.8])
def test_evaluate_averages_the_members_exactly(data, discount):
    rewards = rng().normal(size=(1, H, S, A, S))
    solution = solve(data, sr.Tasks.from_array(rewards, axes="step,state,action,next"), discount=discount)
    paid = rewards[0] * discount ** np.arange(H)[:, None, None, None]
    chances = np.eye(A)[members(solution.policy())]
    values = [MODEL.mdp.start @ (pi * action_values(MODEL, paid, pi))[0].sum(axis=1) for pi in chances]
    assert len(set(solution.policy().changes.member)) > 16  # more than one block of members
    assert sr.evaluate(MODEL.mdp, solution)["value"][0] == pytest.approx(np.mean(values), abs=1e-12)


@pytest.mark.parametrize("due", [None, 3])
def test_evaluate_maps_an_environments_labels_and_counts_terminal_targets(due):
    mdp = sr.MDP.from_gymnasium("FrozenLake-v1", horizon=6)
    tasks = sr.Tasks.reach([5], due)
    solution = solve(sr.explore("FrozenLake-v1", horizon=6, episodes=200, method="ucbzero", seed=0), tasks)
    values = [policy_values(mdp, tasks, [solution.policy().member(k)])[0] for k in range(200)]
    assert sr.evaluate(mdp, solution)["value"][0] == pytest.approx(np.mean(values), abs=1e-12)


def test_the_mixture_approaches_the_optimum_and_its_value_is_near_the_truth():
    mdp = sr.envs.double_chain(5, horizon=5)
    solution = solve(sr.explore(mdp, episodes=50_000, method="ucbzero", seed=0), None)
    truth = sr.evaluate(mdp, solution)
    assert truth["gap"][0] < 0.02
    assert solution.value[0] == pytest.approx(truth["value"][0], abs=0.1)


def test_a_mixture_is_followed_one_member_at_a_time(data):
    mixture = solve(data, KINDS["rows"](0, 1)).policy(3)
    assert "changes" not in vars(mixture)
    assert (mixture.episode(7).table == mixture.episode(7).table).all()
    assert (mixture.member(-1).table == mixture.member(K - 1).table).all()
    with pytest.raises(sr.ScoutError, match="episode"):
        mixture.act(0, 0)
    with pytest.raises(sr.ScoutError, match="members 0 to 799"):
        mixture.member(K)
    assert solve(data.head(1), KINDS["rows"](0, 1)).policy().member(0).act(0, 0) == AVAILABLE[0].argmax()


def test_members_are_drawn_uniformly():
    changes = Changes(member=np.array([1, 3]), cell=np.array([0, 0]), action=np.array([1, 2]))
    mixture = sr.Mixture(MODEL.mdp.space, 4, np.zeros((H, S), np.int8), lambda: changes)
    drawn = [mixture.episode(seed).table[0, 0] for seed in range(1000)]
    assert np.bincount(drawn) / 1000 == pytest.approx([0.25, 0.5, 0.25], abs=0.05)


def test_a_bare_table_is_refused(data):
    with pytest.raises(sr.ScoutError, match="episodes"):
        solve(replace(data, has_episodes=False), KINDS["rows"](0, 1))
