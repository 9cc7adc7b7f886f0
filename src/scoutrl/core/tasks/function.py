"""Known rewards given as Python functions of the user's labels."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.core.space import Space
from scoutrl.core.tasks.known import KnownTasks, Points

_ARGUMENTS = ("state", "action", "next_state", "step")
_SHORT_NAMES = {"s": "state", "a": "action", "t": "step", "h": "step"} | dict.fromkeys(("sp", "s2", "ns"), "next_state")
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
        self._calls = [_Call.of(function) for function in functions]
        own_names = rewards if isinstance(rewards, Mapping) else [getattr(rewards, "__name__", "task").strip("<>")]
        super().__init__(own_names if names is None else names, reward_range, to_go)
        self._used = [name for name in _ARGUMENTS if any(call.wants(name) for call in self._calls)] or ["state"]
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
                rewards = np.hstack([call(given) for call in self._calls], dtype=np.float64)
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


def _role(name: str) -> str | None:
    """The argument that a parameter's name asks for, if any."""
    return "next_state" if "next" in name else name if name in _ARGUMENTS else _SHORT_NAMES.get(name)


class _Call(NamedTuple):
    """A reward function, and which arguments it gets by position and by keyword."""

    function: Callable[..., Any]
    positional: list[str]
    keywords: list[str]

    @classmethod
    def of(cls, function: Any) -> "_Call":
        if not callable(function):
            raise ScoutError(f"a reward function must be callable, not {function!r}")
        parameters = inspect.signature(function).parameters.values()
        names = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        if len(names) > len(_ARGUMENTS):
            raise ScoutError(f"a reward function takes at most {', '.join(_ARGUMENTS)}, not {', '.join(names)}")
        roles = [_role(name) for name in names]
        unnamed = (name for name in _ARGUMENTS if name not in roles)
        positional = [role or next(unnamed) for role in roles]
        keywords = [p for p in parameters if p.name in _ARGUMENTS and p.name not in positional]
        for p in keywords:
            if p.default is not None and p.default is not p.empty:  # it may be a constant bound in a loop
                raise ScoutError(
                    f"the reward function has {p.name}={p.default!r}: remove the default if it should be given "
                    f"each {p.name}, or rename the parameter if not"
                )
        return cls(function, positional, [p.name for p in keywords])

    def wants(self, name: str) -> bool:
        return name in self.positional or name in self.keywords

    def __call__(self, given: Mapping[str, Any]) -> Any:
        return self.function(*map(given.get, self.positional), **{name: given[name] for name in self.keywords})
