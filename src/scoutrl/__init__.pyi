from . import envs as envs
from .api.evaluating import evaluate as evaluate
from .api.exploring import explore as explore
from .api.solving import solve as solve
from .core.dataset import Dataset as Dataset
from .core.errors import ScoutError as ScoutError
from .core.mdp import MDP as MDP
from .core.mixture import Mixture as Mixture
from .core.policy import Policy as Policy
from .core.solution import Solution as Solution
from .core.tasks.base import Tasks as Tasks
from .exploration import explorers as explorers
from .exploration.explorer import Explorer as Explorer
from .exploration.explorer import Proposal as Proposal
from .planning import planners as planners

__version__: str
from . import theory as theory
from .experiments.claims.running import reproduce as reproduce
from .experiments.comparison import Sweep as Sweep
from .experiments.sweeping import sweep as sweep
from .io.store import load as load
