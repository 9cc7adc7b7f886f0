import ctypes
import functools
import importlib
import os
import pickle
import subprocess
import sys
import textwrap
import threading

import psutil
import pytest

from scoutrl.core.errors import ScoutError
from scoutrl.core.executors import open_workers
from scoutrl.core.shipping import dumps


@functools.cache
def square(x):
    return x * x


def thread_counts():
    import polars as pl
    from threadpoolctl import threadpool_info

    from scoutrl.core.threads import thread_count

    return {thread_count(), pl.thread_pool_size(), *(pool["num_threads"] for pool in threadpool_info())}


def test_one_worker_is_this_process():
    with open_workers() as executor:
        assert executor.submit(os.getpid).result() == os.getpid()
        assert isinstance(executor.submit(lambda: 1 / 0).exception(), ZeroDivisionError)


def test_a_pool_carries_local_code_and_runs_it_on_one_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    class Adder:
        def __call__(self, x):
            return square(x) + 1

    with open_workers(2) as executor:
        assert executor.size == 2
        assert list(executor.map(Adder(), range(4))) == [1, 2, 5, 10]
        assert executor.submit(thread_counts).result() == {1}
        worker = executor.submit(lambda: os.getpid()).result()
    assert worker != os.getpid() and not psutil.pid_exists(worker)


def test_a_script_needs_no_main_guard_and_its_workers_end_with_it(tmp_path):
    script = """
        import os, time
        from scoutrl.core.executors import open_workers
        with open_workers(2) as executor:
            print(executor.submit(lambda: os.getpid()).result(), flush=True)
            time.sleep(60)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as client:
        worker = psutil.Process(int(client.stdout.readline()))
        client.kill()
        assert client.communicate(timeout=20)[0] == b""  # the pipe closes once no worker holds it
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_the_users_module_travels_inside_the_pickle(tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("STEP = 3\ndef advance(x):\n    return x + STEP\n")
    monkeypatch.syspath_prepend(tmp_path)
    sent = dumps(importlib.import_module("only_here").advance)
    del sys.modules["only_here"]
    (tmp_path / "only_here.py").unlink()
    assert pickle.loads(sent)(1) == 4


def test_code_that_holds_a_c_pointer_goes_by_name(tmp_path, monkeypatch):
    (tmp_path / "with_pointer.py").write_text("POINTER = None\ndef read():\n    return POINTER[0]\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("with_pointer")
    module.POINTER = ctypes.pointer(ctypes.c_int(7))
    assert pickle.loads(dumps(module.read)) is module.read


def test_what_cannot_be_sent_is_named():
    with pytest.raises(ScoutError, match="cannot be sent to a worker.*lock"):
        dumps(threading.Lock())


@pytest.mark.parametrize(("workers", "scheduler", "cause"), [(0, None, "at least 1"), (2, object(), "not both")])
def test_bad_arguments(workers, scheduler, cause):
    with pytest.raises(ScoutError, match=cause), open_workers(workers, scheduler):
        pass


def test_a_missing_extra_prints_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ScoutError, match=r"pip install .*\[dask\]"), open_workers(scheduler=object()):
        pass
