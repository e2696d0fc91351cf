# FORWARD
from sc2agents.distributed.workers import START_SECONDS as START_SECONDS
from sc2agents.distributed.workers import Job as Job
from sc2agents.distributed.workers import JobMaker as JobMaker
from sc2agents.distributed.workers import Recovery as Recovery
from sc2agents.distributed.workers import WorkerGroup as WorkerGroup
from sc2agents.distributed.workers import WorkerLostError as WorkerLostError
