"""rlberry's UCB-H on its own 10x10 slippery grid, with logging off."""

from bisect import bisect
from random import random


def explore(episodes: int, lean: bool = False):
    """`lean` replaces the grid's own `step`, which takes most of the time, by a look-up in Python lists."""
    from rlberry.agents import OptQLAgent
    from rlberry.envs import GridWorld

    grid = GridWorld(10, 10, walls=(), terminal_states=(), success_probability=0.9)
    if lean:
        totals = grid.P.cumsum(axis=2).tolist()
        rewards = grid.R.tolist()

        def step(action):
            state, row = grid.state, totals[grid.state][action]
            grid.state = bisect(row, random() * row[-1])
            return grid.state, rewards[state][action], False, False, {}

        grid.step = step

    def run():
        agent = OptQLAgent(grid, horizon=20, copy_env=False)
        agent.set_writer(None)
        agent.fit(episodes)

    return run
