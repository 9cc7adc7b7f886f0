"""False alarms and power of the assumption checks: python -m benchmarks.checks [SEEDS]."""

import sys
from dataclasses import replace

import numpy as np

import scoutrl as sr
from scoutrl.certification.checks import check
from scoutrl.report.text import table_text


def random_model(n_states, n_actions, horizon, sparsity, ending=0.0, layers=()):
    rng = np.random.default_rng(n_states)
    p = rng.dirichlet(np.full(n_states, sparsity), (*layers, n_states, n_actions))
    axes = "step," * len(layers) + "state,action,next"
    return sr.MDP(p, start=np.full(n_states, 1 / n_states), horizon=horizon, axes=axes, terminating=ending * p)


def unlabelled(mdp, episodes, method, seed):
    """Data with a noisy reward, and no word on where it came from."""
    data = sr.explore(mdp, episodes=episodes, method=method, seed=seed)
    noise = np.random.default_rng(seed).exponential(size=data.transitions)
    record = data.record._replace(rewards=(data.record.next_state % 3 + noise)[:, None])
    return replace(data, record=record, reward_ranges={"reward": None}, per_step=None, markov=False)


def false_alarms(seeds):
    models = {
        "RiverSwim": sr.envs.river_swim(),
        "slippery grid": sr.envs.slippery_grid(),
        "2 states, H = 100": random_model(2, 1, 100, 0.5),
        "dense, 50 states, with ends": random_model(50, 3, 20, 1.0, ending=0.1),
        "rare successors": random_model(200, 2, 10, 0.02),
        "step-dependent": random_model(6, 2, 8, 1.0, layers=(8,)),
    }
    for name, mdp in models.items():
        for method in ("uniform", "scout", "ucbzero"):
            found = [check(unlabelled(mdp, k, method, seed)) for k in (30, 300, 3000) for seed in range(seeds)]
            yield name, method, len(found), sum(f.per_step for f in found), sum(bool(f.refuted) for f in found)


def pose(observation, env):
    return (*env.unwrapped.agent_pos, env.unwrapped.agent_dir)


def view(observation, env):
    return observation["direction"], observation["image"].tobytes().hex()


def power(seeds):
    grid = "minigrid:MiniGrid-Empty-5x5-v0"
    for name, source, episodes, more in [
        ("Taxi, fickle", "Taxi-v4", 1000, {"env_args": {"fickle_passenger": True}}),
        ("Taxi, rainy (Markov)", "Taxi-v4", 1000, {"env_args": {"is_rainy": True}}),
        ("MiniGrid, observation", "minigrid:MiniGrid-DoorKey-5x5-v0", 100, {"horizon": 100, "state": view}),
        ("MiniGrid, pose", grid, 100, {"horizon": 100, "state": pose}),
        ("Fishwood", "mo_gymnasium:fishwood-v0", 20, {"horizon": 250}),
    ]:
        runs = [sr.explore(source, episodes=episodes, method="uniform", seed=seed, **more) for seed in range(seeds)]
        found = [check(replace(data, per_step=None)) for data in runs]
        yield name, episodes, len(found), sum(f.per_step for f in found), sum(bool(f.refuted) for f in found)


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    for second, rows in [("explorer", false_alarms(seeds)), ("episodes", power(max(1, seeds // 4)))]:
        columns = dict(zip(["source", second, "runs", "step", "history"], zip(*rows, strict=True), strict=True))
        print(table_text(columns), end="\n\n", flush=True)
