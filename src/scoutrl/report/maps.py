"""A grid world's map, coloured by visits, with a policy's arrows."""

import io
from typing import Any

import numpy as np
from matplotlib import colors, image

from scoutrl.core.arrays import Floats
from scoutrl.core.model import Model
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Solution
from scoutrl.core.space import Layout, Space
from scoutrl.core.tasks.reach import ReachTasks
from scoutrl.planning.occupancy import occupancy
from scoutrl.report.rendering import data_uri
from scoutrl.report.task_rows import spread

MOST_DRAWN = 2_500  # cells; past this, arrows and lines would be too small to see
_MOST_POLICIES = 11
_RARE = 0.01  # visits per episode, below which an arrow is drawn faintly
_WALL, _EMPTY = "#39424e", "#f3f4f6"
_DATA_SHADES, _POLICY_SHADES = ("#fdf0d5", "#e8963a", "#9c4a0b"), ("#f3f7fb", "#7db6e0")


class Grid:
    def __init__(self, space: Space, layout: Layout) -> None:
        self.moves, self.marks = layout.moves, np.array([list(row) for row in layout.picture])
        self.cells = np.argwhere(self.marks != "#")[list(space.states)]  # [S, 2]

    def picture(self, title: str, heat: Floats, shades: tuple[str, ...]) -> dict[str, Any]:
        """`heat` is [S], from 0 to 1, and NaN where there is none."""
        palette = colors.LinearSegmentedColormap.from_list("", shades).with_extremes(bad=_EMPTY)
        pixels = np.where(self.marks[..., None] == "#", colors.to_rgba(_WALL), colors.to_rgba(_EMPTY))
        pixels[tuple(self.cells.T)] = palette(heat)
        image.imsave(png := io.BytesIO(), pixels, format="png", metadata={"Software": ""})
        drawn = self.marks.size <= MOST_DRAWN
        return {
            "title": title,
            "shape": self.marks.shape,
            "image": data_uri("image/png", png.getvalue()),
            "drawn": drawn,
            "letters": [(*at, self.marks[tuple(at)]) for at in np.argwhere(np.isin(self.marks, ["H", "G"])) if drawn],
            **dict.fromkeys(("arrows", "faint", "starts", "target"), ()),
        }

    def arrows(self, states: np.ndarray, actions: np.ndarray) -> str:
        """An SVG path."""
        strokes = []
        for s in np.flatnonzero(states & ~np.isin(self.marks[tuple(self.cells.T)], ["H", "G"])):
            ahead = np.array(self.moves[actions[s]][::-1]) * 0.26
            tip, side = self.cells[s][::-1] + 0.5 + ahead, ahead[::-1] * (0.65, -0.65)
            points = np.ravel([tip - 2 * ahead, tip, tip - 0.7 * ahead + side, tip, tip - 0.7 * ahead - side])
            strokes.append("M{:.2f} {:.2f}L{:.2f} {:.2f}M{:.2f} {:.2f}L{:.2f} {:.2f}L{:.2f} {:.2f}".format(*points))
        return "".join(strokes)


def maps(solution: Solution, model: Model | None) -> dict[str, Any] | None:
    """`model` is None for a saved solution, whose policies are then shown at their first step."""
    space = solution.policy(0).space
    if space.layout is None:
        return None
    grid, found = Grid(space, space.layout), dict[str, Any](visits=None, followed=model is not None)
    if model is not None and model.counts is not None:
        visits = model.counts.visits.sum(axis=(0, 2))
        least, most = int(visits[visits > 0].min(initial=visits.max())), int(visits.max())
        heat = np.log(np.where(visits > 0, visits, np.nan) / max(least, 1)) / np.log(max(most / max(least, 1), 2))
        found["visits"] = grid.picture("Visits in the data", heat, _DATA_SHADES) | {"least": least, "most": most}
    chosen = spread(len(solution), _MOST_POLICIES if grid.marks.size <= MOST_DRAWN else 2)
    found["policies"] = [
        _policy_map(grid, solution, i, model) for i in chosen if isinstance(solution.policy(i), Policy)
    ]
    return found if found["visits"] or found["policies"] else None


def _policy_map(grid: Grid, solution: Solution, task: int, model: Model | None) -> dict[str, Any]:
    policy, tasks = solution.policy(task), solution.tasks
    chances = policy.table.copy() if policy.stochastic else np.eye(policy.n_actions)[policy.table]
    shown = np.ones(policy.n_states, dtype=bool) if policy.seen is None else policy.seen.any(axis=0)
    actions, target = chances[0].argmax(axis=1), -1
    if isinstance(tasks, ReachTasks) and (target := policy.states.find(tasks.targets[task])) >= 0:
        chances[max(tasks.due[task], 0) :, target], shown[target] = 0, False  # what follows does not count
    if model is None:
        heat, usual = np.full(policy.n_states, np.nan), shown
    else:
        taken = occupancy(model, chances).sum(axis=0)
        visits = taken.sum(axis=1)
        heat, usual = np.sqrt(visits / max(visits.max(), 1)), visits >= _RARE
        actions = np.where(visits > 0, taken.argmax(axis=1), actions)
    picture = grid.picture(solution.names[task], heat, _POLICY_SHADES)
    if picture["drawn"]:
        picture["arrows"], picture["faint"] = grid.arrows(shown & usual, actions), grid.arrows(shown & ~usual, actions)
        picture["starts"] = grid.cells[np.flatnonzero(model.start)].tolist() if model else ()
    return picture | {"target": grid.cells[target].tolist() if target >= 0 else ()}
