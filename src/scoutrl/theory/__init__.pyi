from .covering import coverage_ratio as coverage_ratio
from .covering import escape_probability as escape_probability
from .covering import significant_states as significant_states
from .navigation import coverage as coverage
from .navigation import navigation_tasks as navigation_tasks
from .navigation import reachability as reachability
from .navigation import relative_reachability as relative_reachability
