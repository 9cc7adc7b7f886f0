"""How far a run is from its certificate. The bounds hold at all times at once, so looking costs nothing."""

from scoutrl.api.naming import method_from
from scoutrl.api.solving import DEFAULT_PLANNER, tasks_for
from scoutrl.certification.aimed import MOST_TASKS, Aimed
from scoutrl.certification.any_reward import any_reward_gap
from scoutrl.certification.premises import premises
from scoutrl.core.dataset import Dataset
from scoutrl.core.errors import ScoutError, fraction
from scoutrl.core.tasks.base import Tasks
from scoutrl.planning import planners
from scoutrl.planning.planner import Planner


def certified_gap(data: Dataset, tasks: Tasks | None, delta: float) -> float:
    """The worst `gap_bound` that `solve` would give with its defaults.

    With no tasks: a bound on the gap of the policy that it returns for any known rewards in [0, 1].
    Raises where more data would not help.
    """
    tasks = None if tasks is None else tasks_for(data, tasks)
    certifier = premises(data, tasks, fraction("delta", delta)).certifier
    planner, reasons = method_from(DEFAULT_PLANNER, planners, Planner), certifier.objections
    if not reasons:
        if tasks is None:
            return any_reward_gap(certifier, planner.departure(certifier.counts))
        *_, gaps, reasons = certifier.certify(tasks, planner.plan(certifier.counts, tasks, 1.0).policies)
    if reasons:
        raise ScoutError(f"no amount of data can certify this run. {' '.join(reasons)}")
    return float(gaps.max())


def explorer_for(tasks: Tasks, epsilon: float | None, delta: float) -> Aimed | None:
    """What replaces the default explorer: for a few tasks, or for any number that are to be certified."""
    return Aimed(delta) if epsilon is not None or len(tasks) <= MOST_TASKS else None
