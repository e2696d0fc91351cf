"""What a run plays: opens its games, and makes its learner."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.envs.registration import EnvSpec

from sc2agents.algorithms import ALGORITHMS
from sc2agents.envs.conditions import GAME_TIMEOUT, PLAIN, Conditions
from sc2agents.envs.factory import make_interface
from sc2agents.envs.gym.outside_envs import find_env, interface_of, learners_view
from sc2agents.envs.placement import MapGames, Placement, in_turn, shards_of
from sc2agents.envs.sc2.installation import (
    describe_backend,
    prepare_backend,
    real_game_folder,
    resolve_backend,
)
from sc2agents.envs.sc2.real_maps import GameMap, RealMap
from sc2agents.envs.vec_env import GYMNASIUM, VecEnv
from sc2agents.evaluation.playing import Spectator, play_episodes
from sc2agents.evaluation.scores import Scores
from sc2agents.networks import prepare_tensorflow
from sc2agents.sim import SIMULATOR
from sc2agents.spec.agent import Agent
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface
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
    scenario: GameMap
    interface: Interface
    backend: str
    in_process: bool = False
    on_ray: bool = False
    conditions: Conditions = PLAIN
    opens_for: Config | None = None  # The run whose pool it opens; None for evaluating.

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def pace(self) -> Pace:
        return _FAST if self.backend == "sim" else _SLOW

    @property
    def backend_label(self) -> str:
        return "StarCraft II" if self.backend == "sc2" and real_game_folder() else SIMULATOR

    def __str__(self) -> str:
        if self.on_ray:
            return f"{self.name} in {'the simulator' if self.backend == 'sim' else 'PySC2'} on Ray"
        return f"{self.name} in {describe_backend(self.backend)}"

    def prepare(self) -> None:
        if self.backend == "sim" or not self.on_ray:
            prepare_backend(self.backend)

    def check_node(self) -> None:
        """Runs on each node of a cluster."""
        prepare_backend(resolve_backend(self.backend, self.scenario))

    def for_training(self, config: Config, may_be_watched: bool) -> "MapTask":
        conditions = self.conditions._replace(
            watched=may_be_watched and (config.render or config.log == "tensorboard"),
            stagger=config.stagger,
            vary_rules=config.vary_rules,
        )
        return replace(self, conditions=conditions, opens_for=config)

    @property
    def games(self) -> MapGames:
        game_map = self.scenario
        if isinstance(game_map, RealMap) and not self.opens_for:
            game_map = game_map.against_the_computer()
        return MapGames(game_map, self.interface, self.backend, self.conditions)

    def open(self, seeds: Sequence[int]) -> VecEnv:
        run = self.opens_for
        # An evaluation on the simulator is over before a cluster would have started it.
        placement = Placement(self.in_process, self.on_ray and (bool(run) or self.backend != "sim"))
        if run and run.script:
            return self.games.open(seeds, placement, run.script, run.num_scripts)
        return self.games.open(seeds, placement)


@dataclass(frozen=True)
class GymTask:
    spec: EnvSpec
    interface: GymInterface
    nstack: int
    action_repeat: int
    in_process: bool
    on_ray: bool = False
    timeout: float = GAME_TIMEOUT

    @property
    def name(self) -> str:
        return self.spec.id

    @property
    def pace(self) -> Pace:
        return _MEDIUM if self.in_process and not self.interface.is_image else _SLOW

    def __str__(self) -> str:
        return f"{self.name} in {GYMNASIUM}{' on Ray' * self.on_ray}"

    def prepare(self) -> None:
        pass

    def check_node(self) -> None:
        interface_of(self.spec, self.nstack, self.action_repeat)

    def open(self, seeds: Sequence[int]) -> VecEnv:
        opener = partial(
            in_turn, partial(learners_view, self.spec, self.nstack, self.action_repeat, True)
        )
        if self.in_process and not self.on_ray:
            return opener(seeds)
        placement = Placement(on_ray=self.on_ray)
        rows = placement.batch_size(len(seeds)) if self.on_ray else 1
        return placement.join(shards_of(opener, seeds, rows), self.timeout)


Task = MapTask | GymTask


def task_of(config: Config, interface: Interface | GymInterface | None = None) -> Task:
    """A stored `interface` wins over today's defaults for the map."""
    places = config.vec_env == "dummy", bool(config.ray_address)
    if config.scenario is None:
        spec, view = find_env(config.env), (config.nstack, config.action_repeat)
        arrays = interface_of(spec, *view, as_arrays=True)
        assert isinstance(arrays, GymInterface)
        return GymTask(spec, arrays, *view, *places, config.game_timeout)
    if not isinstance(interface, Interface):
        interface = make_interface(
            config.scenario, config.resolution, config.step_mul, config.functions, config.layers
        )
    conditions = Conditions(timeout=config.game_timeout)
    return MapTask(config.scenario, interface, config.backend, *places, conditions)


def score(
    agent: Agent,
    task: Task,
    episodes: int,
    seed: int,
    purpose: Purpose,
    spectator: Spectator | None = None,
) -> Scores:
    with task.open(derive_seeds(seed, purpose, min(episodes, task.pace.games))) as env:
        return play_episodes(agent, env, episodes, task.name, spectator)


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
