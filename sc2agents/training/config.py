"""A run's options. Every field with help is a flag of the same name."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sc2agents.algorithms import ALGORITHMS
from sc2agents.algorithms.settings import Settings
from sc2agents.envs.conditions import GAME_TIMEOUT
from sc2agents.envs.factory import FUNCTION_SETS, LAYER_SETS, MAX_GAMES, STEP_MULS, VEC_ENVS
from sc2agents.envs.gym.outside_envs import NSTACKS
from sc2agents.envs.sc2.installation import BACKENDS
from sc2agents.envs.sc2.real_maps import (
    DIFFICULTIES,
    OPPONENTS,
    PLAYER_CHOICES,
    RACES,
    GameMap,
    RealMap,
)
from sc2agents.networks import NETWORKS
from sc2agents.options import option, options_of
from sc2agents.sim.scenarios import parse_scenario
from sc2agents.spec.seeds import MAX_SEED

MAX_EPISODES = 100_000
MAP_OPTIONS = (
    "map", "backend", "resolution", "step_mul", "functions", "layers", "ar", "imitation_fraction",
    "lr_after_imitation", "rl_weight", "label_noise", "script", "stagger", "vary_rules", "render",
    "save_replay", "replay_every", "replay_dir", *PLAYER_CHOICES,
)  # fmt: skip
ENV_OPTIONS = ("env", "nstack", "action_repeat", "normalize_obs")


@dataclass(frozen=True)
class Config:
    settings: Settings
    scenario: GameMap | None  # None for a Gymnasium env.
    inherited_a_script: bool = False  # From the checkpoint that it started with.
    map: str = option(
        "CollectMineralShards",
        "A mini-game or scenario file; on the real game, any map or .SC2Map.",
    )
    env: str = option("", "In place of --map: a Gymnasium id, or module:id.")
    algorithm: str = option(
        "a2c", "The learning algorithm; by default the map's best.", choices=ALGORITHMS
    )
    network: str = option(
        "fullyconv-fast", "The network; by default the map's best.", choices=NETWORKS
    )
    backend: str = option(
        "auto", "sc2 plays through PySC2; auto does if a game is installed.", choices=BACKENDS
    )
    num_agents: int = option(28, "Games that the learner plays.", limits=(1, MAX_GAMES))
    num_scripts: int = option(
        4, "Games that the map's script plays; 0 alone turns imitation off.", limits=(0, MAX_GAMES)
    )
    script: str = option("", "A PySC2 agent to learn from in its place, as package.module.Class.")
    init_from: str = option("", "Start with the weights of a run's folder, or of `pretrained`.")
    timesteps: int = option(
        1_000_000, "Stops after this many steps of all games together.", limits=(1, 10**12)
    )
    minutes: float = option(0.0, "Stops after this much training time.", limits=(0.001, 1e6))
    stop_score: float | None = option(
        None, "Stops early once an evaluation reaches this score.", limits=(-1e12, 1e12)
    )
    resolution: str = option(
        "32", "Pixels per side of the screen and the minimap, or WIDTHxHEIGHT."
    )
    step_mul: int = option(8, "Game loops per step.", limits=STEP_MULS)
    functions: str = option(
        "map", "The map's own set of PySC2 functions, all, or its script's.", choices=FUNCTION_SETS
    )
    layers: str = option(
        "map", "The feature layers that vary on the map, or all of them.", choices=LAYER_SETS
    )
    stagger: bool = option(
        False, "Cut first episodes short, so that games are at different stages."
    )
    vary_rules: bool = option(False, "Vary the simulator's uncertain constants in each episode.")
    nstack: int = option(1, "How many of an env's latest frames the network sees.", limits=NSTACKS)
    action_repeat: int = option(1, "An env's steps per action.", limits=(1, 1024))
    normalize_obs: bool = option(False, "Standardise an env's observations by running statistics.")
    normalize_reward: bool = option(False, "Divide rewards by the running deviation of returns.")
    clip_reward: bool = option(False, "Clip rewards to -1..1 for learning.")
    reward_scale: float = option(
        1.0, "Multiplies rewards for learning; scores stay as they are.", limits=(1e-6, 1e6)
    )
    seed: int = option(
        0, "Makes a run repeatable. Drawn at random if not given.", limits=(0, MAX_SEED)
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
    vec_env: str = option(
        "subproc", "A process per game, or all in this one, for debugging.", choices=VEC_ENVS
    )
    game_timeout: float = option(
        GAME_TIMEOUT,
        "Seconds after which a game that does not answer is replaced.",
        limits=(1.0, 1e5),
    )
    ray_address: str = option("", "Run the games on Ray: local, auto or HOST:PORT.")
    race: str = option(RealMap.race, "The learner's, on a melee map.", choices=RACES)
    opponent: str = option(
        "random", "The computer's race there, or self to play both sides.", choices=OPPONENTS
    )
    difficulty: str = option(RealMap.difficulty, "The computer's.", choices=DIFFICULTIES)

    @property
    def name(self) -> str:
        return self.env or self.map

    @property
    def games(self) -> int:
        return self.num_agents + self.num_scripts

    @property
    def imitates(self) -> bool:
        return self.settings.imitation_weight > 0

    @property
    def learned_from_script(self) -> bool:
        return self.imitates or self.inherited_a_script

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 to 1, by whichever limit is nearer. A limit of 0 is none."""
        by_steps = steps / self.timesteps if self.timesteps else 0.0
        return min(max(by_steps, seconds / (60 * self.minutes) if self.minutes else 0.0), 1.0)

    def suffices(self, score: float | None) -> bool:
        return score is not None and self.stop_score is not None and score >= self.stop_score

    def to_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in options_of(Config)} | asdict(self.settings)
        played: dict[str, Any] | None = None
        idle: tuple[str, ...] = MAP_OPTIONS
        if isinstance(self.scenario, RealMap):
            played, idle = {"real_map": asdict(self.scenario)}, ENV_OPTIONS
        elif self.scenario:
            played = {"name": self.scenario.name, "text": self.scenario.text}
            idle = (*ENV_OPTIONS, *PLAYER_CHOICES)
        return {
            "options": {name: value for name, value in values.items() if name not in idle},
            "scenario": played,
            "inherited_a_script": self.inherited_a_script,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Config":
        """An option that is missing came later, and its default is how things were before."""
        played = stored["scenario"]
        if played and "real_map" in played:
            played = RealMap(**played["real_map"])
        elif played:
            played = parse_scenario(played["text"].encode(), played["name"])
        config = cls.from_options(stored["options"], played)
        return replace(config, inherited_a_script=stored.get("inherited_a_script", False))

    @classmethod
    def from_options(cls, values: dict[str, Any], scenario: GameMap | None) -> "Config":
        def picked(each: type) -> dict[str, Any]:
            return {name: values[name] for name in options_of(each) if name in values}

        settings = ALGORITHMS[values["algorithm"]].settings
        return cls(settings(**picked(settings)), scenario, **picked(cls))


ALL_OPTIONS = options_of(Config, *(algorithm.settings for algorithm in ALGORITHMS.values()))
