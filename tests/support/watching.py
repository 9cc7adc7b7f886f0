"""An explorer's policies, episode by episode, beside the dense counts that they were planned on."""

from types import SimpleNamespace

import numpy as np

from scoutrl.core.recorder import Recorder
from scoutrl.envs.simulator import Simulator
from scoutrl.exploration.history import History
from scoutrl.exploration.loop import Loop


def watch(mdp, explorer, episodes, pooled=False, seed=0):
    """After each episode: `visits` and `rewards` (sum, sum of squares) per [H,S,A], `p` [H,S,A,S] and the `policy`."""
    source = Simulator(mdp, seed)
    history = History(Recorder(source.blank), seed, episodes)
    loop, shape = Loop(source, explorer, history), (mdp.horizon, mdp.n_states, mdp.n_actions)
    visits, moves, rewards = np.zeros(shape), np.zeros((*shape, mdp.n_states)), np.zeros((2, *shape))
    for k in range(episodes):
        list(loop.advance(k + 1))
        episode = history.recorder.tape.part(k, k + 1)
        for h, (s, a, arrival, ended, paid) in enumerate(zip(*episode[1:], strict=True)):
            steps = slice(None) if pooled else h
            visits[steps, s, a] += 1
            moves[steps, s, a, arrival] += not ended
            rewards[0, steps, s, a] += paid.sum()
            rewards[1, steps, s, a] += paid.sum() ** 2
        proposal = explorer.propose(history)
        p = moves / np.maximum(visits, 1)[..., None]
        yield SimpleNamespace(visits=visits, p=p, rewards=rewards, policy=proposal and proposal.policy, history=history)
        if loop.finished:
            return


def assert_greedy(policy, q, available, exact=None):
    """Every marked action is a best one; where the best value is `exact`, free of rounding, all of them are marked."""
    q, marked = np.where(available, q, -np.inf), (policy > 0) & available
    best = q.max(axis=-1, keepdims=True)
    assert marked.any(axis=-1).all()
    assert np.isclose(q, best, rtol=1e-6, atol=1e-6)[marked].all()
    if exact is not None:
        assert marked[(q == best) & (best == exact)].all()
