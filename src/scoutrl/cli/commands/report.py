"""`scoutrl report`."""

from pathlib import Path

from scoutrl.cli.options import Reading, Solving, TaskOptions, check_outputs, shell_advice, solution_of
from scoutrl.core.errors import ScoutError


def report(
    path: Path,
    /,
    *,
    out: Path | None = None,
    policy: list[Path] | None = None,
    tasks: TaskOptions | None = None,
    solving: Solving | None = None,
    reading: Reading | None = None,
) -> None:
    """Write one self-contained HTML page about a result.

    Args:
        path: Anything that solve takes, a saved solution, or a sweep's file or folder.
        out: The page; by default the path with .html as its ending.
        policy: A table of your own policy to compare. Repeat it for several.
    """
    from scoutrl.io.store import stored_kind

    tasks, solving, reading = tasks or TaskOptions(), solving or Solving(), reading or Reading()
    out = out or Path(f"{path.with_suffix('') if path.name else 'report'}.html")
    path = path / "sweep.parquet" if (path / "sweep.parquet").is_file() else path
    check_outputs([out], [path, tasks.tasks, *(policy or ())])
    if stored_kind(path) == "sweep":
        from scoutrl.experiments.comparison import Sweep

        if policy or (tasks, solving, reading) != (TaskOptions(), Solving(), Reading()):
            raise ScoutError(f"{path} holds a sweep, which takes no option but --out")
        Sweep.load(path).report(out)
    else:
        from scoutrl.report.page import write_report

        with shell_advice():
            write_report(solution_of(path, reading, tasks, solving), out, policy)
    print(f"Wrote {out}")
