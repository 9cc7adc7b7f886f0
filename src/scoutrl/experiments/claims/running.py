"""`reproduce`: run the claims' cells, judge each claim, and write one page with a figure per claim."""

import pkgutil
from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from scoutrl.core.errors import ScoutError
from scoutrl.experiments import claims as package
from scoutrl.experiments.cells import Results, run_cells
from scoutrl.experiments.claims.claim import PAPERS, Claim, Finding

_OPENING = """# The papers' claims, measured

`{command}` wrote this page. Each verdict is computed from the measurement, by the criterion under the claim's figure.
An experiment on one model can agree with a theorem or refute it, but cannot prove it. Bands are two standard errors.
"""


def all_claims() -> list[Claim]:
    modules = [import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__)]
    claims = [claim for module in modules for claim in getattr(module, "CLAIMS", ())]
    return sorted(claims, key=lambda claim: PAPERS.index(claim.paper))


def reproduce(
    names: str | Iterable[str] = (),
    *,
    out: str | PathLike[str] = "reproduce",
    quick: bool = False,
    workers: int = 1,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> pl.DataFrame:
    """Run the named claims, by default all, and return a row for each.

    Writes `reproduce.md` and `figures/` in the folder `out`. Finished cells stay in its `.cells/` and are reused.
    """
    names = [names] if isinstance(names, str) else list(names)
    claims, folder = _chosen(names), Path(out)
    groups = [list(claim.cells(quick)) for claim in claims]
    cells = [cell for group in groups for cell in group]
    results = run_cells(cells, store=folder / ".cells", workers=workers, scheduler=scheduler, progress=progress)
    (folder / "figures").mkdir(exist_ok=True)
    rows = iter(results.check().rows)
    findings = [
        _judge(claim, Results(group, list(islice(rows, len(group))), [], 0).table, folder)
        for claim, group in zip(claims, groups, strict=True)
    ]
    table = pl.DataFrame(
        {
            "name": claim.name,
            "paper": claim.paper,
            "claim": claim.statement,
            "criterion": claim.criterion,
            "measurement": finding.measurement,
            "verdict": "shown" if finding.shown else "not shown",
            "caveat": finding.caveat,
        }
        for claim, finding in zip(claims, findings, strict=True)
    )
    command = " ".join(["scoutrl reproduce", *names, *["--quick"] * quick])
    (folder / "reproduce.md").write_text(_page(table, command), encoding="utf-8")
    return table


def _chosen(names: list[str]) -> list[Claim]:
    known = {claim.name: claim for claim in all_claims()}
    wanted = dict.fromkeys(name.lower().replace("_", "-") for name in names or known)
    if unknown := [name for name in wanted if name not in known]:
        raise ScoutError(f"there is no claim {unknown[0]!r}; there are: {', '.join(known)}")
    return [known[name] for name in wanted]


def _judge(claim: Claim, table: pl.DataFrame, folder: Path) -> Finding:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    finding = claim.judge(table, axes)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_legend() is None and axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper center", ncols=2, fontsize="small", frameon=False)
    figure.savefig(folder / "figures" / f"{claim.name}.png", dpi=90)
    return finding


def _page(table: pl.DataFrame, command: str) -> str:
    lines = [_OPENING.format(command=command)]
    for (paper,), rows in table.group_by("paper", maintain_order=True):
        lines += [f"## {paper}", "", "| Name | Claim | Measurement | Verdict |", "|---|---|---|---|"]
        for row in rows.iter_rows(named=True):
            verdict = f"**{row['verdict']}**" + (f". {row['caveat']}" if row["caveat"] else "")
            entries = [f"[{row['name']}](#{row['name']})", row["claim"], row["measurement"], verdict]
            lines.append(f"| {' | '.join(entry.replace('|', '&#124;') for entry in entries)} |")
        lines.append("")
    lines += ["## Figures and criteria", ""]
    for name, criterion in table.select("name", "criterion").iter_rows():
        lines += [f"### {name}", "", f"![{name}](figures/{name}.png)", "", criterion, ""]
    return "\n".join(lines)
