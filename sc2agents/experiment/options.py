"""An experiment's options, in three parts: the run's, the env's and the algorithm's."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gymnasium.envs.registration import EnvSpec

from sc2agents.algorithms import ALGORITHMS
from sc2agents.algorithms.configs import CONFIGS, Config, Setup
from sc2agents.envs.factory import MAX_GAMES
from sc2agents.envs.gym.outside_envs import find_env
from sc2agents.envs.sc2.real_maps import PLAYER_CHOICES, GameMap, RealMap, as_team_task
from sc2agents.envs.tasks import (
    FOR_GYMNASIUM,
    FOR_MAPS,
    NOT_FOR_TEAMS,
    EnvOptions,
    TaskEnv,
    task_env,
)
from sc2agents.envs.vec_env import AnyInterface
from sc2agents.networks import NETWORKS, prepare_tensorflow
from sc2agents.options import Options, find_class, name_or_path, option, options_of
from sc2agents.sim.scenarios import parse_scenario
from sc2agents.spec.smac_maps import SMAC_MAPS

if TYPE_CHECKING:
    from sc2agents.algorithms.base import Algorithm

Values = dict[str, Any]
MAX_EPISODES = 100_000
FOR_IMITATION = ("imitation_fraction", "lr_after_imitation", "rl_weight", "label_noise")
MAP_OPTIONS = (
    "map", *FOR_MAPS, *FOR_IMITATION, "ar", "script", "render", "save_replay", "replay_every",
    "replay_dir", "wound_reward", "worth_reward",
)  # fmt: skip
ENV_OPTIONS = ("env", *FOR_GYMNASIUM, "normalize_obs")


def _algorithm(typed: Any) -> str:
    is_dqn = str(typed).strip().lower() == "dqn"
    return "deepq" if is_dqn else name_or_path("algorithm", typed, ALGORITHMS)


@dataclass(frozen=True)
class RunOptions(Options):
    map: str = option(
        "CollectMineralShards",
        "A mini-game, one of SMAC's maps or a scenario file; on the real game, any map or .SC2Map.",
    )
    env: str = option("", "In place of --map: a Gymnasium id, or module:id.")
    algorithm: str = option(
        "a2c",
        f"By default the map's best. [{'|'.join(ALGORITHMS)}|module.Class]",
        parse=_algorithm,
    )
    network: str = option(
        "fullyconv-fast",
        f"By default the map's best. [{'|'.join(NETWORKS)}|module.Class]",
        parse=partial(name_or_path, "network", names=NETWORKS),
    )
    teacher: str = option(
        "none",
        "Whom to imitate; by default the map's script, if it has one. [none|script|module.Class]",
        parse=partial(name_or_path, "teacher", names=("none", "script")),
    )
    init_from: str = option("", "Start with the weights of a run's folder, or of `pretrained`.")
    num_agents: int = option(28, "Games that the learner plays.", limits=(1, MAX_GAMES))
    timesteps: int = option(
        1_000_000, "Stops after this many steps of all games together.", limits=(0, 10**12)
    )
    minutes: float = option(0.0, "Stops after this much training time.", limits=(0.001, 1e6))
    stop_score: float | None = option(
        None,
        "Stops early once an evaluation reaches this score, or a team this win rate.",
        limits=(-1e12, 1e12),
    )
    eval_every: int = option(
        0, "Steps between the evaluations that choose the best checkpoint.", limits=(1, 10**12)
    )
    eval_episodes: int = option(0, "Episodes in each of those.", limits=(1, MAX_EPISODES))
    episodes: int = option(100, "Episodes of the closing evaluation.", limits=(1, MAX_EPISODES))
    save_every: float = option(30.0, "Seconds between checkpoints.", limits=(0.0, 1e6))
    save_replay: bool = option(True, "Record one episode after the closing evaluation.")
    replay_every: int = option(0, "Also record one every so many steps.", limits=(1, 10**12))
    replay_dir: str = option("replays", "Where recordings and replays go.")
    render: bool = option(False, "Show one game live, in a window.")
    log: str = option(
        "tensorboard",
        "A live bar and TensorBoard, or plain lines.",
        choices=("tensorboard", "stdout"),
    )
    device: str = option("auto", "Where the network runs.", choices=("auto", "cpu", "gpu"))


def algorithm_class(name: str) -> "type[Algorithm]":
    from sc2agents.algorithms.base import Algorithm  # Loads TensorFlow, which takes seconds.

    found: type[Algorithm] = find_class("algorithm", name, ALGORITHMS, Algorithm)
    return found


def config_class(algorithm: str) -> type[Config]:
    return CONFIGS.get(algorithm) or algorithm_class(algorithm).config_class


def family_of(algorithm: str) -> str:
    """The one of our algorithms that it is, or extends. Empty if there is none."""
    if algorithm in ALGORITHMS:
        return algorithm
    names = {path: name for name, path in ALGORITHMS.items()}
    paths = (f"{each.__module__}.{each.__name__}" for each in algorithm_class(algorithm).__mro__)
    return next((names[path] for path in paths if path in names), "")


@dataclass(frozen=True)
class Experiment:
    run: RunOptions
    env: EnvOptions
    config: Config
    game_map: GameMap | None  # None for a Gymnasium env.
    inherited_a_teacher: bool = False  # From the checkpoint that it started with.

    @classmethod
    def of(cls, values: Values, game_map: GameMap | None, inherited: bool = False) -> "Experiment":
        config = config_class(values["algorithm"]).picked(values)
        return cls(
            RunOptions.picked(values), EnvOptions.picked(values), config, game_map, inherited
        )

    @property
    def name(self) -> str:
        return self.game_map.name if self.game_map else self.run.env

    @property
    def games(self) -> int:
        return self.run.num_agents + self.config.num_scripts

    @property
    def had_a_teacher(self) -> bool:
        return self.run.teacher != "none" or self.inherited_a_teacher

    @property
    def options(self) -> Values:
        """The keywords with which `train` repeats the run."""
        values = asdict(self.run) | asdict(self.env) | asdict(self.config)
        values["script"] = "" if self.run.teacher in ("none", "script") else self.run.teacher
        left_out: tuple[str, ...] = ENV_OPTIONS if self.game_map else MAP_OPTIONS
        if as_team_task(self.game_map):
            left_out += (*NOT_FOR_TEAMS, "race", "difficulty")
        elif not getattr(self.game_map, "opponent", ""):
            left_out += ("opponent", "difficulty") if self.is_real_map else tuple(PLAYER_CHOICES)
        return {name: value for name, value in values.items() if name not in left_out}

    @property
    def is_real_map(self) -> bool:
        return isinstance(self.game_map, RealMap)

    def make_env(self, interface: AnyInterface | None = None) -> TaskEnv:
        source = self.game_map or find_env(self.run.env)
        arrays = self.config.normalize_obs
        return task_env(source, self.env, self.games, self.config.seed, interface, arrays)

    def make_algorithm(self, env: TaskEnv) -> "Algorithm":
        prepare_tensorflow(self.run.network)
        from sc2agents.networks.graphs import use_device

        use_device(self.run.device)
        kind = algorithm_class(self.run.algorithm)
        setup = Setup(
            env.interface, env.num_envs, self.run.teacher != "none", bool(env.options.opponent)
        )
        return kind(env, self.run.network, self.config.without_unused(setup), self.run.teacher)

    def make_player(self, interface: AnyInterface, device: str) -> "Algorithm":
        """Without a teacher or a game, which another machine may lack."""
        run, config = replace(self.run, teacher="none", device=device), self.config
        alone = replace(self.env, opponent="")
        env = TaskEnv(self.game_map or EnvSpec("unopened"), alone, interface, self.games, 0)
        return replace(self, run=run, config=replace(config, num_scripts=0)).make_algorithm(env)

    def to_json(self) -> dict[str, Any]:
        played: dict[str, Any] | None = None
        if isinstance(self.game_map, RealMap):
            played = {"real_map": asdict(self.game_map)}
        elif self.game_map:
            played = {"name": self.game_map.name, "text": self.game_map.text}
        inherited = self.inherited_a_teacher
        return {"options": self.options, "scenario": played, "inherited_a_script": inherited}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Experiment":
        """An option that is missing came later, and its default is how things were before."""
        played, values = stored["scenario"], stored["options"]
        if played and "real_map" in played:
            played = RealMap(**played["real_map"])
        elif played:
            played = parse_scenario(played["text"].encode(), played["name"])
            played = replace(played, base=played.name) if played.name in SMAC_MAPS else played
        teacher = values.get("script") or ("script" if values["imitation_weight"] else "none")
        return cls.of(
            {"teacher": teacher} | values, played, stored.get("inherited_a_script", False)
        )


ALL_OPTIONS = options_of(RunOptions, EnvOptions, *CONFIGS.values())
