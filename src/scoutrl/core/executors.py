"""Where work runs: in this process, in a pool of processes, or on a Dask cluster."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, nullcontext
from pickle import loads
from typing import Any

from scoutrl.core.errors import ScoutError, import_extra, whole_number
from scoutrl.core.shipping import dumps

_THREAD_SETTINGS = ("NUMBA_NUM", "POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")


class Workers(Executor):
    """This class runs each call at once, in this process. Its subclass sends calls away."""

    remote = False

    @property
    def size(self) -> int:
        """How many calls can run at a time."""
        return 1

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class _Remote(Workers):
    remote = True

    def __init__(self, executor: Executor, count: Callable[[], int]) -> None:
        self._executor, self._count = executor, count

    @property
    def size(self) -> int:
        return max(1, self._count())

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(_call_on_one_thread, dumps((function, args, kwargs)))


@contextmanager
def open_workers(workers: int = 1, scheduler: Any = None) -> Iterator[Workers]:
    """An executor of `workers` processes, or on the Dask `scheduler`: an address or a client.

    Calls may hold lambdas and the user's own classes. Leaving the block drops unfinished calls. Dask reruns the calls
    of a worker that dies; a pool fails them with `BrokenExecutor`.
    """
    workers = whole_number("workers", workers)
    if scheduler is not None and workers > 1:
        raise ScoutError("pass workers or a scheduler, not both: a cluster brings its own workers")
    if scheduler is None and workers == 1:
        yield Workers()
        return
    with _pool(workers) if scheduler is None else _cluster(scheduler) as remote:
        yield remote


@contextmanager
def _pool(workers: int) -> Iterator[Workers]:
    """loky starts fresh interpreters, and does not run the user's script again in them."""
    from loky import ProcessPoolExecutor

    limits = {f"{name}_THREADS": "1" for name in _THREAD_SETTINGS}
    pool = ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),), env=limits)
    try:
        yield _Remote(pool, lambda: workers)
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(scheduler: Any) -> Iterator[Workers]:
    distributed = import_extra("distributed", "dask")
    try:
        given = isinstance(scheduler, distributed.Client)
        client = scheduler if given else distributed.Client(scheduler, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise ScoutError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from error

    def count() -> int:
        try:
            return sum(client.nthreads().values())
        except OSError as error:
            raise ScoutError(f"the Dask scheduler was lost: {error}") from error

    if not count():
        logging.getLogger("scoutrl").warning("scoutrl: waiting for the scheduler's first worker")
    executor = client.get_executor(pure=False)
    try:
        yield _Remote(executor, count)
    finally:
        executor.shutdown(wait=False)
        if not given:
            client.close()


def _serve(client: int) -> None:
    """A worker leaves Ctrl-C to its client, and ends when the client does, even by a kill."""
    import psutil

    def end_with_client() -> None:
        try:
            process = psutil.Process(client)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_client, daemon=True).start()


def _call_on_one_thread(call: bytes) -> Any:
    from threadpoolctl import threadpool_limits

    from scoutrl.core.threads import one_thread

    os.environ.setdefault("POLARS_MAX_THREADS", "1")  # read when Polars is first used
    function, args, kwargs = loads(call)
    with one_thread(), nullcontext() if os.environ.get("OMP_NUM_THREADS") == "1" else threadpool_limits(1):
        return function(*args, **kwargs)
