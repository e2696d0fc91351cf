"""A task is what `--map` or `--env` names: a map, a team's battle, or a Gymnasium env.

Each kind knows its interface, how to open its envs, its headline metric, its default learner and
preset, and which options mean nothing to it. So one `make_env` and one `train` serve all three.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

from gymnasium.envs.registration import EnvSpec

from sc2agents.envs.gym_adapters import ATARI_OPTIONS, find_env, interface_of, is_atari, learner_env
from sc2agents.envs.interfaces import GROUND_LAYERS, EnvOptions, make_interface
from sc2agents.envs.orders.commander import open_simulator
from sc2agents.envs.sc2 import installation, maps
from sc2agents.envs.sc2.env import SIDES, SelfPlayVecEnv, pysc2_env
from sc2agents.envs.sc2.maps import PLAYER_CHOICES, GameMap, RealMap, needs_of
from sc2agents.envs.teams.battles import (
    blank_interface,
    check_equal_sides,
    open_battles,
    team_backend,
    team_interface,
)
from sc2agents.envs.teams.options import team_options
from sc2agents.envs.teams.vec_env import TeamVecEnv
from sc2agents.envs.vector import GYMNASIUM, DummyVecEnv, VecEnv, in_turn
from sc2agents.errors import UsageError
from sc2agents.options import Values
from sc2agents.sim.enums import PLAYER
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.interface import AnyInterface, GymInterface, Interface, TeamInterface
from sc2agents.threads import threads_for

_LARGE_TEAM = 16
_FOR_ONE_AGENT = (
    "resolution", "functions", "layers", "actions", "order_steps", "stagger", "vary_rules",
)  # fmt: skip
_NOT_FOR_MAPS = dict.fromkeys(
    ("nstack", "action_repeat"), "is for Gymnasium envs (--env), not for maps"
)


class EvaluationBudget(NamedTuple):
    """How much evaluating a task can afford."""

    num_envs: int
    evaluations: int  # Per run, to choose the best checkpoint.
    episodes: int  # In each of those.


_SLOW_BUDGET = EvaluationBudget(2, 2, 10)


class Task(ABC):
    """What an agent learns. Tasks are immutable, and can be sent to workers."""

    metric: ClassVar[str] = "score"  # The headline: it picks the best checkpoint, and stops a run.
    game_map: GameMap | None  # None for a Gymnasium env.

    @property
    @abstractmethod
    def name(self) -> str:
        """The name in results: a map's, a file's or a Gymnasium id."""

    @property
    @abstractmethod
    def family(self) -> str:
        """Names the tasks between which a checkpoint can move, in words for a message."""

    @property
    def has_script(self) -> bool:
        """Whether a script of ours can teach it."""
        return False

    # Options and defaults.

    @property
    def env_defaults(self) -> Values:
        """The `EnvOptions` with which it is usually played, where they are not the class's own."""
        return {}

    @property
    @abstractmethod
    def foreign_options(self) -> dict[str, str]:
        """The `EnvOptions` that mean nothing to it, each with the reason."""

    @abstractmethod
    def default_learner(self, asked: Values, has_teacher: bool) -> tuple[str, str]:
        """Returns the algorithm and the network for a run with the `asked` options.

        One that is asked for is kept, and the other is what goes best with it.
        """

    @abstractmethod
    def preset(self, algorithm: str, network: str) -> str:
        """Returns the name of our preset for that learner."""

    @property
    @abstractmethod
    def preset_tables(self) -> set[str]:
        """The names of the tables in a preset that are about this task."""

    def with_players(self, players: Mapping[str, str]) -> "Task":
        """Returns the task with that `race`, `opponent` and `difficulty`."""
        return self

    def resolve_backend(self, options: EnvOptions) -> str:
        """Returns "sim" or "sc2" for a map, and refuses a game that cannot play it."""
        return options.backend

    # Envs.

    @abstractmethod
    def interface(self, options: EnvOptions, trained: AnyInterface | None = None) -> AnyInterface:
        """Returns what an agent sees and does. `trained` is a checkpoint's, which has to fit."""

    @abstractmethod
    def open(
        self, options: EnvOptions, interface: AnyInterface, seeds: Sequence[int], watched: bool
    ) -> VecEnv:
        """Opens an env for each seed, in this process. The first one's infos can be `watched`."""

    def interface_to_draw(self, interface: Any) -> Interface:
        """Returns the interface with which a viewer draws envs that have this one."""
        return interface  # type: ignore[no-any-return]

    def envs_per_game(self, options: EnvOptions) -> int | None:
        """Returns how many envs `open` must be asked for at a time, or None for any number."""
        return None

    @abstractmethod
    def evaluation_budget(self, options: EnvOptions) -> EvaluationBudget:
        """Returns how much evaluating its speed allows."""

    def for_evaluation(self) -> "Task":
        """Returns the task on which the agent is scored."""
        return self

    def prepare(self, options: EnvOptions) -> None:
        """Compiles the simulator once, if it is what plays, and not in each env's process."""
        installation.prepare_backend(options.backend)

    def check_node(self, options: EnvOptions) -> None:
        """Raises if this machine, a node of a cluster, cannot open its envs."""
        self.prepare(replace(options, backend=self.resolve_backend(options)))

    def describe_backend(self, options: EnvOptions) -> str:
        """Returns where it is played, in words."""
        return installation.describe_backend(options.backend)

    # Storing.

    @abstractmethod
    def to_json(self) -> Values | None:
        """Returns what `task_from_json` needs to make it again on another machine."""


@dataclass(frozen=True)
class MapTask(Task):
    """One agent on a mini-game, a scenario or any map of the real game."""

    game_map: GameMap

    @property
    def name(self) -> str:
        return self.game_map.name

    @property
    def family(self) -> str:
        if isinstance(self.game_map, RealMap):
            return f"the real game's maps as {self.game_map.race}"
        return self.game_map.base or "a scenario of your own"

    @property
    def has_script(self) -> bool:
        return bool(self.game_map.base)

    @property
    def foreign_options(self) -> dict[str, str]:
        players = list(PLAYER_CHOICES)
        if isinstance(self.game_map, RealMap):
            players = [] if self.game_map.opponent else ["opponent", "difficulty"]
        return _NOT_FOR_MAPS | dict.fromkeys(players, "is for melee maps")

    def default_learner(self, asked: Values, has_teacher: bool) -> tuple[str, str]:
        network = asked.get("network") or self._default_network(asked, has_teacher)
        is_real = isinstance(self.game_map, RealMap)
        if network == "entity" and (is_real or asked.get("layers") == "all"):
            raise UsageError(
                "entity reads the unit list of a simulated map, and no layers. "
                "Use --network fullyconv-fast."
            )
        reads_units = network in ("entity", "polar", "polar-routes")
        return asked.get("algorithm", "ppo" if reads_units else "a2c"), network

    def _default_network(self, asked: Values, has_teacher: bool) -> str:
        if asked.get("actions") == "orders":
            return "polar"
        if "algorithm" in asked:
            return "fullyconv-fast"
        layers, is_simulated = asked.get("layers", "map"), isinstance(self.game_map, Scenario)
        polar_fits = is_simulated and layers in ("map", "ground") and asked.get("ar", True)
        if polar_fits and not has_teacher:
            return "polar"
        reads_pixels = self._needs_pixels if layers == "map" else layers not in ("none", "ground")
        return "fullyconv-fast" if reads_pixels else "entity"

    @property
    def _needs_pixels(self) -> bool:
        """`entity` sees neither the ground nor what lies off the screen."""
        if isinstance(self.game_map, RealMap):
            return True
        needs = needs_of(self.game_map)
        has_ground = not {*GROUND_LAYERS}.isdisjoint(needs.screen_layers)
        return not self.game_map.base and (has_ground or bool(needs.minimap_layers))

    def preset(self, algorithm: str, network: str) -> str:
        if network in ("polar", "polar-routes"):
            return "polar"
        return "entity" if (algorithm, network) == ("ppo", "entity") else "pixels"

    @property
    def preset_tables(self) -> set[str]:
        is_real = isinstance(self.game_map, RealMap)
        tables = {self.game_map.base or ("real-map" if is_real else "scenario")}
        return tables | {"economy"} if maps.is_economy(self.game_map) else tables

    def with_players(self, players: Mapping[str, str]) -> "MapTask":
        return MapTask(maps.with_players(self.game_map, players))

    def resolve_backend(self, options: EnvOptions) -> str:
        needs_batch = options.stagger or options.vary_rules
        if needs_batch and options.backend == "sc2":
            raise UsageError("stagger and vary_rules are for the batched simulator: --backend sim.")
        return _backend("sim" if needs_batch else options.backend, self.game_map, options)

    def interface(self, options: EnvOptions, trained: AnyInterface | None = None) -> AnyInterface:
        names = "resolution", "step_mul", "functions", "layers", "actions", "order_steps"
        chosen = {name: getattr(options, name) for name in names}
        return trained or make_interface(self.game_map, **chosen)

    def open(
        self, options: EnvOptions, interface: AnyInterface, seeds: Sequence[int], watched: bool
    ) -> VecEnv:
        assert isinstance(interface, Interface)
        game_map, timeout = self.game_map, options.game_timeout
        if options.backend == "sim":
            assert isinstance(game_map, Scenario)
            return open_simulator(
                game_map,
                interface,
                seeds,
                threads_for(len(seeds)),
                watched=watched,
                stagger=options.stagger,
                vary_rules=options.vary_rules,
            )
        if isinstance(game_map, RealMap) and game_map.opponent == "self":
            return SelfPlayVecEnv(game_map, interface, seeds, timeout)
        factories = [
            partial(pysc2_env, game_map, interface, timeout, watched and row == 0)
            for row in range(len(seeds))
        ]
        return DummyVecEnv(factories, seeds)

    def envs_per_game(self, options: EnvOptions) -> int | None:
        is_self_play = isinstance(self.game_map, RealMap) and self.game_map.opponent == "self"
        return SIDES if is_self_play else None

    def evaluation_budget(self, options: EnvOptions) -> EvaluationBudget:
        return EvaluationBudget(128, 8, 64) if options.backend == "sim" else _SLOW_BUDGET

    def for_evaluation(self) -> "MapTask":
        """A learner's score against itself is always 0, so it meets the computer."""
        if isinstance(self.game_map, RealMap) and self.game_map.opponent == "self":
            return MapTask(replace(self.game_map, opponent=self.game_map.race))
        return self

    def to_json(self) -> Values:
        if isinstance(self.game_map, RealMap):
            return {"real_map": asdict(self.game_map)}
        return {"name": self.game_map.name, "text": self.game_map.text}


@dataclass(frozen=True)
class TeamTask(Task):
    """A battle in which each unit is an agent: one of SMAC's maps, or a file with `[team]`."""

    metric = "win_rate"  # A team can raise its return without winning.
    game_map: Scenario

    @property
    def name(self) -> str:
        return self.game_map.name

    @property
    def family(self) -> str:
        return "a team task"  # The interface decides which teams fit.

    @property
    def foreign_options(self) -> dict[str, str]:
        names = *_FOR_ONE_AGENT, "race", "difficulty"
        return _NOT_FOR_MAPS | dict.fromkeys(names, "has no effect on a team task")

    def default_learner(self, asked: Values, has_teacher: bool) -> tuple[str, str]:
        return asked.get("algorithm", "mappo"), asked.get("network", "sets")

    def preset(self, algorithm: str, network: str) -> str:
        return "mappo" if algorithm in ("mappo", "ippo") else "qmix"

    @property
    def preset_tables(self) -> set[str]:
        assert self.game_map.team
        fits = {
            self.game_map.base or "scenario": True,
            "drawn-teams": self.game_map.draws_teams,
            "large-teams": self.game_map.team.sizes[PLAYER] >= _LARGE_TEAM,
        }
        return {name for name in fits if fits[name]}

    def with_players(self, players: Mapping[str, str]) -> "TeamTask":
        maps.with_players(self.game_map, players)  # Self-play is one of the `EnvOptions`.
        return self

    def resolve_backend(self, options: EnvOptions) -> str:
        if options.opponent or not self.game_map.base:
            return team_backend(options.backend, self.game_map, bool(options.opponent))
        return _backend(options.backend, self.game_map, options)

    def interface(self, options: EnvOptions, trained: AnyInterface | None = None) -> TeamInterface:
        if options.opponent:
            check_equal_sides(self.game_map)
        interface = team_interface(self.game_map, options.step_mul)
        if trained not in (None, interface) and not interface.differs_only_in_size(trained):
            raise UsageError(f"The checkpoint was trained with other units than {self.name} has.")
        return interface

    def open(
        self, options: EnvOptions, interface: AnyInterface, seeds: Sequence[int], watched: bool
    ) -> VecEnv:
        battles = open_battles(
            self.game_map,
            team_options(self.game_map, step_mul=options.step_mul),
            options.backend,
            len(seeds),
            both_sides=bool(options.opponent),
            timeout=options.game_timeout,
        )
        return TeamVecEnv(battles, seeds, watched)

    def interface_to_draw(self, interface: Any) -> Interface:
        return blank_interface(self.game_map)

    def envs_per_game(self, options: EnvOptions) -> int | None:
        return None if options.backend == "sim" else 1

    def evaluation_budget(self, options: EnvOptions) -> EvaluationBudget:
        """Enough tests for a curve of win rates, as papers on SMAC show."""
        is_batched = options.backend == "sim"
        return EvaluationBudget(256, 20, 128) if is_batched else EvaluationBudget(2, 10, 20)

    def to_json(self) -> Values:
        return {"name": self.game_map.name, "text": self.game_map.text}


@dataclass(frozen=True)
class GymTask(Task):
    """Any Gymnasium env. `id` may be `module:id`, to import the module that registers it."""

    game_map = None
    id: str
    as_arrays: bool = False  # Flatten even one of our own games, as `normalize_obs` needs.

    @cached_property
    def spec(self) -> EnvSpec:
        """Looked up on first use, so that a checkpoint opens where its env is not installed."""
        return find_env(self.id)

    @cached_property
    def _plain_interface(self) -> Interface | GymInterface:
        return interface_of(self.spec, 1, 1)

    @property
    def name(self) -> str:
        return self.id.rpartition(":")[2]

    @property
    def family(self) -> str:
        return "a Gymnasium env"

    @property
    def env_defaults(self) -> Values:
        return dict(ATARI_OPTIONS) if is_atari(self.spec) else {}

    @property
    def foreign_options(self) -> dict[str, str]:
        names = "backend", "step_mul", *_FOR_ONE_AGENT, *PLAYER_CHOICES
        return dict.fromkeys(names, "is for maps, and has no effect on a Gymnasium env")

    def default_learner(self, asked: Values, has_teacher: bool) -> tuple[str, str]:
        if self.spec.namespace == "sc2agents":
            name = self.spec.kwargs.get("map") or "FILE.toml"
            raise UsageError(f"Use --map {name} in place of --env {self.spec.id}.")
        network = "fullyconv-fast"
        if isinstance(self._plain_interface, GymInterface):
            network = "nature" if self._plain_interface.is_image else "mlp"
        return asked.get("algorithm", "a2c"), asked.get("network", network)

    def preset(self, algorithm: str, network: str) -> str:
        return "gymnasium" if isinstance(self._plain_interface, GymInterface) else "pixels"

    @property
    def preset_tables(self) -> set[str]:
        interface = self._plain_interface
        if isinstance(interface, Interface):
            return {"wrapped-game"}
        fits = {
            "images": interface.is_image,
            "vectors": not interface.is_image,
            "continuous": bool(interface.controls),
            "ale": is_atari(self.spec),
        }
        return {name for name in fits if fits[name]}

    def interface(self, options: EnvOptions, trained: AnyInterface | None = None) -> AnyInterface:
        as_arrays = self.as_arrays or isinstance(trained, GymInterface)
        interface = interface_of(self.spec, options.nstack, options.action_repeat, as_arrays)
        if trained not in (None, interface):
            raise UsageError(f"The checkpoint was made for {trained}; {self.name} has {interface}.")
        return interface

    def open(
        self, options: EnvOptions, interface: AnyInterface, seeds: Sequence[int], watched: bool
    ) -> VecEnv:
        view = options.nstack, options.action_repeat, isinstance(interface, GymInterface)
        return in_turn(partial(learner_env, self.spec, *view), seeds)

    def evaluation_budget(self, options: EnvOptions) -> EvaluationBudget:
        is_light = options.vec_env == "dummy" and "images" not in self.preset_tables
        return EvaluationBudget(20, 8, 20) if is_light else _SLOW_BUDGET

    def prepare(self, options: EnvOptions) -> None:
        pass

    def check_node(self, options: EnvOptions) -> None:
        self.interface(options)

    def describe_backend(self, options: EnvOptions) -> str:
        return GYMNASIUM

    def to_json(self) -> None:
        return None  # Its id is among the run's options.


def _backend(typed: str, game_map: GameMap, options: EnvOptions) -> str:
    if options.ray_address and typed == "sc2":  # It is the nodes that need the game.
        return typed
    return installation.resolve_backend(typed, game_map)
