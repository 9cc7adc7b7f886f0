"""The table of tasks, with a bar for each value's interval."""

from typing import Any

import numpy as np

from scoutrl.core.solution import Solution


def task_rows(solution: Solution, most: int) -> dict[str, Any]:
    """The tasks in their order. Of more than `most`, those with the widest gaps stay."""
    bounds = solution.bounds
    low, high = np.fmin(bounds.value_low, solution.value), np.fmax(bounds.value_high, solution.value)
    left, right = np.minimum(low, 0), np.maximum(high, 0)
    shared = len(solution) > 8 or (right - left).min() * 5 >= (right - left).max()  # else their units may differ
    if shared:
        left, right = np.full_like(left, left.min()), np.full_like(right, right.max())
    places = (100 * (np.stack([low, solution.value, high]) - left) / np.maximum(right - left, 1e-300)).round(1)
    numbers = {"value": solution.value, **bounds._asdict()}
    decimals = decimals_for(solution).tolist()
    rows = [
        {"name": solution.names[i], "bar": places[:, i].tolist(), "decimals": decimals[i]}
        | {name: float(values[i]) for name, values in numbers.items()}
        for i in np.sort(by_gap(solution)[:most])
    ]
    return {
        "rows": rows,
        "total": len(solution),
        "scale": (float(left[0]), float(right[0])) if shared else None,
        "loose": int((bounds.gap_bound > 0.9 * (right - left)).sum()),  # bounds as wide as their bar
        "filled": [name for name, values in numbers.items() if not np.isnan(values).all()],
    }


def decimals_for(solution: Solution) -> np.ndarray:
    """Per task, for about four digits. Values that could all be probabilities get the same number."""
    sizes = np.fmax.reduce(np.abs([solution.value, solution.bounds.value_low, solution.bounds.value_high]))
    sizes = np.where((sizes == 0) | (0.1 <= sizes.max() <= 1 + 1e-9), 1, sizes)
    return (3 - np.floor(np.log10(sizes))).clip(0).astype(int)


def by_gap(solution: Solution) -> np.ndarray:
    """Positions, from the widest bound to the narrowest; then by estimate."""
    return np.lexsort((-solution.bounds.gap_estimate, -solution.bounds.gap_bound))


def spread(n_tasks: int, most: int) -> list[int]:
    """Evenly spaced positions."""
    return [int(i) for i in np.linspace(0, n_tasks - 1, min(n_tasks, most)).round()]
