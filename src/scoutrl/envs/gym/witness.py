"""Whether a simulator is the one that gave some episodes: played again with their actions, they come out the same."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from scoutrl.core.dataset import Dataset
from scoutrl.core.recorder import Recorder
from scoutrl.envs.gym.player import GymPlayer


def first_difference(player: GymPlayer, data: Dataset, episodes: Iterable[int], shift: int = 0) -> str | None:
    """`data` holds the run's episode k + `shift` as its episode k."""
    for k in episodes:
        stored, recorder = data.record.part(k, k + 1), Recorder(player.blank)
        actions = np.resize(stored.action, data.horizon)[:, None]
        recorder.reserve(1)
        policy = np.broadcast_to(actions, (data.horizon, recorder.n_states + data.horizon))
        player.play_episodes(policy, recorder, range(k + shift, k + shift + 1))
        steps = zip(_steps(data, k, data), _steps(recorder.data(), 0, data), strict=False)
        for h, (was, now) in enumerate(steps):
            if was != now:
                return f"step {h} of episode {k + shift:,} was {was}, and is now {now}"
    return None


def telling_episodes(data: Dataset, first: int) -> list[int]:
    """About 1% of the steps: episode `first`, whose reset may draw a map, the latest discoveries, and the last ones."""
    record = data.record.part(first, data.episodes)
    discoveries = np.sort(np.unique(record.next_state, return_index=True)[1])
    finders = np.searchsorted(record.offsets, discoveries, side="right") - 1
    chosen = np.array(
        list(dict.fromkeys([*range(record.size)[:1], *finders[::-1].tolist(), *range(record.size)[:-10_000:-1]])),
        dtype=int,
    )
    lengths = np.diff(record.offsets)[chosen]
    return list((first + chosen[np.cumsum(lengths) - lengths < min(300 + len(record.state) // 100, 10_000)]).tolist())


def _steps(data: Dataset, k: int, stored: Dataset) -> list[Any]:
    """Episode k in labels, with the rewards that `stored` keeps, to 9 digits."""
    record, columns = data.record.part(k, k + 1), [list(data.reward_ranges).index(n) for n in stored.reward_ranges]
    return [
        f"(state {data.states[s]!r}, action {data.actions[a]!r}, next state {data.states[arrival]!r}"
        + "".join(f", reward {reward:.9g}" for reward in rewards[columns])
        + (", terminated)" if terminated else ")")
        for s, a, arrival, terminated, rewards in zip(*record[1:], strict=True)
    ] + ["past the end"]
