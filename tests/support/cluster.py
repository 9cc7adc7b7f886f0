"""A real Dask scheduler and two worker processes, on loopback only. Import the fixture into a test module."""

import pytest


@pytest.fixture(scope="module")
def cluster():
    """Gives a `LocalCluster`; pass `cluster.scheduler_address` as `scheduler=`. A killed worker is started again."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
    ) as local:
        yield local
