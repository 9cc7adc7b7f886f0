"""The file of a run in progress. It is always a whole data set, replaced as episodes come in."""

import glob
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError
from scoutrl.io.atomic import AnyPath
from scoutrl.io.store import check_ending, load_dataset, save_dataset

_LEAST_WAIT = 1.0  # seconds between saves
_WAIT_PER_SAVE = 20  # times as long as the last save took, so saving takes at most a twentieth of a run


class RunFile:
    """Holds a lock until it is closed. `stored` is what the file held, where a run is resumed."""

    def __init__(self, path: AnyPath, resume: bool) -> None:
        check_ending(path)
        self.path, self.due = path, 0.0
        target = self._target = Path(path).expanduser().resolve()
        if target.is_dir():
            raise ScoutError(f"{path} is a folder: give the name of a file")
        self._lock = FileLock(target.with_name(f".{target.name}.lock"))
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout as error:
            raise ScoutError(f"another run is writing {path}") from error
        except OSError as error:
            raise ScoutError(f"cannot write {path}: {error.strerror}") from error
        try:
            if target.exists() and not resume:
                raise ScoutError(f"{path} exists: continue its run with resume=True or choose another name")
            self.stored = load_dataset(path) if target.exists() else None
            for draft in target.parent.glob(f".{glob.escape(target.name)}.????????.partial"):  # left by a kill
                draft.unlink()
        except BaseException:
            self.close()
            raise

    def require_same(self, settings: Mapping[str, Any]) -> None:
        if self.stored is None:
            return
        if "seed" not in self.stored.origin:
            raise ScoutError(f"{self.path} is not a run: seed a new one with start_from=")
        for name, now in settings.items():
            if (was := self.stored.origin.get(name)) != now:
                raise self.refusal(f"its {name.replace('_', ' ')} was {was!r}, and is now {now!r}")

    def refusal(self, difference: str) -> ScoutError:
        return ScoutError(f"cannot resume {self.path}: {difference}")

    def save(self, data: Dataset, began: float) -> None:
        """`began` is when, by `time.monotonic`, the work of saving began."""
        save_dataset(data, self._target)
        self.due = time.monotonic() + max(_LEAST_WAIT, _WAIT_PER_SAVE * (time.monotonic() - began))

    def close(self) -> None:
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()
