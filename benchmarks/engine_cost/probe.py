"""Runs inside either checkout, so it uses only what both have. Answers each line with CPU seconds."""

import json
import sys
import time
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import sc2agents.compat  # noqa: F401

# isort: split
from sc2agents.envs.sim_vec_env import SimVecEnv
from sc2agents.scripted import make_expert
from sc2agents.scripted.random_agent import RandomAgent
from sc2agents.sim.scenarios import load_scenario

try:
    from sc2agents.envs.interfaces import make_interface
except ImportError:
    from sc2agents.envs.factory import make_interface

GAMES = 32
STEPS = 240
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


def seconds_per_step(name: str, layers: bool) -> float:
    scenario, actions = load_scenario(name), _actions(name)
    interface = make_interface(scenario)
    if not layers:
        interface = replace(interface, screen_layers=(), minimap_layers=())
    with SimVecEnv(scenario, interface, range(GAMES)) as env:
        env.reset()
        start = time.process_time()
        for action in actions:
            env.step(action)
        return (time.process_time() - start) / (GAMES * len(actions))


if __name__ == "__main__":
    for line in sys.stdin:
        print(seconds_per_step(*json.loads(line)), flush=True)
