"""A shop's session logs with three objectives: what to show for clicks, for dwell time and for purchases.

The logs are simulated here, written as CSV, and read back as any others would be.

    python examples/session_logs.py
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import scoutrl as sr

HORIZON = 8
PAGES = ["home", "search", "product", "basket"]
BANNERS = ["story", "related", "discount"]

# What a visitor does, by page and banner. Going deeper from the basket is a purchase, which ends the session.
CLICK = np.array([[0.30, 0.20, 0.10], [0.15, 0.40, 0.20], [0.10, 0.35, 0.25], [0.05, 0.30, 0.15]])
SECONDS = np.array([[40, 15, 10], [30, 20, 10], [35, 25, 15], [25, 20, 10]])
DEEPER = np.array([[0.25, 0.55, 0.40], [0.20, 0.60, 0.45], [0.15, 0.25, 0.50], [0.10, 0.20, 0.60]])
LEAVE = np.array([[0.08, 0.15, 0.30], [0.10, 0.12, 0.25], [0.12, 0.15, 0.18], [0.25, 0.20, 0.12]])
TODAY = [0.3, 0.5, 0.2]  # how often each banner is shown


def simulate(sessions: int, seed: int = 0) -> pl.DataFrame:
    """One row per page view. Tracking is lost after 3% of them, which cuts the session off."""
    rng, views = np.random.default_rng(seed), []
    session, page = np.arange(sessions), rng.choice(2, sessions, p=[0.7, 0.3])
    for step in range(HORIZON):
        banner = rng.choice(len(BANNERS), len(session), p=TODAY)
        move, click, lost = rng.random((3, len(session)))
        deeper, leaves = move < DEEPER[page, banner], move > 1 - LEAVE[page, banner]
        purchase = deeper & (page == len(PAGES) - 1)
        following = page + (deeper & ~purchase)
        view = {
            "session_id": session,
            "step": step,
            "page": np.take(PAGES, page),
            "banner": np.take(BANNERS, banner),
            "next_page": np.take(PAGES, following),
            "click": 1 * (click < CLICK[page, banner]),
            "dwell": rng.binomial(60, SECONDS[page, banner] / 60),
            "purchase": 1 * purchase,
            "ended": leaves | purchase,
        }
        views.append(pl.DataFrame(view))
        goes_on = ~view["ended"] & (lost > 0.03)
        session, page = session[goes_on], following[goes_on]
    return pl.concat(views)


def solve_logs(path: Path) -> sr.Solution:
    data = sr.read_logs(
        path,
        state="page",
        action="banner",
        next_state="next_page",
        terminated="ended",
        ends="truncated",  # the other sessions were cut off, whatever the visitor was doing
        rewards={"click": (0, 1), "dwell": (0, 60), "purchase": (0, 1)},
        n_states=len(PAGES),
    )
    return sr.solve(data, to_go={"click": (0, HORIZON), "dwell": (0, 60 * HORIZON), "purchase": (0, 1)})


def proposal(page: str) -> str:
    """A rule that the marketing team would like to try."""
    return "discount" if page == "basket" else "story"


def main(sessions: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        simulate(sessions).write_csv(path := Path(folder, "sessions.csv"))
        solution = solve_logs(path)
    print(solution)
    with pl.Config(tbl_rows=20, tbl_cols=10, float_precision=3, tbl_hide_dataframe_shape=True):
        print("\nEvery policy on every objective:", sr.compare(solution, proposal), sep="\n")
        curve = sr.tradeoff(solution, "purchase", "dwell", points=6)
        print("\nWhat purchases cost in dwell time:", curve.drop("policy"), sep="\n")
        print("\nWhat keeps the bound on purchases wide:", sr.advise(solution, "purchase", pairs=3), sep="\n")


if __name__ == "__main__":
    main()
