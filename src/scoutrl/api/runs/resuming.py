"""Bringing a new loop to where a stored run stopped.

An explorer's state is a function of the seed and the episodes, so none is stored: the loop runs over them again.
"""

from typing import TYPE_CHECKING

import numpy as np

from scoutrl.core.recorder import VARYING_MASK
from scoutrl.envs.audit import as_played
from scoutrl.envs.replay import Replay
from scoutrl.envs.simulator import Simulator
from scoutrl.exploration.loop import Loop

if TYPE_CHECKING:
    from scoutrl.io.runfile import RunFile


def catch_up(loop: Loop, file: "RunFile") -> None:
    """A model is simulated again, which is quickest. A simulator repeats a few episodes to show it is the same."""
    source, recorder = loop.source, loop.history.recorder
    if file.stored is None:
        return
    first, budget, stored = recorder.size, loop.history.budget, as_played(file.stored, recorder.size)
    if budget is not None and stored.episodes - first > budget:
        raise file.refusal(f"it already has {stored.episodes - first:,} episodes, more than {budget:,}")
    if not isinstance(source, Simulator):
        from scoutrl.envs.gym.witness import first_difference, telling_episodes

        if stored.space.layout != source.blank.space.layout or stored.actions != source.blank.actions:
            raise file.refusal("the environment's map or actions have changed")
        if list(stored.reward_ranges) not in ([], list(source.blank.reward_ranges)):
            raise file.refusal("the environment's rewards have changed")
        if difference := first_difference(source, stored, telling_episodes(stored, first)):  # type: ignore[arg-type]
            raise file.refusal(
                f"{difference}. The simulator or its state function has changed, or ignores the seed given to reset. "
                "To build on these episodes all the same, begin a new run with start_from="
            )
        loop.source = Replay(stored)
    for _ in loop.advance(stored.episodes):
        pass
    loop.source = source
    recorder.objections = [objection for objection in stored.objections if objection.startswith(VARYING_MASK)]
    again = recorder.data().record
    again = again._replace(rewards=again.rewards[:, : len(stored.reward_ranges)])
    if not all(map(np.array_equal, again, stored.record)):
        raise file.refusal("the model or the method no longer gives the stored episodes")
