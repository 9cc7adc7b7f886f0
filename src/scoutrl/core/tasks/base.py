"""What every kind of task offers, and the constructors that users call."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from scoutrl.core.arrays import Axes, Floats, Ints, as_floats
from scoutrl.core.errors import ScoutError

if TYPE_CHECKING:
    from scoutrl.core.dataset import Dataset
    from scoutrl.core.model import Model

ANY_STEP = -1


class Payoff(NamedTuple):
    """A block of B tasks on one model, with the task axis last. A first axis is indexed by step modulo its length."""

    row: Floats | None  # [1 or H, S * A, B]: the expected reward of an action
    edge: Floats | None = None  # [1 or H, edges, B]: the reward itself, where it depends on the next state
    target: Ints | None = None  # [B]: the state that a reach task is worth 1 in, or -1 if it was never listed
    due: Ints | None = None  # [B]: the time at which it must be there, or ANY_STEP

    @property
    def size(self) -> int:
        return len(self.target) if self.target is not None else np.shape(self.row)[-1]  # type: ignore[arg-type]


class Tasks(ABC):
    """N reward functions. Every constructor that takes rewards also takes:

    reward_range: (low, high) of one step's reward, or one pair per task. Bounds need it unless the rewards are
        known for every state.
    to_go: (low, high) of the reward still to come from any step and state, or one pair per task. Optional: it
        tightens the bounds, and a false one voids them.
    """

    sampled = False  # known only through draws on the collected transitions

    def __init__(self, names: Iterable[Any], reward_range: Any = None, to_go: Any = None) -> None:
        self.names = [str(name) for name in names]
        if not self.names:
            raise ScoutError("there are no tasks")
        if len(set(self.names)) < len(self):
            raise ScoutError(f"two tasks are named {Counter(self.names).most_common(1)[0][0]!r}")
        self.reward_range = self._intervals("reward_range", reward_range)
        self.to_go = self._intervals("to_go", to_go)

    @abstractmethod
    def payoff(self, model: "Model", lanes: Ints) -> Payoff:
        """The tasks at positions `lanes`, on a known or an estimated model."""

    @abstractmethod
    def samples(self, data: "Dataset", lanes: Ints, span: slice) -> Floats:
        """[transitions, B]: what the tasks pay on a slice of the data's transitions."""

    def ranges(self, data: "Dataset") -> Floats:
        """[N, 2]: one step's least and greatest reward, from knowledge alone. NaN where there is none."""
        return self._known_ranges(data) if self.reward_range is None else self.reward_range

    def _known_ranges(self, data: "Dataset") -> Floats:
        return np.full((len(self), 2), np.nan)

    def remarks(self, data: "Dataset") -> tuple[str, ...]:
        """What may be a slip of the user's."""
        return ()

    def declare(self, *, reward_range: Any = None, to_go: Any = None) -> Self:
        """A copy with the given bounds."""
        tasks = copy(self)
        if reward_range is not None:
            tasks.reward_range = self._intervals("reward_range", reward_range)
        if to_go is not None:
            tasks.to_go = self._intervals("to_go", to_go)
        return tasks

    def position(self, task: int | str) -> int:
        return position_of(task, self.names)

    def _intervals(self, what: str, given: Any) -> Floats | None:
        if given is None:
            return None
        if isinstance(given, Mapping):
            if missing := [name for name in self.names if name not in given]:
                raise ScoutError(f"{what} has no entry for the task {missing[0]!r}")
            given = [given[name] for name in self.names]
        pairs = as_floats(what, given)
        if pairs.shape not in ((2,), (len(self), 2)) or not (pairs[..., 0] <= pairs[..., 1]).all():
            raise ScoutError(f"{what} must be (low, high) with low <= high, or one such pair per task; got {given!r}")
        if what == "reward_range" and not np.isfinite(pairs).all():
            raise ScoutError(f"reward_range must be finite; got {given!r}")
        return np.broadcast_to(pairs, (len(self), 2)).copy()

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Tasks({len(self):,}: {', '.join(self.names[:4])}{', ...' if len(self) > 4 else ''})"

    @staticmethod
    def from_array(rewards: Any, names: Sequence[str] | None = None, axes: Axes | None = None, **more: Any) -> "Tasks":
        """Known rewards [N,S,A], or with `axes` such as "task,step,state,action,next".

        Position i means label i; `states=` and `actions=` list other labels.
        """
        from scoutrl.core.tasks.known import ArrayTasks

        return ArrayTasks(rewards, names, axes, **more)

    @staticmethod
    def from_function(
        rewards: Callable[..., Any] | Mapping[str, Callable[..., float]],
        names: Sequence[str] | None = None,
        **more: Any,
    ) -> "Tasks":
        """Known rewards from functions of the user's labels: a dict of them, or one that returns a reward per name.

        Parameters named `state`, `action`, `next_state` and `step` (or `s`, `a`, `sp` and `t`) get those. Others
        get what is left, in that order.
        """
        from scoutrl.core.tasks.function import FunctionTasks

        return FunctionTasks(rewards, names, **more)

    @staticmethod
    def reach(states: Iterable[Any], steps: int | Iterable[int] | None = None) -> "Tasks":
        """One task per state: the chance of being in it at any time 0..H, or exactly at its entry of `steps`."""
        from scoutrl.core.tasks.reach import ReachTasks

        return ReachTasks(states, steps)

    @staticmethod
    def recorded(names: str | Iterable[str] = "reward", **more: Any) -> "Tasks":
        """Rewards that were recorded with the data, by name."""
        from scoutrl.core.tasks.sampled import RecordedTasks

        return RecordedTasks([names] if isinstance(names, str) else names, **more)

    @staticmethod
    def from_samples(rewards: Any, names: Sequence[str] | None = None, **more: Any) -> "Tasks":
        """Rewards [N, transitions] drawn on the collected transitions, in the order of `Dataset.to_frame()`."""
        from scoutrl.core.tasks.sampled import GivenSamples

        return GivenSamples(rewards, names, **more)

    @staticmethod
    def bernoulli(means: Any, seed: int = 0, **more: Any) -> "Tasks":
        """Rewards of 0 or 1 drawn on every transition. Planners see the draws; only `evaluate` sees the means.

        `means` are known `Tasks`, or an array as for `from_array`.
        """
        from scoutrl.core.tasks.sampled import BernoulliTasks

        return BernoulliTasks(means if isinstance(means, Tasks) else Tasks.from_array(means, **more), seed)

    def blend(self, weights: Any, names: Sequence[str] | None = None) -> "Tasks":
        """Weighted sums of these tasks: weights [N] or [M,N], or dicts from a task's name to its weight."""
        from scoutrl.core.tasks.blend import BlendTasks

        return BlendTasks(self, weights, names)


def position_of(task: int | str, names: Sequence[str]) -> int:
    """An integer is a position, and a string a name."""
    if isinstance(task, str) and task in names:
        return names.index(task)
    if isinstance(task, int | np.integer) and -len(names) <= task < len(names):
        return int(task) % len(names)
    examples = ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")
    raise ScoutError(f"there is no task {task!r}: give a position from 0 to {len(names) - 1}, or a name ({examples})")


def names_for(count: int, names: Sequence[str] | None) -> Sequence[str]:
    if names is not None and (isinstance(names, str) or len(names) != count):
        raise ScoutError(f"names must be a list of {count}, one per task; got {names!r}")
    return [f"task {i}" for i in range(count)] if names is None else names
