"""rlberry's UCB-H on its own 10x10 slippery grid, with logging off."""


def explore(episodes: int, horizon: int = 20):
    from rlberry.agents import OptQLAgent
    from rlberry.envs import GridWorld

    grid = GridWorld(10, 10, walls=(), terminal_states=(), success_probability=0.9)

    def run():
        agent = OptQLAgent(grid, horizon=horizon, copy_env=False)
        agent.set_writer(None)
        agent.fit(episodes)

    return run
