"""How often each state's actions were tried, against how easily the state is reached."""

from typing import Any

import numpy as np

from scoutrl.core.counts import Counts
from scoutrl.planning.reachability import reachability
from scoutrl.report.curves import plain_ticks
from scoutrl.report.rendering import chart_uri, new_chart

_MOST_POINTS, _FEWEST_POINTS = 2_000, 32
_WORK = 2e9  # products of a transition and a value
_LISTED = 6


def coverage(counts: Counts) -> dict[str, Any]:
    """Each state costs one backward induction, so a large model shows a random sample of them."""
    model, visits, record = counts.empirical, counts.visits.sum(axis=0), counts.data.record
    entered = np.array(counts.seen.any(axis=0))
    entered[record.next_state[~record.terminated & (record.next_state >= 0)]] = True
    states, available = np.flatnonzero(entered), counts.space.available
    cost = (len(model.rows.weight) / model.layers + available.size) * model.horizon * model.layers
    size = min(len(states), int(np.clip(_WORK / cost, _FEWEST_POINTS, _MOST_POINTS)))
    sample = np.sort(np.random.default_rng(0).choice(states, size, replace=False))
    chance = reachability(model, sample).max(axis=0)
    tries = np.where(available[sample], visits[sample], np.inf)
    least, action = tries.min(axis=1), tries.argmin(axis=1)
    thinnest = [i for i in np.argsort(-chance / (least + 1), kind="stable")[:_LISTED] if chance[i] > 0]
    return {
        "states": len(states),
        "sampled": size,
        "pairs": int(available[states].sum()),
        "tried": int((available & (visits > 0)).sum()),
        "chart": _chart(chance, least, thinnest) if thinnest else None,
        "thinnest": [
            (counts.states[sample[i]], counts.actions[action[i]], float(chance[i]), int(least[i])) for i in thinnest
        ],
    }


def _chart(chance: np.ndarray, least: np.ndarray, marked: list[Any]) -> str:
    ax, shown = new_chart(), chance > 0
    dots: dict[str, Any] = {"ls": "", "marker": "o", "mew": 0, "clip_on": False}
    ax.plot(chance[shown], least[shown], color="#0072B2", alpha=0.55, ms=5 if shown.sum() < 300 else 3, **dots)
    ax.plot(chance[marked], least[marked], color="#D55E00", ms=6, **dots)
    ax.set(
        xscale="log", xlim=(min(chance[shown].min() / 1.5, 0.08), 1.15), xlabel="best chance of being there at one step"
    )
    ax.set_yscale("symlog", linthresh=1, linscale=0.5)
    ax.set(ylim=(least.min() // 10, max(12, 1.5 * least.max())), ylabel="tries of its least tried action")
    plain_ticks(ax)
    return chart_uri(ax)
