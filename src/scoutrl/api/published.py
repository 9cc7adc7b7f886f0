"""An environment's published model, checked against what its `step` does.

The check plays the model's optimal policy, with some random actions, and then random ones alone: a table can be
wrong only where a good policy goes. Like any test on samples, it can refute a table and never prove one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.special import gammaln

from scoutrl.api.exploring import explore, unattended
from scoutrl.core.arrays import Floats
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.mdp import MDP
from scoutrl.envs.gym.making import make_env
from scoutrl.envs.gym.table import Published, published_model
from scoutrl.exploration.explorer import Explorer, Proposal
from scoutrl.exploration.history import History
from scoutrl.planning.planner import optimal_plan

_STEPS = 6_000
_SURPRISE = 25.0  # log-likelihood ratio of a row that refutes it: a right table fails with chance below rows / e^25


def checked_model(source: Any, horizon: int | None, env_args: Mapping[str, Any] | None) -> MDP:
    env = layer = make_env(source, env_args)
    while isinstance(layer, gym.Wrapper):
        if isinstance(layer, gym.RewardWrapper):
            raise _contradiction(f"{type(layer).__name__} changes the rewards of step(), and not the table's")
        layer = layer.env
    published = published_model(env, horizon)
    mdp = published.mdp
    best = optimal_plan(mdp, published.rewards, 1.0).policies[0].episode().table
    trial = _Trial(0.9 * np.eye(mdp.n_actions)[best] + 0.1 / mdp.n_actions)
    with unattended():
        data = explore(env, episodes=_STEPS, horizon=mdp.horizon, method=trial, seed=0)
    if data.states != mdp.states:
        raise _contradiction("step() gives observations that the table does not list")
    _check_moves(published, data)
    _check_frequencies(mdp, data)
    return mdp


@dataclass
class _Trial(Explorer):
    good: Floats

    def propose(self, history: History) -> Proposal | None:
        steps = history.recorder.tape.offsets[history.episodes]
        if steps >= _STEPS:
            return None
        return Proposal(self.good if steps < 0.7 * _STEPS else self.good[:, :0], episodes=4)


def _check_moves(published: Published, data: Dataset) -> None:
    mdp, record = published.mdp, data.record
    starts = record.state[record.offsets[:-1]]
    if not mdp.start[starts].all():
        raise _contradiction(f"reset() gave state {starts[mdp.start[starts].argmin()]}, where the table never starts")
    row = record.state * mdp.n_actions + record.action
    chance = mdp.rows.to_matrix(2 * mdp.n_states)[row, record.next_state + mdp.n_states * record.terminated]
    paid, listed = record.rewards[:, 0], published.rewards.samples(data, np.arange(1), slice(None))[:, 0]
    misread = np.abs(paid - listed) > published.spread[row, record.next_state] + 1e-6 * (1 + np.abs(listed))
    if (wrong := np.flatnonzero((chance == 0) | misread)).size:
        t = wrong[0]
        what = f"{'ended in' if record.terminated[t] else 'went to'} state {record.next_state[t]} and paid {paid[t]:g}"
        expected = "rules that out" if chance[t] == 0 else f"pays {listed[t]:g}"
        raise _contradiction(f"action {record.action[t]} in state {record.state[t]} {what}, and the table {expected}")


def _check_frequencies(mdp: MDP, data: Dataset) -> None:
    """Each row's likelihood under a flat Dirichlet prior on its outcomes, against that under the table."""
    rows = mdp.rows
    seen = Counts(data).rows.to_matrix(2 * mdp.n_states)[rows.edge_rows(), rows.outcome]
    sizes = np.maximum(np.diff(rows.indptr), 1)
    surprise = rows.sums(gammaln(seen + 1) - seen * np.log(rows.weight)) + gammaln(sizes)
    surprise -= gammaln(sizes + rows.sums(seen))
    if surprise.max() > _SURPRISE:
        state, action = divmod(int(surprise.argmax()), mdp.n_actions)
        raise _contradiction(f"the outcomes of action {action} in state {state} come with other probabilities")


def _contradiction(evidence: str) -> ScoutError:
    return ScoutError(f"the environment's table is not what it does: {evidence}. Explore it instead")
