from .cautious import Cautious as Cautious
from .plugin import Plugin as Plugin
