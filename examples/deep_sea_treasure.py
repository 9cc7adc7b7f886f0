"""Deep-sea treasure (Vamplew et al. 2011): explore once, then trade treasure against time at any rate.

The environment is MO-Gymnasium's, whose vector reward becomes one task per part. Needs the `examples` extra.
"""

import scoutrl as sr

data = sr.explore("mo_gymnasium:deep-sea-treasure-v0", horizon=19, episodes=1_000, seed=0)
objectives = sr.Tasks.recorded(["reward_0", "reward_1"])  # treasure, and -1 for each step
weights = {"treasure": (1, 0), "equal": (0.5, 0.5), "hurried": (0.3, 0.7), "time": (0, 1)}
result = sr.solve(data, objectives.blend(list(weights.values()), names=list(weights)), planner="plugin")
print(result)
