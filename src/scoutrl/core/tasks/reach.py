"""Reach tasks. The target absorbs, so the value is a probability."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, whole_number
from scoutrl.core.labels import as_label
from scoutrl.core.model import Model
from scoutrl.core.space import Space
from scoutrl.core.tasks.base import ANY_STEP, Payoff, Tasks


class ReachTasks(Tasks):
    def __init__(self, states: Iterable[Any], steps: int | Iterable[int] | None = None) -> None:
        if isinstance(states, str) or not isinstance(states, Iterable):
            raise ScoutError(f"reach takes a list of states, such as [{states!r}]")
        self.targets = [as_label(state) for state in states]
        names = [f"reach {state}" for state in self.targets]
        self.due = np.full(len(names), ANY_STEP)
        if steps is not None:
            due = list(steps) if isinstance(steps, Iterable) else [steps] * len(names)
            if len(due) != len(names):
                raise ScoutError(f"there are {len(names)} states to reach and {len(due)} steps")
            self.due[:] = [whole_number("step", step, 0) for step in due]
            names = [f"{name} at step {step}" for name, step in zip(names, due, strict=True)]
        super().__init__(names, reward_range=(0, 1), to_go=(0, 1))

    def indices(self, space: Space, lanes: Ints) -> Ints:
        """The targets' indices; -1 for a state that may exist and was never seen."""
        if self.due[lanes].max() > space.horizon:
            raise ScoutError(f"step {self.due[lanes].max()} is past the horizon of {space.horizon}")
        locate = space.states.index if space.complete else space.states.find
        return np.array([locate(self.targets[lane]) for lane in lanes], dtype=np.int64)

    def remarks(self, data: Dataset) -> tuple[str, ...]:
        unseen = [target for target in self.targets if data.states.find(target) < 0]
        if not unseen or not data.n_states:
            return ()
        more = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
        return (f"The data never reaches the target {unseen[0]!r}{more}. Its states look like {data.states[0]!r}.",)

    def payoff(self, model: Model, lanes: Ints) -> Payoff:
        return Payoff(None, None, self.indices(model.space, lanes), self.due[lanes])

    def samples(self, data: Dataset, lanes: Ints, span: slice) -> Floats:
        raise ScoutError("a reach task pays once per episode, so it is not a reward on single transitions")


def plain_targets(tasks: Tasks | None, discount: float = 1.0) -> list[Any]:
    """The targets, if the tasks are to reach them at any time and with no discount. Otherwise none."""
    return tasks.targets if isinstance(tasks, ReachTasks) and tasks.due[0] == ANY_STEP and discount == 1 else []
