"""ICU-Sepsis (Choudhary, Gupta and Thomas 2024): 716 states built from intensive-care records.

The paper gives the chance of survival as 0.78 under random actions, 0.78 under the clinicians' and 0.88 at best.
This reproduces the three from the environment's table, then explores through `step` alone. Needs the `examples` extra.
"""

from dataclasses import replace

import gymnasium as gym
import numpy as np

import scoutrl as sr

env = gym.make("icu_sepsis:Sepsis/ICU-Sepsis-v2")
model = sr.MDP.from_gymnasium(env)
best = sr.solve(model)


def survival(chances):
    """The exact value of taking actions with these chances [S, A] at every step."""
    policy = sr.Policy(model.space, np.broadcast_to(chances, (model.horizon, *chances.shape)))
    return sr.evaluate(model, replace(best, policies=[policy]))["value"].item()


allowed = model.space.available
uniform = allowed / allowed.sum(axis=1, keepdims=True)
expert = env.unwrapped.expert_policy  # an inadmissible action acts as a random admissible one
clinicians = expert * allowed + (1 - (expert * allowed).sum(axis=1, keepdims=True)) * uniform
returns = {"random": survival(uniform), "clinicians": survival(clinicians), "optimal": best.value.item()}

data = sr.explore(env, episodes=1_000, seed=0)
returns["explored"] = sr.evaluate(model, sr.solve(data, certify=False))["value"].item()
print(data)
for name, value in returns.items():
    print(f"{name:<12}{value:.6f}")
