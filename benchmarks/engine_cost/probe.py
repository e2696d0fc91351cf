"""Runs inside either checkout, so it uses only what both have.

Each line of input names a playing and its arguments. The answer is the CPU seconds of one game's
step over that playing's next few steps, or null if it has ended. Then it begins again.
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
from sc2agents.envs.interfaces import make_interface
from sc2agents.scripted import make_expert
from sc2agents.sim.scenarios import Scenario, load_scenario, parse_scenario
from sc2agents.smac import BatchedEnv

try:
    from sc2agents.envs.sim import SimVecEnv
    from sc2agents.scripted.agents import RandomAgent
except ImportError:  # Where 6816832 has them.
    from sc2agents.envs.sim_vec_env import SimVecEnv
    from sc2agents.scripted.random_agent import RandomAgent

GAMES = 32
STEPS = 360  # At least. A longer episode is played whole.
SLICE = 20
SCRIPTED = 0.9  # The share of actions that are the script's. The rest are random.
ARMY_STEPS = 200
SMAC_STEPS, SMAC_SLICE = 100, 5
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


def _replay(scenario: Scenario, interface: Any, actions: list[Any]) -> Iterator[float]:
    with SimVecEnv(scenario, interface, range(GAMES)) as env:
        env.reset()
        for first in range(0, len(actions), SLICE):
            start = time.process_time()
            for action in actions[first : first + SLICE]:
                env.step(action)
            yield (time.process_time() - start) / (GAMES * SLICE)


def mini_game(name: str, layers: bool) -> Iterator[float]:
    scenario = load_scenario(name)
    interface = make_interface(scenario)
    if not layers:
        interface = replace(interface, screen_layers=(), minimap_layers=())
    return _replay(scenario, interface, _actions(name))


def armies(units: int, reach: int) -> Iterator[float]:
    text = _BATTLE.format(side=units // 2, reach=reach)
    scenario = parse_scenario(text.encode(), "battle.toml")
    interface = make_interface(scenario)
    return _replay(scenario, interface, [np.array(interface.actions.rows(GAMES))] * ARMY_STEPS)


def smac(name: str, games: int) -> Iterator[float]:
    """With random legal actions, whose drawing is not timed."""
    env, random = BatchedEnv(name, games, copy=False), np.random.default_rng(0)
    seen = env.reset()
    for _ in range(SMAC_STEPS // SMAC_SLICE):
        seconds = 0.0
        for _ in range(SMAC_SLICE):
            legal = seen.avail_actions
            actions = (legal + random.random(legal.shape, np.float32)).argmax(2)
            start = time.process_time()
            seen = env.step(actions)
            seconds += time.process_time() - start
        yield seconds / (games * SMAC_SLICE)


_PLAYINGS: dict[str, Any] = {each.__name__: each for each in (mini_game, armies, smac)}


@cache
def _answers(playing: str, *arguments: Any) -> Iterator[float | None]:
    while True:
        yield from _PLAYINGS[playing](*arguments)
        yield None


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(next(_answers(*json.loads(line)))), flush=True)
