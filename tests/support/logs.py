"""Small logs, and a model to draw larger ones from."""

import numpy as np
import polars as pl

import scoutrl as sr

CSV = """episode,step,state,action,reward,next_state,terminated
1,0,home,wait,0.5,home,false
1,1,home,offer,-1.5,cart,false
1,2,cart,offer,2,paid,true
2,0,home,offer,0,cart,false
2,1,cart,wait,0.25,home,false
"""
ROWS = [
    (0, 0, "home", "wait", "home", False, 0.5),
    (0, 1, "home", "offer", "cart", False, -1.5),
    (0, 2, "cart", "offer", "paid", True, 2.0),
    (1, 0, "home", "offer", "cart", False, 0.0),
    (1, 1, "cart", "wait", "home", False, 0.25),
]


def written(folder, text, name="logs.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


def frame():
    return pl.read_csv(CSV.encode())


def shop(horizon=4):
    """Three states, in which action 1 pays more and drives more users away."""
    moves = np.array([[[0.6, 0.3, 0.1], [0.2, 0.5, 0.3]], [[0.3, 0.5, 0.2], [0.1, 0.3, 0.6]], [[0.2, 0.2, 0.6]] * 2])
    rewards = np.array([[0.1, 0.3], [0.4, 0.5], [0.9, 1.0]])
    return sr.MDP(moves, start=0, horizon=horizon, rewards=rewards, terminating=moves * [[0.05], [0.4]])


def shop_logs(episodes, seed=0, horizon=4):
    return sr.explore(shop(horizon), episodes=episodes, method="uniform", seed=seed).to_frame()
