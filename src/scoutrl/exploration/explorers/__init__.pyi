from .rfexpress import PooledRFExpress as PooledRFExpress
from .rfexpress import RFExpress as RFExpress
from .rfucrl import RFUCRL as RFUCRL
from .rfucrl import PooledRFUCRL as PooledRFUCRL
from .scout import Scout as Scout
from .ucbzero import UCBZero as UCBZero
from .uniform import Uniform as Uniform
