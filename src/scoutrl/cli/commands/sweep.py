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
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from scoutrl.experiments import sweeping
    from scoutrl.experiments.sweep_file import read_sweep_file

    settings, out = read_sweep_file(file), out or file.with_name(f"{file.stem}-results")
    if workers is not None or scheduler is not None:
        settings |= {"workers": 1 if workers is None else workers, "scheduler": scheduler}
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        cells = bar.add_task("Cells")
        result = sweeping.sweep(
            **settings, store=out / "cells", progress=lambda done, total: bar.update(cells, completed=done, total=total)
        )
    result.save(out / "sweep.parquet")
    result.save(out / "table.csv")
    result.report(out / "report.html")
    if result.has("true_gap") or result.has("gap_bound"):
        result.plot(out / "curves.pdf")
    print(f"{result}\n\nWrote {out / 'report.html'}, with the table and the curves beside it.", end=" ")
    print(f"Cells reused: {result.reused:,}.")
    return int(bool(result.failures))
