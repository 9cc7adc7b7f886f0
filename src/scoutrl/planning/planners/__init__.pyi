from .cautious import Cautious as Cautious
from .npg import NPG as NPG
from .plugin import Plugin as Plugin
from .rfrlplan import RFRLPlan as RFRLPlan
from .ucbzero import UCBZero as UCBZero
from .zerormaxplan import ZeroRMaxPlan as ZeroRMaxPlan
