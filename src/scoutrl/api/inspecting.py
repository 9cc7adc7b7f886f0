"""What a source covers, and whether the assumptions behind its bounds hold."""

from typing import Any

import numpy as np

from scoutrl.certification.checks import check
from scoutrl.core.counts import Counts
from scoutrl.core.dataset import Dataset
from scoutrl.core.mdp import MDP

_SHOWN = 5  # examples of labels, and of thinly covered pairs


def survey(source: Dataset | MDP) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    found = {
        "states": source.n_states,
        "actions": source.n_actions,
        "horizon": source.horizon,
        "state_examples": list(source.states[:_SHOWN]),
        "action_examples": list(source.actions[:_SHOWN]),
        "available_pairs": int(source.space.available.sum()),
    }
    if isinstance(source, MDP):
        rewards = [{"reward": name} for name in (source.rewards.names if source.rewards else [])]
        model = {"transitions": len(source.rows.weight), "rewards": rewards, "per_step": source.layers > 1}
        return {"kind": "model", **found, **model}
    findings = check(source)
    return {
        "kind": "logs" if "logs" in source.origin else "run",
        "episodes": source.episodes if source.has_episodes else None,
        "steps": source.transitions,
        **found,
        **_coverage(Counts(source)),
        "rewards": [_reward(source, i, name) for i, name in enumerate(source.reward_ranges)],
        "per_step": findings.per_step,
        "refuted": [*source.objections, *findings.refuted],
        "checks": list(findings.notes),
        "assumptions": list(source.assumptions),
        "notes": list(source.notes),
        "origin": source.origin,
    }


def _coverage(counts: Counts) -> dict[str, Any]:
    """Over the available actions of the states in which any was taken."""
    state, action = np.nonzero(counts.space.available & counts.seen[0, :, None])
    visits = counts.visits[0, state, action].astype(np.int64)
    thinnest = np.argsort(visits, kind="stable")[:_SHOWN]
    return {
        "states_acted_in": int(counts.seen.sum()),
        "available_pairs": len(visits),
        "pairs_tried": int(np.count_nonzero(visits)),
        "median_visits": int(np.median(visits)) if len(visits) else 0,
        "missing_outcomes": int(counts.missing.sum()),
        "least_visited": [
            {"state": counts.states[state[i]], "action": counts.actions[action[i]], "visits": int(visits[i])}
            for i in thinnest
        ],
    }


def _reward(data: Dataset, column: int, name: str) -> dict[str, Any]:
    paid, (low, high) = data.record.rewards[:, column], data.reward_ranges[name] or (None, None)
    seen = {
        key: float(f(paid)) if len(paid) else None
        for key, f in (("least", np.min), ("mean", np.mean), ("most", np.max))
    }
    return {"reward": name, **seen, "declared_low": low, "declared_high": high}
