"""A run's settings, in three parts: the run's own, the envs' and the algorithm's."""

from dataclasses import Field, asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sc2agents.algorithms import ALGORITHMS
from sc2agents.algorithms.configs import CONFIGS, Config, Setup
from sc2agents.envs.interfaces import EnvOptions
from sc2agents.envs.loading import canonical_env_id, task_from_json
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.task import Task
from sc2agents.envs.vector import MAX_ENVS
from sc2agents.errors import UsageError, choose, naming_missing_libraries
from sc2agents.networks import NETWORKS, prepare_tensorflow
from sc2agents.options import (
    Options,
    Values,
    checked,
    find_class,
    name_or_path,
    option,
    options_of,
)
from sc2agents.spec.interface import AnyInterface

if TYPE_CHECKING:
    from sc2agents.algorithms.base import Algorithm

MAX_EPISODES = 100_000
ALIASES = {"num_agents": "num_envs", "num_cpu": "num_envs", "script": "teacher"}
_ONLY_FOR_MAPS = (
    "map", "render", "save_replay", "replay_every", "replay_dir", "ar", "wound_reward",
    "worth_reward", "imitation_fraction", "lr_after_imitation", "rl_weight", "label_noise",
)  # fmt: skip


def _parse_algorithm(typed: str | type) -> str:
    is_dqn = str(typed).strip().lower() == "dqn"
    return "deepq" if is_dqn else name_or_path("algorithm", typed, ALGORITHMS)


@dataclass(frozen=True)
class RunOptions(Options):
    """What is trained, for how long, and how that is evaluated and kept. Each is a flag."""

    map: str = option(
        "CollectMineralShards",
        "A mini-game, one of SMAC's maps or a scenario file; on the real game, any map or .SC2Map.",
    )
    env: str = option("", "In place of --map: a Gymnasium id, or module:id.")
    algorithm: str = option(
        "a2c",
        f"By default the task's best. [{'|'.join(ALGORITHMS)}|module.Class]",
        parse=_parse_algorithm,
    )
    network: str = option(
        "fullyconv-fast",
        f"By default the task's best. [{'|'.join(NETWORKS)}|module.Class]",
        parse=partial(name_or_path, "network", names=NETWORKS),
    )
    teacher: str = option(
        "none",
        "Whom to imitate; by default the map's script, if it has one. [none|script|module.Class]",
        parse=partial(name_or_path, "teacher", names=("none", "script")),
    )
    init_from: str = option("", "Start with the weights of a run's folder, or of `pretrained`.")
    num_envs: int = option(28, "Envs that the learner plays.", limits=(1, MAX_ENVS))
    timesteps: int = option(
        1_000_000, "Stops after this many steps of all envs together.", limits=(0, 10**12)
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
    render: bool = option(False, "Show one env live, in a window.")
    log: str = option(
        "tensorboard",
        "A live bar and TensorBoard, or plain lines.",
        choices=("tensorboard", "stdout"),
    )
    device: str = option("auto", "Where the network runs.", choices=("auto", "cpu", "gpu"))


ALL_OPTIONS = options_of(RunOptions, EnvOptions, *CONFIGS.values())


def algorithm_class(name: str) -> "type[Algorithm]":
    """Returns the class of one of our algorithms, or of `module.Class`. This loads TensorFlow."""
    from sc2agents.algorithms.base import Algorithm

    found: type[Algorithm] = find_class("algorithm", name, ALGORITHMS, Algorithm)
    return found


def config_class(algorithm: str) -> type[Config]:
    """Returns the class of an algorithm's hyperparameters."""
    return CONFIGS.get(algorithm) or algorithm_class(algorithm).config_class


def family_of(algorithm: str) -> str:
    """Returns the name of our algorithm that this one is or extends, or "" if there is none."""
    if algorithm in ALGORITHMS:
        return algorithm
    names = {path: name for name, path in ALGORITHMS.items()}
    paths = (f"{each.__module__}.{each.__name__}" for each in algorithm_class(algorithm).__mro__)
    return next((names[path] for path in paths if path in names), "")


def known_options(algorithm: str | type | None = None) -> dict[str, Field[Any]]:
    """Returns all of our options, and those that a user's own `algorithm` adds."""
    if algorithm is None:
        return ALL_OPTIONS
    return options_of(config_class(_parse_algorithm(algorithm))) | ALL_OPTIONS


def checked_options(typed: Values, algorithm: str | type | None = None) -> Values:
    """Returns flags, keywords or a preset's keys under their own names, with checked values."""
    known, given = known_options(typed.get("algorithm", algorithm)), Values()
    for typed_name, value in typed.items():
        name = choose("option", typed_name, [*known, *ALIASES])
        if name == "script" and value == "":
            continue
        name = ALIASES.get(name, name)
        value = checked(known[name], value)
        if given.setdefault(name, value) != value:
            raise UsageError(f"{name} is given twice, once as {typed_name}. Leave one out.")
    if "env" in given:
        given["env"] = canonical_env_id(given["env"])
    if "timesteps" in given or "minutes" in given:  # One limit replaces both of the defaults.
        given = {"timesteps": 0, "minutes": 0.0} | given
        if not (given["timesteps"] or given["minutes"]):
            raise UsageError("A run needs a length. Give timesteps or minutes above 0.")
    return given


def foreign_options(task: Task) -> dict[str, str]:
    """Returns the options that a run on `task` does not have, each with the reason."""
    if task.game_map:
        names, reason = ["env", "normalize_obs"], "is for Gymnasium envs (--env), not for maps"
    else:
        names, reason = list(_ONLY_FOR_MAPS), "is for maps, and has no effect with --env"
    return task.foreign_options | dict.fromkeys(names, reason)


@dataclass(frozen=True)
class Experiment:
    """A task and every setting of a run on it. It builds the run's envs and its algorithm."""

    task: Task
    run: RunOptions
    env: EnvOptions
    config: Config
    inherited_a_teacher: bool = False  # From the checkpoint that it started with.

    @classmethod
    def of(cls, task: Task, values: Values, inherited_a_teacher: bool = False) -> Self:
        """Sorts `values` into the three parts. What is missing has its class's default."""
        run, env = RunOptions.picked(values), EnvOptions.picked(values)
        return cls(task, run, env, config_class(run.algorithm).picked(values), inherited_a_teacher)

    @property
    def total_envs(self) -> int:
        """The learner's envs and the teacher's."""
        return self.run.num_envs + self.config.num_scripts

    @property
    def had_a_teacher(self) -> bool:
        """Whether these weights have ever imitated anyone."""
        return self.run.teacher != "none" or self.inherited_a_teacher

    @property
    def options(self) -> Values:
        """The keywords with which `train` repeats the run."""
        values = asdict(self.run) | asdict(self.env) | asdict(self.config)
        foreign = foreign_options(self.task)
        return {name: value for name, value in values.items() if name not in foreign}

    def setup(self, interface: AnyInterface) -> Setup:
        """Returns what decides which hyperparameters have an effect."""
        has_teacher, self_play = self.run.teacher != "none", bool(self.env.opponent)
        return Setup(interface, self.total_envs, has_teacher, self_play)

    def make_env(self, interface: AnyInterface | None = None) -> TaskEnv:
        """Returns the envs for training, unopened. `interface` is a checkpoint's."""
        return TaskEnv.of(self.task, self.env, self.total_envs, self.config.seed, interface)

    def make_algorithm(self, env: TaskEnv) -> "Algorithm":
        """Returns the algorithm with a fresh network. This loads TensorFlow."""
        prepare_tensorflow(self.run.network)
        with naming_missing_libraries():
            from sc2agents.networks.graphs import use_device

        use_device(self.run.device)
        config = self.config.without_unused(self.setup(env.interface))
        return algorithm_class(self.run.algorithm)(env, self.run.network, config, self.run.teacher)

    def make_player(self, interface: AnyInterface, device: str) -> "Algorithm":
        """Returns the algorithm for acting only. It needs neither the teacher nor the game."""
        alone = replace(
            self,
            run=replace(self.run, teacher="none", device=device),
            env=replace(self.env, opponent=""),
            config=replace(self.config, num_scripts=0),
        )
        return alone.make_algorithm(TaskEnv(self.task, alone.env, interface, self.total_envs, 0))

    def to_json(self) -> Values:
        """Returns what `config.json` and each checkpoint hold of it."""
        return {
            "options": self.options,
            "scenario": self.task.to_json(),
            "inherited_a_script": self.inherited_a_teacher,
        }

    @classmethod
    def from_json(cls, stored: Values) -> Self:
        """Undoes `to_json`. An earlier release's has to go through `migrations` first."""
        task = task_from_json(stored["scenario"], stored["options"])
        return cls.of(task, stored["options"], stored["inherited_a_script"])
