"""`scoutrl sweep`."""

from pathlib import Path


def sweep(file: Path, /, *, out: Path | None = None, workers: int | None = None, scheduler: str | None = None) -> int:
    """Compare explorers over environments and seeds, as a TOML file describes.

    Args:
        file: The sweep: envs, methods, episodes and seeds, and perhaps tasks and planners.
        out: The folder for the table, figure and report; by default the file's name with -results. Finished cells
            are kept there and reused.
        workers: Processes to run in.
        scheduler: A Dask scheduler's address, in place of local processes.
    """
    from scoutrl.experiments import sweeping
    from scoutrl.experiments.sweep_file import read_sweep_file

    settings, out = read_sweep_file(file), out or file.with_name(f"{file.stem}-results")
    if workers is not None or scheduler is not None:
        settings |= {"workers": 1 if workers is None else workers, "scheduler": scheduler}
    result = sweeping.sweep(**settings, store=out / "cells")
    result.save(out / "sweep.parquet")
    result.save(out / "table.csv")
    result.report(out / "report.html")
    if result.has("true_gap") or result.has("gap_bound"):
        result.plot(out / "curves.pdf")
    print(f"{result}\n\nWrote {out / 'report.html'}, with the table and the curves beside it.", end=" ")
    print(f"Cells reused: {result.reused:,}.")
    return int(bool(result.failures))
