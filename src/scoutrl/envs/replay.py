"""Episodes that were collected before, as a source. The loop takes them as if they were being played."""

from scoutrl.core.arrays import Array
from scoutrl.core.dataset import Dataset
from scoutrl.core.recorder import Recorder
from scoutrl.envs.source import Source


class Replay(Source):
    stride = 2**12

    def __init__(self, stored: Dataset) -> None:
        self.blank, self._stored = stored.head(0), stored

    def play(self, policy: Array, recorder: Recorder, stop: int) -> None:
        recorder.extend(self._stored, recorder.size, stop)
