"""Runs inside either checkout, so it uses only what both have.

Each line of input names a map. It answers with the CPU seconds of that map's next few steps.
"""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import sc2agents.compat  # noqa: F401

# isort: split
from sc2agents.envs.sim import SimVecEnv
from sc2agents.scripted import make_expert
from sc2agents.scripted.agents import RandomAgent
from sc2agents.sim.scenarios import load_scenario

try:
    from sc2agents.envs.interfaces import make_interface
except ImportError:
    from sc2agents.envs.interfaces import make_interface

GAMES = 32
STEPS = 360  # At least. A longer episode is played whole.
SLICE = 20
SCRIPTED = 0.9  # The share of actions that are the script's. The rest are random.


@cache
def _actions(name: str) -> list[Any]:
    """Recorded once, so that no agent's time or memory is in the measurement."""
    scenario = load_scenario(name)
    interface = make_interface(scenario)
    expert, stray = make_expert(name, interface), RandomAgent(interface, 0)
    random, recorded = np.random.default_rng(0), []
    with SimVecEnv(scenario, interface, range(GAMES)) as env:
        observation, done = env.reset(), np.ones(GAMES, bool)
        for _ in range(max(STEPS, interface.episode_loops // interface.step_mul)):
            choices = expert.act(observation, done), stray.act(observation, done)
            recorded.append(np.where(random.random((GAMES, 1)) < SCRIPTED, *choices))
            observation, _, done, _ = env.step(recorded[-1])
    return recorded


@cache
def slices(name: str, layers: bool) -> Iterator[float | None]:
    """Seconds for one game's step, slice after slice. None comes between two playings."""
    scenario, actions = load_scenario(name), _actions(name)
    interface = make_interface(scenario)
    if not layers:
        interface = replace(interface, screen_layers=(), minimap_layers=())
    while True:
        with SimVecEnv(scenario, interface, range(GAMES)) as env:
            env.reset()
            for first in range(0, len(actions), SLICE):
                start = time.process_time()
                for action in actions[first : first + SLICE]:
                    env.step(action)
                yield (time.process_time() - start) / (GAMES * SLICE)
        yield None


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(next(slices(*json.loads(line)))), flush=True)
