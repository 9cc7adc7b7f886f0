"""The README's figure: python -m benchmarks.gaps"""

from matplotlib.figure import Figure

import scoutrl as sr

CURVES = {
    "gap_bound": ("proved bound", "#0072B2"),
    "gap_estimate": ("estimate", "#E69F00"),
    "true_gap": ("true gap", "#222222"),
}


def main() -> None:
    lake = {"lake": sr.MDP.from_gymnasium("FrozenLake-v1", 20)}
    budgets = [10 * 2**i for i in range(15)]
    result = sr.sweep(lake, ["scout"], episodes=budgets, seeds=20, tasks=sr.Tasks.reach(range(16)), store=None)
    means = result.table.select("episodes", *CURVES).group_by("episodes").mean().sort("episodes")
    figure = Figure((6.4, 2.8), layout="constrained")
    ax = figure.subplots()
    for column, (name, colour) in CURVES.items():
        ax.loglog(means["episodes"], means[column], color=colour, label=name)
    ax.set(xlabel="episodes", ylabel="gap of the worst task")
    ax.set_title("FrozenLake-v1, H = 20: reaching each of 16 cells (means of 20 seeds)", fontsize=10)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig("docs/figures/gaps.png", dpi=110)


if __name__ == "__main__":
    main()
