"""Sources of episodes: built-in models, the compiled simulator and the Gymnasium adapter."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
