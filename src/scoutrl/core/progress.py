"""A progress bar on the terminal's error stream, which appears once a job has taken half a second."""

import sys
import time
from typing import Any


class Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + 0.5 if sys.stderr is not None and sys.stderr.isatty() else float("inf")
        self._shown: Any = None

    def show(self, text: str, share: float | None) -> None:
        """`share` is how much is done, from 0 to 1, or None where that is not known."""
        if time.monotonic() < self._due:
            return
        if self._shown is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

            columns = BarColumn(14), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
            console = Console(stderr=True)
            self._shown = Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty())
            self._task = self._shown.add_task(text, total=None)
            self._shown.start()
        self._shown.update(self._task, description=text, total=None if share is None else 1, completed=share)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()
