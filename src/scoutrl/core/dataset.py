"""Collected episodes, and what is known about where they came from."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from scoutrl.core.arrays import Floats
from scoutrl.core.episodes import Episodes
from scoutrl.core.labels import Labels
from scoutrl.core.space import InSpace, Space

if TYPE_CHECKING:
    import polars as pl

FRAME_COLUMNS = ("episode", "step", "state", "action", "next_state", "terminated")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(InSpace):
    space: Space
    record: Episodes
    reward_ranges: dict[str, tuple[float, float] | None]  # a name per recorded reward, and its declared range
    start: Floats | None = None  # [S], where the user gave it; otherwise it is estimated from the first states
    per_step: bool | None = None  # whether the dynamics depend on the step; None leaves it to the data
    markov: bool = False  # known or asserted, so not checked
    ordered: bool = False  # the episodes are known to stand in the order in which they were begun
    has_episodes: bool = True  # False for a bare table: every transition stands alone, at an unknown step
    missing_at_random: bool = False  # each MISSING outcome was cut off whatever it was, so it needs no worst case
    unnamed_endings: bool = False  # some terminating steps named no next state, and hold their own in its place
    assumptions: tuple[str, ...] = ()  # what bounds from this source assume, beyond the usual
    objections: tuple[str, ...] = ()  # reasons, found while collecting, why no bound can be given
    notes: tuple[str, ...] = ()  # how the data was read, or why collection ended
    origin: dict[str, Any] = field(default_factory=dict)  # source, method, seed and the like, as JSON values

    @property
    def episodes(self) -> int:
        """The number of episodes."""
        return self.record.size

    @property
    def transitions(self) -> int:
        return len(self.record.state)

    def head(self, episodes: int) -> "Dataset":
        """The first episodes alone."""
        return replace(self, record=self.record.part(0, min(episodes, self.episodes)))

    def without_hindsight(self) -> "Dataset":
        """For a `head`: forget the states and action masks that only later episodes showed."""
        record, states = self.record, self.states
        if not (self.space.complete and isinstance(states[:1], range)):  # listed on first sight, not in advance
            states = Labels(states[: max(record.state.max(), record.next_state.max()) + 1])
        available = np.ones((len(states), self.n_actions), dtype=bool)
        if not self.space.available.all():
            for entered in (record.state, record.next_state[~record.terminated]):
                available[entered] = self.space.available[entered]
        return replace(self, space=replace(self.space, states=states, available=available))

    def to_frame(self) -> "pl.DataFrame":
        """One row per step, in the user's labels."""
        import polars as pl

        from scoutrl.core.columns import label_column

        record = self.record
        columns = [
            pl.Series("episode", np.repeat(np.arange(self.episodes), np.diff(record.offsets))),
            pl.Series("step", record.steps()),
            label_column("state", self.states, record.state),
            label_column("action", self.actions, record.action),
            label_column("next_state", self.states, record.next_state),
            pl.Series("terminated", record.terminated),
        ]
        return pl.DataFrame(columns + [pl.Series(n, record.rewards[:, i]) for i, n in enumerate(self.reward_ranges)])

    def save(self, path: str | PathLike[str]) -> None:
        from scoutrl.io.store import save_dataset

        save_dataset(self, path)

    def _repr_html_(self) -> str:
        from scoutrl.report.notebook import dataset_html

        return dataset_html(self)

    def __repr__(self) -> str:
        rewards = f", rewards {', '.join(self.reward_ranges)}" if self.reward_ranges else ""
        return (
            f"Dataset({self.episodes:,} episodes, {self.transitions:,} steps, {self.n_states:,} states, "
            f"{self.n_actions} actions, horizon {self.horizon}{rewards})"
        )
