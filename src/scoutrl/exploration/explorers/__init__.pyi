from .scout import Scout as Scout
from .ucbzero import UCBZero as UCBZero
from .uniform import Uniform as Uniform
