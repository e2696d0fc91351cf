# FORWARD
from sc2agents.sim.server.match import LOOPS_PER_REAL_SECOND as LOOPS_PER_REAL_SECOND
