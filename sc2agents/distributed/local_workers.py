# FORWARD
from sc2agents.distributed.workers import TIMEOUT as TIMEOUT
from sc2agents.distributed.workers import LocalWorkers as LocalWorkers
