"""What a run plays: opens its games, and makes its script and its learner."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.envs.registration import EnvSpec

from sc2agents.algorithms import ALGORITHMS
from sc2agents.envs.conditions import PLAIN, Conditions
from sc2agents.envs.dummy_vec_env import DummyVecEnv
from sc2agents.envs.factory import make_interface, open_games
from sc2agents.envs.installation import describe_backend, prepare_backend
from sc2agents.envs.outside_envs import find_env, interface_of, learners_view
from sc2agents.envs.subproc_vec_env import SubprocVecEnv
from sc2agents.envs.vec_env import GYMNASIUM, VecEnv
from sc2agents.evaluation.playing import play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.networks import prepare_tensorflow
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.agent import Agent
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.training.config import Config

if TYPE_CHECKING:
    from sc2agents.algorithms.learner import Learner


@dataclass(frozen=True)
class Pace:
    """How much evaluating a task can afford."""

    games: int  # At once.
    evaluations: int  # Per run, to choose the best checkpoint.
    episodes: int  # In each of those.


_FAST, _MEDIUM, _SLOW = Pace(128, 8, 64), Pace(20, 8, 20), Pace(2, 2, 10)


@dataclass(frozen=True)
class MapTask:
    scenario: Scenario
    interface: Interface
    backend: str
    in_process: bool = False
    conditions: Conditions = PLAIN

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def pace(self) -> Pace:
        return _FAST if self.backend == "sim" else _SLOW

    def __str__(self) -> str:
        return f"{self.name} in {describe_backend(self.backend)}"

    def prepare(self) -> None:
        prepare_backend(self.backend)

    def for_training(self, config: Config) -> "MapTask":
        fresh = MINI_GAMES[self.scenario.base].wears_out
        return replace(self, conditions=Conditions(fresh, config.stagger, config.vary_rules))

    def open(self, seeds: Sequence[int]) -> VecEnv:
        return open_games(
            self.scenario,
            self.interface,
            self.backend,
            seeds,
            in_process=self.in_process,
            conditions=self.conditions,
        )


@dataclass(frozen=True)
class GymTask:
    spec: EnvSpec
    interface: GymInterface
    nstack: int
    action_repeat: int
    in_process: bool

    @property
    def name(self) -> str:
        return self.spec.id

    @property
    def pace(self) -> Pace:
        return _MEDIUM if self.in_process and not self.interface.is_image else _SLOW

    def __str__(self) -> str:
        return f"{self.name} in {GYMNASIUM}"

    def prepare(self) -> None:
        pass

    def open(self, seeds: Sequence[int]) -> VecEnv:
        factories = [partial(learners_view, self.spec, self.nstack, self.action_repeat)] * len(
            seeds
        )
        return DummyVecEnv(factories, seeds) if self.in_process else SubprocVecEnv(factories, seeds)


Task = MapTask | GymTask


def task_of(config: Config, interface: Interface | GymInterface | None = None) -> Task:
    """A stored `interface` wins over today's defaults for the map."""
    in_process = config.vec_env == "dummy"
    if config.scenario is None:
        spec, view = find_env(config.env), (config.nstack, config.action_repeat)
        return GymTask(spec, interface_of(spec, *view), *view, in_process)
    if not isinstance(interface, Interface):
        interface = make_interface(
            config.scenario, config.resolution, config.step_mul, config.functions, config.layers
        )
    return MapTask(config.scenario, interface, config.backend, in_process)


def score(agent: Agent, task: Task, episodes: int, seed: int, purpose: Purpose) -> Scores:
    with task.open(derive_seeds(seed, purpose, min(episodes, task.pace.games))) as env:
        return play_episodes(agent, env, episodes, task.name)


def make_learner(
    config: Config, interface: Interface | GymInterface, random: np.random.Generator
) -> "Learner":
    prepare_tensorflow(config.network)
    from sc2agents.networks.devices import use_device
    from sc2agents.networks.model import Model

    use_device(config.device)
    model = Model(
        interface,
        config.network,
        derive_seeds(config.seed, Purpose.LEARNER, 1)[0],
        normalize_obs=config.normalize_obs,
        normalize_reward=config.normalize_reward,
    )
    learner_class = pkgutil.resolve_name(ALGORITHMS[config.algorithm].learner)
    learner: Learner = learner_class(model, config.settings, random)
    return learner
