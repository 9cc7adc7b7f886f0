"""The benchmarks. Run one as `python -m benchmarks.NAME`."""
