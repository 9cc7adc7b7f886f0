"""`scoutrl reproduce`."""

from pathlib import Path


def reproduce(
    *names: str, out: Path = Path("reproduce"), quick: bool = False, workers: int = 1, scheduler: str | None = None
) -> None:
    """Run the papers' claims as experiments, and write a figure and a verdict for each.

    Args:
        names: The claims to run; by default all.
        out: The folder for reproduce.md and its figures. Finished cells are kept there and reused.
        quick: Small sizes and few seeds, at which some claims do not show.
        workers: Processes to run in.
        scheduler: A Dask scheduler's address, in place of local processes.
    """
    from scoutrl.experiments.claims import running
    from scoutrl.report.text import paragraph

    table = running.reproduce(names, out=out, quick=quick, workers=workers, scheduler=scheduler)
    for row in table.iter_rows(named=True):
        details = filter(None, [row["claim"], row["measurement"], row["caveat"]])
        print(paragraph(f"{row['name']}: {row['verdict']}", details), end="\n\n")
    print(f"Wrote {out / 'reproduce.md'}")
