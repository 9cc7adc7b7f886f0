from .navigation import coverage as coverage
from .navigation import navigation_tasks as navigation_tasks
from .navigation import reachability as reachability
from .navigation import relative_reachability as relative_reachability
