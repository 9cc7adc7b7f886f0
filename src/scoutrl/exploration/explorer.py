"""Every explorer proposes a policy, sees episodes, and updates."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from scoutrl.core.arrays import Array
from scoutrl.core.episodes import Episodes
from scoutrl.exploration.history import History


class Proposal(NamedTuple):
    """A policy, and for how many episodes it may run.

    `policy` holds actions [H,S], where -1 draws from the available ones, or probabilities [H,S,A]. States past
    its S act uniformly. It is not copied.
    """

    policy: Array
    episodes: int = 1


class Explorer(ABC):
    """`explore` works on a copy, so one instance can serve many runs. Draw random numbers from `history.rng`."""

    needs_budget: ClassVar[bool] = False  # a longer run does not begin as a shorter one does

    def begin(self, history: History) -> None:  # noqa: B027  # optional
        """Called once, before the first proposal."""

    @abstractmethod
    def propose(self, history: History) -> Proposal | None:
        """The next policy, or None to stop."""

    def update(self, episodes: Episodes) -> None:  # noqa: B027  # optional
        """Called with each proposal's episodes."""

    def notes(self) -> dict[str, Any]:
        """What the method found, as JSON values; kept in `Dataset.origin`."""
        return {}


class SerialExplorer(Explorer):
    """A method that changes its policy after every episode, in one kernel:

        learn(tables, available, tape, k) -> whether to pause

    reads episode k of the tape and rewrites `tables.policy`. `begin` sets `tables`, a named tuple of arrays and
    numbers. On a known model the loop compiles `learn` together with the simulator. If `learn` never pauses, and only
    calls `learn_step(tables, available, tape, h, entry)` on each step in turn, name that kernel too: it runs faster.
    It must leave the policy for the later steps as it is.
    """

    learn: ClassVar[Any]
    learn_step: ClassVar[Any] = None
    tables: Any
    stopped = False

    def __init_subclass__(cls) -> None:
        if "learn" in vars(cls):  # an inherited `learn_step` belongs to another `learn`
            cls.learn_step = vars(cls).get("learn_step")

    def propose(self, history: History) -> Proposal | None:
        return None if self.stopped else Proposal(self.tables.policy)

    def resume(self, history: History) -> bool:
        """Called at each pause, to do what a kernel cannot, such as replace `tables`. False ends the run."""
        return False
