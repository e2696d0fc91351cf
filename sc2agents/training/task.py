"""What a run plays: opens its games, and makes its script and its learner."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sc2agents.algorithms import ALGORITHMS
from sc2agents.envs.factory import make_interface, open_games
from sc2agents.envs.vec_env import VecEnv
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.agent import Agent
from sc2agents.spec.interface import Interface
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.training.config import Config

if TYPE_CHECKING:
    from sc2agents.algorithms.learner import Learner

_EVALUATION_GAMES = {"sim": 128, "sc2": 2}


@dataclass(frozen=True)
class MapTask:
    scenario: Scenario
    interface: Interface
    backend: str
    in_process: bool = False

    @property
    def name(self) -> str:
        return self.scenario.name

    def open(self, seeds: Sequence[int]) -> VecEnv:
        return open_games(
            self.scenario, self.interface, self.backend, seeds, in_process=self.in_process
        )


def task_of(config: Config, interface: Interface | None = None) -> MapTask:
    """A stored `interface` wins over today's defaults for the map."""
    interface = interface or make_interface(
        config.scenario, config.resolution, config.step_mul, config.functions, config.layers
    )
    return MapTask(config.scenario, interface, config.backend, config.vec_env == "dummy")


def score(agent: Agent, task: MapTask, episodes: int, seed: int, purpose: Purpose) -> Scores:
    games = min(episodes, _EVALUATION_GAMES[task.backend])
    with task.open(derive_seeds(seed, purpose, games)) as env:
        return play_episodes(agent, env, episodes, task.name)


def make_learner(config: Config, task: MapTask, random: np.random.Generator) -> "Learner":
    from sc2agents.networks.model import Model

    model = Model(task.interface, config.network, derive_seeds(config.seed, Purpose.LEARNER, 1)[0])
    learner: Learner = pkgutil.resolve_name(ALGORITHMS[config.algorithm].learner)(
        model, config.settings, random
    )
    return learner
