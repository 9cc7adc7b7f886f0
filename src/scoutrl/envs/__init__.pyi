from .models import combination_lock as combination_lock
from .models import double_chain as double_chain
from .models import garnet as garnet
from .models import river_swim as river_swim
from .models import rooms as rooms
from .models import slippery_grid as slippery_grid
