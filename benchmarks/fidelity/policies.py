"""The scores of fixed policies, with all of PySC2's functions."""

import math
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.fidelity.rows import Row
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sc2.env import import_agent_class
from sc2agents.envs.sim import SimVecEnv
from sc2agents.evaluation.playing import play_episodes
from sc2agents.scripted.agents import RandomAgent
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.interface import Interface, Observation

# Real means. Random play: the SC2LE paper, roop-pal/Meta-Learning-for-StarCraft-II-Minigames,
# then starcraft2-ai/comparison. The scripts: roop-pal, and nicoladainese96/SC2-RL at 16 pixels.
RANDOM = {
    "MoveToBeacon": (1, 1, 1.2),
    "CollectMineralShards": (17, 17, 18.5),
    "FindAndDefeatZerglings": (4, 3, 5),
    "DefeatRoaches": (1, 2, -4, 2),
    "DefeatZerglingsAndBanelings": (23, 21, 18),
    "CollectMineralsAndGas": (12,),
    "BuildMarines": (0.5,),  # Published as "<1".
}
SCRIPTED = {
    ("MoveToBeacon", 64): (24,),
    ("MoveToBeacon", 16): (25.87,),
    ("CollectMineralShards", 64): (94,),
    ("DefeatRoaches", 64): (108, 97),
}
EPISODES = 300
# Random play on the map that comes nearest to its limit needs a smaller error.
MORE_EPISODES = {"DefeatZerglingsAndBanelings": 3000}
GAMES = 30


class ScreenReaders:
    """One of PySC2's scripted agents per game. They read only these two parts of a time step."""

    def __init__(self, agent_class: Any, interface: Interface) -> None:
        self._agents, self._layout = [agent_class() for _ in range(GAMES)], interface.actions

    def act(self, observation: Observation, first: Any) -> Any:
        rows = []
        for agent, screen, available in zip(
            self._agents, observation["screen"], observation["available"], strict=True
        ):
            seen = SimpleNamespace(
                feature_screen=SimpleNamespace(player_relative=screen[0]),
                available_actions=available.nonzero()[0].tolist(),
            )
            call = agent.step(SimpleNamespace(observation=seen, reward=0))
            function = FUNCTIONS[call.function]
            arguments = {
                kind.name: value for kind, value in zip(function.args, call.arguments, strict=True)
            }
            rows.append(self._layout.rows(1, function.name, **arguments))
        return np.concatenate(rows)


def scores_of(map_name: str, scripted: bool, resolution: int = 64, episodes: int = EPISODES) -> Any:
    scenario = load_scenario(map_name)
    interface = make_interface(scenario, resolution, functions="all")
    interface = replace(
        interface, screen_layers=("player_relative",) * scripted, minimap_layers=(), max_units=1
    )
    agent: Any = RandomAgent(interface, 0)
    if scripted:
        agent = ScreenReaders(
            import_agent_class(f"pysc2.agents.scripted_agent.{map_name}"), interface
        )
    with SimVecEnv(scenario, interface, range(GAMES)) as env:
        return np.array(play_episodes(agent, env, episodes, map_name).scores)


def compare(what: str, real: tuple[float, ...], scores: Any) -> Row:
    """Every real figure must be within 15%, 2 points, 3 standard errors, or the sources' gap."""
    mean, error = scores.mean(), scores.std() / math.sqrt(len(scores))
    allowed = [max(0.15 * abs(figure), 2, 3 * error, max(real) - min(real)) for figure in real]
    holds = all(abs(mean - figure) <= limit for figure, limit in zip(real, allowed, strict=True))
    figures = ", ".join("<1" if 0 < figure < 1 else f"{figure:g}" for figure in real)
    return Row(what, figures, f"{mean:.1f} ± {error:.1f}", f"{min(allowed):.1f}", holds)


def random_play_on(name: str, episodes: int) -> Row:
    row = compare(f"{name}: random play", RANDOM[name], scores_of(name, False, episodes=episodes))
    return row._replace(fitted=name == "BuildMarines")  # It chose the card of a mixed selection.


def random_play() -> Iterator[Row]:
    for name in RANDOM:
        yield random_play_on(name, MORE_EPISODES.get(name, EPISODES))


def scripted_play() -> Iterator[Row]:
    for (name, resolution), real in SCRIPTED.items():
        yield compare(
            f"{name}: PySC2's script at {resolution} pixels",
            real,
            scores_of(name, True, resolution),
        )
