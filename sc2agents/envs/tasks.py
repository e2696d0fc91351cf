"""`make_env`: a map or a Gymnasium env, as many games that open when they are first needed."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gymnasium.envs.registration import EnvSpec

from sc2agents.distributed.ray_cluster import checked_address
from sc2agents.envs import interfaces
from sc2agents.envs.cluster import connected
from sc2agents.envs.conditions import GAME_TIMEOUT, Conditions
from sc2agents.envs.factory import MAX_GAMES, MAX_PROCESSES, VEC_ENVS
from sc2agents.envs.gym.outside_envs import NSTACKS, find_env, interface_of, learners_view
from sc2agents.envs.placement import MapGames, Placement, in_turn, shards_of
from sc2agents.envs.sc2 import installation, real_maps
from sc2agents.envs.sc2.real_maps import PLAYER_CHOICES, GameMap, RealMap, as_team_task, load_map
from sc2agents.envs.sc2.self_play import SIDES
from sc2agents.envs.teams.battles import blank_interface
from sc2agents.envs.teams.opening import TeamGames, check_equal_sides, team_backend, team_interface
from sc2agents.envs.vec_env import GYMNASIUM, AnyInterface, Step, Traits, VecEnv
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.options import Options, option, options_of
from sc2agents.sim import SIMULATOR
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.batches import Arrays, Nested
from sc2agents.spec.coordinates import parse_resolution
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.orders import MOST_ORDER_STEPS
from sc2agents.spec.seeds import MAX_SEED, Purpose, derive_seeds
from sc2agents.spec.team_interface import TeamInterface

FOR_MAPS = (
    "backend", "resolution", "step_mul", "functions", "layers", "actions", "order_steps",
    "stagger", "vary_rules", *PLAYER_CHOICES,
)  # fmt: skip
NOT_FOR_TEAMS = (
    "resolution", "functions", "layers", "actions", "order_steps", "stagger", "vary_rules",
)  # fmt: skip
TEAM_GAMES = 256  # In an evaluation, at once.
FOR_GYMNASIUM = ("nstack", "action_repeat")


@dataclass(frozen=True)
class EnvOptions(Options):
    backend: str = option(
        "auto",
        "sc2 plays through PySC2; auto does if a game is installed.",
        choices=installation.BACKENDS,
    )
    resolution: str = option(
        "32",
        "Pixels per side of the screen and the minimap, or WIDTHxHEIGHT.",
        parse=lambda typed: str(parse_resolution(typed)),
    )
    step_mul: int = option(8, "Game loops per step.", limits=interfaces.STEP_MULS)
    functions: str = option(
        "map",
        "PySC2's functions: the map's own set, all, its script's, or a list with commas.",
        parse=interfaces.canonical_functions,
    )
    layers: str = option(
        "map",
        "Feature layers: those that vary on the map, its ground, all, none, or a list with commas.",
        parse=interfaces.canonical_layers,
    )
    actions: str = option(
        "functions",
        "One of PySC2's functions a step, or orders: what, who, and where or whom.",
        choices=interfaces.ACTIONS,
    )
    order_steps: int = option(
        1, "The fewest steps that an order lasts.", limits=(1, MOST_ORDER_STEPS)
    )
    stagger: bool = option(False, "Cut first episodes short, to put games at different stages.")
    vary_rules: bool = option(False, "Vary the simulator's uncertain constants in each episode.")
    race: str = option(RealMap.race, "The learner's, on a melee map.", choices=real_maps.RACES)
    opponent: str = option(
        "",
        "The computer's race there, or self: both sides, or for a team its earlier selves.",
        choices=real_maps.OPPONENTS,
    )
    difficulty: str = option(RealMap.difficulty, "The computer's.", choices=real_maps.DIFFICULTIES)
    nstack: int = option(1, "How many of an env's latest frames the network sees.", limits=NSTACKS)
    action_repeat: int = option(1, "An env's steps per action.", limits=(1, 1024))
    vec_env: str = option(
        "subproc", "A process per game, or all in this one, for debugging.", choices=VEC_ENVS
    )
    game_timeout: float = option(
        GAME_TIMEOUT, "Seconds after which a silent game is replaced.", limits=(1.0, 1e5)
    )
    ray_address: str = option(
        "", "Run the games on Ray: local, auto or HOST:PORT.", parse=checked_address
    )


class Pace(NamedTuple):
    """How much evaluating a task can afford."""

    games: int  # At once.
    evaluations: int  # Per run, to choose the best checkpoint.
    episodes: int  # In each of those.


@dataclass(eq=False)
class TaskEnv(VecEnv):
    """Starts its games at `reset`. Until then it is only a description, which workers can copy."""

    source: GameMap | EnvSpec
    options: EnvOptions
    interface: Any
    num_envs: int
    seed: int
    purpose: Purpose = Purpose.TRAINING
    watched: bool = False  # The first game's info has its `view`.
    demonstrator: str = ""  # A PySC2 agent, which plays the last `demonstrations` games.
    demonstrations: int = 0

    def __post_init__(self) -> None:
        self.traits, self._opened = Traits.of_interface(self.interface), ExitStack()
        self._games: VecEnv | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self._games is not None and self.options.ray_address:
            raise UsageError("Games that run on Ray cannot be copied. Copy the env before reset().")
        return vars(self) | {"_opened": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _opened=ExitStack())
        if self._games is not None:
            self._opened.enter_context(self._games)

    def but(self, **changes: Any) -> "TaskEnv":
        """An unopened copy, with other values of its own fields or of its `options`."""
        options = {name: changes.pop(name) for name in options_of(EnvOptions) if name in changes}
        return replace(self, options=replace(self.options, **options), **changes)

    def for_evaluation(self, episodes: int, seed: int, purpose: Purpose) -> "TaskEnv":
        source = self.source
        # An evaluation on the simulator is over before a cluster would have started it.
        return self.but(
            source=source.against_the_computer() if isinstance(source, RealMap) else source,
            num_envs=min(episodes, self.pace.games),
            seed=seed,
            purpose=purpose,
            watched=False,
            demonstrations=0,
            stagger=False,
            vary_rules=False,
            opponent="" if self.team_task else self.options.opponent,
            ray_address="" if self.is_batched else self.options.ray_address,
        )

    def here(self) -> "TaskEnv":
        """On this machine, which is refused if only a cluster's nodes have the game."""
        return task_env(
            self.source, replace(self.options, ray_address=""), 1, self.seed, self.interface
        ).but(purpose=self.purpose)

    @property
    def game_map(self) -> GameMap | None:
        return None if isinstance(self.source, EnvSpec) else self.source

    @property
    def team_task(self) -> Scenario | None:
        return as_team_task(self.source)

    @property
    def shown_interface(self) -> Any:
        """For painting its games."""
        return blank_interface(self.team_task) if self.team_task else self.interface

    @property
    def name(self) -> str:
        return self.source.id if isinstance(self.source, EnvSpec) else self.source.name

    @property
    def is_batched(self) -> bool:
        return self.options.backend == "sim"

    @property
    def rows_per_game(self) -> int:
        return SIDES if getattr(self.source, "opponent", "") == "self" else 1

    @property
    def pace(self) -> Pace:
        if self.is_batched:
            return Pace(TEAM_GAMES, 8, TEAM_GAMES) if self.team_task else Pace(128, 8, 64)
        is_light = not self.game_map and not getattr(self.interface, "is_image", False)
        return Pace(20, 8, 20) if is_light and self.options.vec_env == "dummy" else Pace(2, 2, 10)

    @property
    def backend_label(self) -> str:
        return (
            SIMULATOR if self.is_batched or not installation.real_game_folder() else "StarCraft II"
        )

    def __str__(self) -> str:
        where = installation.describe_backend(self.options.backend) if self.game_map else GYMNASIUM
        if self.options.ray_address:
            where = f"{'PySC2' if self.options.backend == 'sc2' else where} on Ray"
        return f"{self.name} in {where}"

    def prepare(self) -> None:
        """Compiles the simulator once, if it plays here, rather than in each game's process."""
        if self.game_map and (self.is_batched or not self.options.ray_address):
            installation.prepare_backend(self.options.backend)

    def connected(self) -> Any:
        """A context in which any Ray cluster is up, and all of its nodes can play."""
        return connected(self.options.ray_address, partial(_check_node, self.source, self.options))

    @property
    def _conditions(self) -> Conditions:
        options = self.options
        return Conditions(self.watched, options.game_timeout, options.stagger, options.vary_rules)

    @property
    def map_games(self) -> MapGames:
        assert self.game_map
        return MapGames(self.game_map, self.interface, self.options.backend, self._conditions)

    @property
    def seeds(self) -> list[int]:
        branch = [0] * (self.purpose == Purpose.TRAINING)
        return derive_seeds(self.seed, self.purpose, self.num_envs, *branch)

    def _open(self, seeds: Sequence[int]) -> VecEnv:
        options = self.options
        placement = Placement(options.vec_env == "dummy", bool(options.ray_address))
        if self.team_task:
            playing = options.step_mul, options.backend, bool(options.opponent), self._conditions
            return TeamGames(self.team_task, *playing).open(seeds, placement)
        if not isinstance(self.source, EnvSpec):
            return self.map_games.open(seeds, placement, self.demonstrator, self.demonstrations)
        view = options.nstack, options.action_repeat, isinstance(self.interface, GymInterface)
        opener = partial(in_turn, partial(learners_view, self.source, *view))
        if placement == Placement(in_process=True):
            return opener(seeds)
        rows = placement.batch_size(len(seeds)) if placement.on_ray else 1
        shards = shards_of(opener, seeds, rows)
        return placement._replace(in_process=False).join(shards, options.game_timeout)

    def reset(self) -> Nested:
        self.close()
        self._opened.enter_context(self.connected())
        self.prepare()
        self._games = self._opened.enter_context(self._open(self.seeds))
        observation = self._games.reset()
        self.game = self._games.game
        return observation

    @property
    def games(self) -> VecEnv:
        if self._games is None:
            raise UsageError("Call reset() before the first step.")
        return self._games

    def step_async(self, actions: Any) -> None:
        self.games.step_async(actions)

    def step_wait(self) -> Step:
        return self.games.step_wait()

    def snapshot(self) -> Arrays:
        return self.games.snapshot()

    def resume(self, snapshot: Arrays) -> Nested | None:
        return self.games.resume(snapshot)

    def close(self) -> None:
        self._games = None
        self._opened.close()


def _check_node(source: GameMap | EnvSpec, options: EnvOptions) -> None:
    if isinstance(source, EnvSpec):
        interface_of(source, options.nstack, options.action_repeat)
    else:
        installation.prepare_backend(installation.resolve_backend(options.backend, source))


def backend_for(game_map: GameMap, options: EnvOptions) -> str:
    team_task = as_team_task(game_map)
    if team_task and (options.opponent or not team_task.base):
        return team_backend(options.backend, team_task, bool(options.opponent))
    if options.ray_address and options.backend == "sc2":  # It is the nodes that need the game.
        return "sc2"
    needs_simulator = options.backend == "auto" and (options.stagger or options.vary_rules)
    return installation.resolve_backend("sim" if needs_simulator else options.backend, game_map)


def task_env(
    source: GameMap | EnvSpec,
    options: EnvOptions,
    num_envs: int = 1,
    seed: int = 0,
    interface: AnyInterface | None = None,
    as_arrays: bool = False,
) -> TaskEnv:
    """A checkpoint's `interface` wins over today's defaults for the map."""
    if isinstance(source, EnvSpec):
        as_arrays |= isinstance(interface, GymInterface)
        found = interface_of(source, options.nstack, options.action_repeat, as_arrays)
        if interface not in (None, found):
            raise UsageError(f"The checkpoint was made for {interface}; {source.id} has {found}.")
        interface, in_processes = found, options.vec_env == "subproc"
    elif team_task := as_team_task(source):
        options = replace(options, backend=backend_for(source, options))
        interface = checked_team_interface(team_task, options, interface)
        in_processes = options.backend == "sc2"
    else:
        options = replace(options, backend=backend_for(source, options))
        view = options.resolution, options.step_mul, options.functions, options.layers
        acting: dict[str, Any] = {"actions": options.actions, "order_steps": options.order_steps}
        interface = interface or interfaces.make_interface(source, *view, **acting)
        if (in_processes := options.backend == "sc2") and (options.stagger or options.vary_rules):
            raise UsageError("stagger and vary_rules are for the batched simulator: --backend sim.")
    most = MAX_PROCESSES if in_processes and not options.ray_address else MAX_GAMES
    env = TaskEnv(source, options, interface, check_range("The games", num_envs, 1, most), seed)
    if env.num_envs % env.rows_per_game:
        raise UsageError("In self-play a game has two agents. Make num_agents a multiple of 2.")
    return env


def checked_team_interface(
    scenario: Scenario, options: EnvOptions, trained: AnyInterface | None
) -> TeamInterface:
    for name in NOT_FOR_TEAMS:
        if getattr(options, name) != getattr(EnvOptions, name):
            raise UsageError(f"{name} has no effect on a team task. Leave it out.")
    if options.opponent:
        check_equal_sides(scenario)
    found = team_interface(scenario, options.step_mul)
    if trained not in (None, found):
        raise UsageError(f"The checkpoint was trained with other units than {scenario.name} has.")
    return found


def make_env(name: str | Path, num_envs: int = 32, seed: int = 0, **options: Any) -> TaskEnv:
    """Games to hand to an algorithm. `name` is a map, a scenario file or a Gymnasium id.

    `options` are the command line's flags for games, such as `backend`, `resolution`, `functions`
    and `layers`. A Gymnasium env's games stay in this process unless `vec_env="subproc"`.
    """
    options = {choose("option", key, options_of(EnvOptions)): options[key] for key in options}
    source: GameMap | EnvSpec
    if re.search(r"-v\d+$", str(name).strip(), re.IGNORECASE):
        source, options = find_env(str(name)), {"vec_env": "dummy"} | options
    else:
        source = load_map(name, **{key: options[key] for key in PLAYER_CHOICES if key in options})
    foreign: tuple[str, ...] = FOR_MAPS if isinstance(source, EnvSpec) else FOR_GYMNASIUM
    foreign += NOT_FOR_TEAMS if as_team_task(source) else ()
    if ignored := [key for key in options if key in foreign]:
        raise UsageError(f"{ignored[0]} has no effect on {name}. Leave it out.")
    checked = EnvOptions(**options)
    for_processes = "game_timeout" in options or (
        "vec_env" in options and checked.vec_env != "dummy"
    )
    if for_processes and checked.backend == "sim" and not checked.ray_address:
        raise UsageError(
            "The batched simulator plays in this process, so game_timeout and "
            'vec_env="subproc" have no effect on it. Leave them out.'
        )
    return task_env(source, checked, num_envs, check_range("seed", seed, 0, MAX_SEED))
