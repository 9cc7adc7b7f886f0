"""The planners, one per file. `solve(planner=...)` takes an instance, or its class name in lower case."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
