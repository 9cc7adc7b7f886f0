"""Exploring through `step`: against a bare loop, on two workers, and with saving."""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import scoutrl as sr
from benchmarks.cases import Case, Side, command


def bare_loop(name: str, steps: int):
    env = gym.make(name)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def run():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def explore_env(name: str, method: str, steps: int):
    """Episodes differ in length, so a trial run finds the budget, and the timed run reports its own steps."""
    env = gym.make(name)
    episodes = int(steps / sr.explore(env, episodes=steps // 500, method=method, seed=0).transitions * (steps // 500))

    def run():
        run.units = sr.explore(env, episodes=episodes, method=method, seed=0).transitions

    return run


class Slow(gym.Wrapper):
    """Computes for 1 ms at every step."""

    def step(self, action):
        end = time.thread_time() + 0.001
        while time.thread_time() < end:
            pass
        return self.env.step(action)


def explore_slow(episodes: int, workers: int):
    def explore(episodes, workers):
        return sr.explore(Slow(gym.make("Taxi-v4")), horizon=40, episodes=episodes, seed=0, workers=workers)

    explore(50, 1)  # compiles
    return lambda: explore(episodes, workers)


def explore_command(episodes: int):
    run = command("explore", "Taxi-v4", "--episodes", episodes, "--seed", 0, "--out", "run.parquet")
    return lambda: (Path("run.parquet").unlink(missing_ok=True), run())


def save_and_load(steps: int):
    data = sr.explore(sr.envs.slippery_grid(horizon=20), episodes=steps // 20, method="uniform", seed=0)
    return lambda: (data.save("run.parquet"), sr.load("run.parquet"))


def bare(name: str, steps: int) -> Side:
    return Side(bare_loop, {"name": name, "steps": steps}, steps, "a bare loop", warm_up=False, repeats=3)


def slow(workers: int) -> Side:
    return Side(explore_slow, {"episodes": 1000, "workers": workers}, name=f"workers={workers}", warm_up=False)


CASES = [
    *(
        Case(
            f"`{method}` on {name} through `step`",
            size,
            Side(explore_env, {"name": name, "method": method, "steps": steps}, warm_up=False, repeats=3),
            bare(name, steps),
            at_least=0.8 if steps == 10**6 else None,
        )
        for name in ("FrozenLake8x8-v1", "Taxi-v4")
        for method in ("scout", "ucbzero")
        for size, steps in {"small: 10^5 steps": 10**5, "usual: 10^6 steps": 10**6}.items()
    ),
    Case("Two workers on a simulator of 1 ms a step", "large: 40,000 steps", slow(2), slow(1), at_least=1.8),
    *(
        Case("`scoutrl explore Taxi-v4`, saving as it goes", size, Side(explore_command, {"episodes": episodes}))
        for size, episodes in {
            "small: 50 episodes": 50,
            "usual: 500 episodes": 500,
            "large: 5,000 episodes": 5000,
        }.items()
    ),
    *(
        Case("Save and load a run", size, Side(save_and_load, {"steps": steps}, steps))
        for size, steps in {"small: 10^4 steps": 10**4, "usual: 10^6 steps": 10**6, "large: 10^7 steps": 10**7}.items()
    ),
]
