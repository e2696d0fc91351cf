"""How the time of a step grows with the number of units."""

import time
from contextlib import ExitStack
from typing import Any

import numpy as np

from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sim import SimVecEnv
from sc2agents.sim.scenarios import Scenario, parse_scenario

GAMES = 32
STEPS = 200
SLICE = 20
# Nobody dies, so that the count stays as it is.
_BATTLE = """
format = 2
size = [24, 24]
time_limit = 20
units.Marine = {{ health = 10000, range = {reach} }}
groups = [
    {{ type = "Marine", owner = "agent", count = {side}, at = [5, 12], attack = [19, 12] }},
    {{ type = "Marine", owner = "enemy", count = {side}, at = [19, 12], attack = [5, 12] }},
]
"""


def battle(units: int, reach: int) -> Scenario:
    return parse_scenario(_BATTLE.format(side=units // 2, reach=reach).encode(), "battle.toml")


def seconds_per_step(battles: list[Scenario]) -> Any:
    """Of each. They take turns, so that other work on the machine slows all alike."""
    seconds = np.zeros(len(battles))
    with ExitStack() as stack:
        envs = [
            stack.enter_context(SimVecEnv(each, make_interface(each), range(GAMES)))
            for each in battles
        ]
        for env in envs:
            env.reset()
        for _ in range(STEPS // SLICE):
            for index, env in enumerate(envs):
                waiting, start = np.array(env.interface.actions.rows(GAMES)), time.process_time()
                for _ in range(SLICE):
                    env.step(waiting)
                seconds[index] += time.process_time() - start
    return seconds / (GAMES * STEPS)
