from .cautious import Cautious as Cautious
from .plugin import Plugin as Plugin
from .rfrlplan import RFRLPlan as RFRLPlan
from .zerormaxplan import ZeroRMaxPlan as ZeroRMaxPlan
