"""Known rewards given as Python functions of the user's labels."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.space import Space
from scoutrl.core.tasks.known import KnownTasks, Points

_ARGUMENTS = ("state", "action", "next_state", "step")
_MOST_CALLS = 1_000_000  # to find the range by trying every transition


class FunctionTasks(KnownTasks):
    def __init__(
        self,
        rewards: Callable[..., Any] | Mapping[str, Callable[..., float]],
        names: Sequence[str] | None = None,
        *,
        reward_range: Any = None,
        to_go: Any = None,
    ) -> None:
        functions = list(rewards.values()) if isinstance(rewards, Mapping) else [rewards]
        self._functions = [(function, _arguments(function)) for function in functions]
        own_names = rewards if isinstance(rewards, Mapping) else [getattr(rewards, "__name__", "task").strip("<>")]
        super().__init__(own_names if names is None else names, reward_range, to_go)
        self._used = [name for name in _ARGUMENTS if any(name in wanted for _, wanted in self._functions)] or ["state"]
        self.by_step, self.by_outcome = "step" in self._used, "next_state" in self._used
        self._memo: dict[tuple[Any, ...], Floats] = {}

    def lookup(self, space: Space, points: Points, lanes: Ints) -> Floats:
        labels: dict[str, Any] = {"action": space.actions, "step": range(space.horizon)}
        tables = [labels.get(name, space.states) for name in self._used]
        sizes = [len(table) for table in tables]
        keys = np.ravel_multi_index([getattr(points, name) for name in self._used], sizes, mode="wrap")
        distinct, inverse = np.unique(keys, return_inverse=True)
        columns = [
            [table[i] for i in index] for table, index in zip(tables, np.unravel_index(distinct, sizes), strict=True)
        ]
        rewards = [self._rewards(arguments)[lanes] for arguments in zip(*columns, strict=True)]
        return np.reshape(rewards, (len(distinct), len(lanes)))[inverse]

    def _rewards(self, arguments: tuple[Any, ...]) -> Floats:
        if arguments not in self._memo:
            given = dict(zip(self._used, arguments, strict=True))
            try:
                rewards = np.hstack([f(*map(given.get, wanted)) for f, wanted in self._functions], dtype=np.float64)
            except Exception as error:
                raise ScoutError(f"the reward function failed on {given}: {type(error).__name__}: {error}") from error
            if rewards.shape != (len(self),) or not np.isfinite(rewards).all():
                raise ScoutError(
                    f"the reward function returned {rewards.tolist()} on {given}, "
                    f"where a finite number for each of the {len(self)} names is expected"
                )
            self._memo[arguments] = rewards
        return self._memo[arguments]

    def _known_ranges(self, data: Dataset) -> Floats:
        """Found by trying every transition, where all states are listed."""
        space = data.space
        shape = (space.horizon if self.by_step else 1, *space.available.shape, data.n_states if self.by_outcome else 1)
        if space.complete and not (self.by_outcome and np.prod(shape, dtype=float) > _MOST_CALLS):
            points = Points(*np.nonzero(np.broadcast_to(space.available[..., None], shape)))
            try:
                rewards = self.lookup(space, points, np.arange(len(self)))
                return np.stack([rewards.min(axis=0), rewards.max(axis=0)], axis=1)
            except ScoutError:
                pass  # a function may refuse transitions that cannot happen
        return super()._known_ranges(data)


def _arguments(function: Any) -> list[str]:
    if not callable(function):
        raise ScoutError(f"a reward function must be callable, not {function!r}")
    names = [name for name, p in inspect.signature(function).parameters.items() if p.default is p.empty]
    if len(names) > len(_ARGUMENTS):
        raise ScoutError(f"a reward function takes at most {', '.join(_ARGUMENTS)}; this one takes {', '.join(names)}")
    unnamed = (name for name in _ARGUMENTS if name not in names)
    return [name if name in _ARGUMENTS else next(unnamed) for name in names]
