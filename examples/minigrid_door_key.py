"""MiniGrid's DoorKey (Chevalier-Boisvert et al. 2023): a state function, and tasks written after exploring.

The agent sees only what is in front of it, which is no Markov state. Its pose, the grid and what it carries are one.
Needs the `examples` extra.
"""

from typing import NamedTuple

import gymnasium as gym

import scoutrl as sr

ID, HORIZON = "minigrid:MiniGrid-DoorKey-5x5-v0", 20


class State(NamedTuple):
    position: tuple[int, int]
    direction: int
    carrying: str | None
    grid: bytes


def state(observation, env):
    world = env.unwrapped
    return State(
        world.agent_pos, world.agent_dir, world.carrying and world.carrying.type, world.grid.encode().tobytes()
    )


tasks = sr.Tasks.from_function(
    {
        "hold the key": lambda next_state: State(*next_state).carrying == "key",
        "reach the goal": lambda next_state: State(*next_state).position == (3, 3),
    },
    reward_range=(0, 1),
)
data = sr.explore(ID, state=state, horizon=HORIZON, episodes=1_000, seed=0)
result = sr.solve(data, tasks, certify=False)
print(data, result, sep="\n")

env, policy, reached = gym.make(ID), result.policy("reach the goal"), 0
for seed in range(50):
    observation, _ = env.reset(seed=seed)
    for step in range(HORIZON):
        observation, _, terminated, _, _ = env.step(policy.act(state(observation, env), step))
        if terminated:
            reached += 1
            break
print(f"The policy reached the goal in {reached} of 50 new episodes.")
