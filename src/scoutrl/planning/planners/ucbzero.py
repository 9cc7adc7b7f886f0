"""The second phase of UCBZero (Zhang, Ma and Singla 2020): the uniform mixture of the K greedy policies of `replay`.

A mixture stores no policy: it replays its task when a member is asked for. Its reported `value` is the average
value, on the observed frequencies, of a few evenly spaced members.
"""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from scoutrl.core.arrays import Floats, Ints, action_dtype
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.mixture import Mixture
from scoutrl.core.tasks.base import Tasks
from scoutrl.core.threads import in_threads
from scoutrl.planning.backward import induct
from scoutrl.planning.optimism import Bonus
from scoutrl.planning.planner import Plan, Planner
from scoutrl.planning.planners.plugin import plugin_model
from scoutrl.planning.replay import Replay

_SAMPLED_MEMBERS = 16


@dataclass
class UCBZero(Planner):
    """A constant left out is that of the exploring run, or for other data the explorer's default and N = the tasks."""

    c: float | None = None
    p: float | None = None
    n_tasks: int | None = None
    log_tasks: float | None = None

    per_step = True

    def plan(self, counts: Counts, tasks: Tasks, discount: float) -> Plan:
        replay, model, size = self.replay(counts, tasks, discount), plugin_model(counts), counts.data.episodes
        members = np.unique(np.arange(1, 2 * _SAMPLED_MEMBERS, 2) * size // (2 * _SAMPLED_MEMBERS)).tolist()

        def estimate(lanes: Ints) -> Floats:
            policies = []
            for tables in replay.run(lanes, members):
                policies.append(tables.greedy())
            payoff = tables.mean_rewards() if tasks.sampled else tasks.payoff(model, lanes)
            return np.mean([induct(model, payoff, discount, follow=actions).value for actions in policies], axis=0)

        space, seen = counts.space, counts.seen
        first = np.tile(space.available.argmax(axis=1).astype(action_dtype(counts.n_actions)), (space.horizon, 1))
        mixtures = [Mixture(space, size, first, partial(replay.changes, i), seen) for i in range(len(tasks))]
        return Plan(np.concatenate(in_threads(estimate, replay.blocks))[: len(tasks)], mixtures)

    def replay(self, counts: Counts, tasks: Tasks, discount: float = 1.0) -> Replay:
        return Replay(counts, tasks, self._first_bonus(counts.data, len(tasks)), discount)

    def _first_bonus(self, data: Dataset, n_tasks: int) -> float:
        """b_1: the run's own unless a constant is given, so that the first episodes of a run replay as they ran."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if "first_bonus" not in data.origin:
            given.setdefault("n_tasks", n_tasks)
        elif not given:
            return float(data.origin["first_bonus"])
        else:
            unset = ("c", "p") if "n_tasks" in given else ("c", "p", "n_tasks", "log_tasks")
            given = {name: data.origin.get(name) for name in unset} | given
        shape = (data.horizon, data.space.declared_states or data.n_states, data.n_actions)
        return Bonus(**given).first_bonus(shape, max(data.episodes, 1))
