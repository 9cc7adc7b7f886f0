import os
import socket

import psutil
import pytest
from support.cluster import cluster  # noqa: F401

import scoutrl as sr
from scoutrl import sweep
from scoutrl.core.executors import open_workers

distributed = pytest.importorskip("distributed")


def run(methods, **where):
    envs = {"river": sr.envs.river_swim(length=5, horizon=8), "lake": "FrozenLake-v1"}
    return sweep(envs, methods, episodes=[5, 20], seeds=3, horizon=8, certify=False, store=None, **where)


def test_a_pool_and_a_cluster_give_the_local_results(cluster):  # noqa: F811
    local = run(["scout", "uniform"]).table
    assert len(local) == 24
    with distributed.Client(cluster, set_as_default=False) as client:
        for where in ({"workers": 2}, {"scheduler": cluster.scheduler_address}, {"scheduler": client}):
            assert run(["scout", "uniform"], **where).table.equals(local)
        assert client.status == "running"


def test_a_worker_killed_midway_changes_nothing(cluster, tmp_path):  # noqa: F811
    client, mark = os.getpid(), tmp_path / "killed"

    class Doomed(sr.Explorer):
        """Kills the first worker that runs it, between two episodes."""

        def propose(self, history):
            if history.episodes == 10 and os.getpid() != client and not mark.exists():
                mark.touch()
                psutil.Process().kill()
            return sr.Proposal(history.rng.integers(history.n_actions, size=(history.horizon, history.n_states)))

    remote = run(["scout", Doomed], scheduler=cluster.scheduler_address)
    assert mark.exists() and not remote.failures
    assert remote.table.equals(run(["scout", Doomed]).table)


def test_a_scheduler_that_does_not_answer_is_named():
    import dask

    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(sr.ScoutError, match="cannot reach a Dask scheduler"), open_workers(scheduler=address):
            pass
