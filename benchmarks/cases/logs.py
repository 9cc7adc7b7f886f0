"""From a file of logged sessions to a certified policy for each of three objectives."""

import numpy as np
import polars as pl

import scoutrl as sr
from benchmarks.cases import Case, Side, command

RANGES = {"click": (0, 1), "dwell": (0, 60), "purchase": (0, 1)}


def write_logs(rows: int, path: str, text: bool = False) -> None:
    """Shuffled episodes of 20 steps over 1,000 states and 5 actions, each with 4 successors."""
    rng, episodes = np.random.default_rng(0), rows // 20
    successors, state = rng.integers(1000, size=(1000, 5, 4)), np.zeros((21, episodes), np.int32)
    action = rng.integers(5, size=(20, episodes), dtype=np.int32)
    for h in range(20):
        state[h + 1] = successors[state[h], action[h], rng.integers(4, size=episodes)]
    order = rng.permutation(rows)
    labels = {"state": state[:-1], "action": action, "next_state": state[1:]}
    frame = pl.DataFrame(
        {"episode": order % episodes, "step": order // episodes} | {n: v.ravel()[order] for n, v in labels.items()}
    ).with_columns(
        click=pl.Series(rng.random(rows)) < pl.col("state") / 2000,
        dwell=pl.Series(60 * rng.random(rows)),
        purchase=pl.Series(rng.random(rows)) < pl.col("action") / 100,
    )
    frame = frame.with_columns(pl.format("page {}", name).alias(name) for name in labels if text)
    frame.write_csv(path) if path.endswith(".csv") else frame.write_parquet(path)


def ours(rows: int, path: str, text: bool = False):
    write_logs(rows, path, text)
    return lambda: sr.solve(sr.read_logs(path, rewards=RANGES))


def polars(rows: int, path: str, text: bool = False):
    write_logs(rows, path, text)
    read = pl.read_csv if path.endswith(".csv") else pl.read_parquet
    return lambda: read(path).sort("episode", "step").group_by("state", "action", "next_state").len()


def shell(rows: int, path: str):
    write_logs(rows, path)
    return command("solve", path, "--rewards", ",".join(f"{name}={low}:{high}" for name, (low, high) in RANGES.items()))


def side(setup, rows: int, path: str = "logs.parquet", **more) -> Side:
    name = "Polars, sort and count" if setup is polars else f"{rows:,} rows"
    return Side(setup, {"rows": rows, "path": path, **more}, rows, name)


WORK = "Logs to policies"
CASES = [
    Case(WORK, "small: 10^4 rows", side(ours, 10**4), side(polars, 10**4)),
    Case(WORK, "usual: 10^6 rows", side(ours, 10**6), side(polars, 10**6)),
    Case(f"{WORK}, CSV", "usual: 10^6 rows", side(ours, 10**6, "logs.csv"), side(polars, 10**6, "logs.csv")),
    Case(f"{WORK}, command line", "usual: 10^6 rows", side(shell, 10**6), side(ours, 10**6)),
    Case(WORK, "large: 10^7 rows", side(ours, 10**7), side(polars, 10**7), at_most=5),
    Case(
        f"{WORK}, text labels",
        "large: 10^7 rows",
        side(ours, 10**7, text=True),
        side(polars, 10**7, text=True),
        at_most=5,
    ),
    Case(f"{WORK}, per row", "large: 10^7 rows", side(ours, 10**7), side(ours, 10**6), at_most=1.2),
]
