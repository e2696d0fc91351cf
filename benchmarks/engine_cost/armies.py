"""How the time of a step grows with the number of units."""

import time

import numpy as np

from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sim_vec_env import SimVecEnv
from sc2agents.sim.scenarios import parse_scenario

GAMES = 32
STEPS = 200
# Half a side, who attack-move at each other. They cannot die, so that the count stays as it is.
_BATTLE = """
format = 2
size = [24, 24]
time_limit = 20
units.Marine.health = 10000
groups = [
    {{ type = "Marine", owner = "agent", count = {side}, at = [5, 12], attack = [19, 12] }},
    {{ type = "Marine", owner = "enemy", count = {side}, at = [19, 12], attack = [5, 12] }},
]
"""


def seconds_per_step(units: int) -> float:
    scenario = parse_scenario(_BATTLE.format(side=units // 2).encode(), "battle.toml")
    interface = make_interface(scenario)
    waiting = np.array(interface.actions.rows(GAMES))
    with SimVecEnv(scenario, interface, range(GAMES)) as env:
        env.reset()
        start = time.process_time()
        for _ in range(STEPS):
            env.step(waiting)
        return (time.process_time() - start) / (GAMES * STEPS)
