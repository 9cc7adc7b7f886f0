"""`make bench`: time every case beside its peer, and print a Markdown table."""

import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

from benchmarks import cases
from benchmarks.cases import Case, Side

ROOT = Path(__file__).parent.parent
THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


def measure(side: Side, one_core: bool) -> dict[str, float]:
    setup = side.setup if isinstance(side.setup, str) else f"{side.setup.__module__}:{side.setup.__name__}"
    python = str(ROOT / side.venv / "bin" / "python") if side.venv else sys.executable
    job = {name: getattr(side, name) for name in ("arguments", "warm_up", "repeats", "units")}
    return _run(python, json.dumps({"setup": setup, **job}), one_core)


@cache
def _run(python: str, job: str, one_core: bool) -> dict[str, float]:
    environment = {name: value for name, value in os.environ.items() if name not in THREAD_LIMITS}
    environment |= dict.fromkeys(THREAD_LIMITS if one_core else (), "1")
    environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "src")])
    pin = (lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})) if one_core else None
    with tempfile.TemporaryDirectory() as folder:
        line = [python, "-m", "benchmarks.timing", job]
        done = subprocess.run(line, cwd=folder, env=environment, preexec_fn=pin, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{job} failed:\n{done.stderr}")
        return json.loads(Path(folder, "timing.json").read_text())


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def comparison(case: Case, one_core: bool) -> tuple[float, str]:
    """Our time, or its ratio to the peer's in the direction of the target."""
    ours = measure(case.ours, one_core)
    if case.peer is None:
        return ours["seconds"], duration(ours["seconds"])
    ratio = measure(case.peer, one_core)["per_unit"] / ours["per_unit"]
    is_speed = case.at_least is not None or (case.at_most is None and ratio >= 1)
    ratio, word = (ratio, "speed") if is_speed else (1 / ratio, "time")
    return ratio, f"{ratio:,.0f}x {word}" if ratio >= 100 else f"{ratio:.3g}x {word}"


def row(case: Case) -> list[str]:
    ours, (ratio, text) = measure(case.ours, False), comparison(case, False)
    target = ""
    if case.at_least is not None:
        target = f"at least {case.at_least:,g}: {'met' if ratio >= case.at_least else '**missed**'}"
    if case.at_most is not None:
        target = f"at most {case.at_most:,g}: {'met' if ratio <= case.at_most else '**missed**'}"
    alone = comparison(case, True)[1] if case.size.startswith("usual") and hasattr(os, "sched_setaffinity") else ""
    against = [case.peer.name, text] if case.peer else ["", ""]
    return [case.work, case.size, duration(ours["seconds"]), f"{ours['megabytes']:,.0f}", *against, alone, target]


def main(words: list[str]) -> None:
    for module in pkgutil.iter_modules(cases.__path__):
        listed = import_module(f"{cases.__name__}.{module.name}").CASES
        chosen = [
            c for c in listed if all(word.lower() in f"{module.name} {c.work} {c.size}".lower() for word in words)
        ]
        if chosen:
            print(f"\n### {module.name.replace('_', ' ').capitalize()}\n")
            print("| Work | Size | Time | Peak MB | Against | Ratio | On one core | Target |")
            print("|---|---|--:|--:|---|--:|--:|---|")
        for case in chosen:
            print("|", " | ".join(row(case)), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
