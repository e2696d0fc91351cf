"""A run's options. Every field with help is a flag of the same name."""

from dataclasses import asdict, dataclass
from typing import Any

from sc2agents.algorithms import ALGORITHMS
from sc2agents.algorithms.settings import Settings
from sc2agents.envs.factory import FUNCTION_SETS, LAYER_SETS, MAX_GAMES, STEP_MULS, VEC_ENVS
from sc2agents.envs.installation import BACKENDS
from sc2agents.envs.outside_envs import NSTACKS
from sc2agents.networks import NETWORKS
from sc2agents.options import option, options_of
from sc2agents.sim.scenarios import Scenario, parse_scenario
from sc2agents.spec.seeds import MAX_SEED

MAX_EPISODES = 100_000
MAP_OPTIONS = (
    "map", "backend", "resolution", "step_mul", "functions", "layers", "ar", "imitation_fraction",
    "stagger", "vary_rules", "rl_weight",
)  # fmt: skip
ENV_OPTIONS = ("env", "nstack", "action_repeat", "normalize_obs")


@dataclass(frozen=True)
class Config:
    settings: Settings
    scenario: Scenario | None  # None for a Gymnasium env.
    map: str = option("CollectMineralShards", "A mini-game, or the path of a scenario file.")
    env: str = option("", "In place of --map: a Gymnasium id, or module:id.")
    algorithm: str = option("a2c", "The learning algorithm.", choices=ALGORITHMS)
    network: str = option("fullyconv-fast", "The network.", choices=NETWORKS)
    backend: str = option(
        "auto", "sc2 plays through PySC2; auto does if a game is installed.", choices=BACKENDS
    )
    num_agents: int = option(28, "Games that the learner plays.", limits=(1, MAX_GAMES))
    num_scripts: int = option(
        4, "Games that the map's script plays; 0 alone turns imitation off.", limits=(0, MAX_GAMES)
    )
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
    episodes: int = option(100, "Episodes of the closing evaluation.", limits=(1, MAX_EPISODES))
    log: str = option(
        "tensorboard",
        "A live bar and TensorBoard, or plain lines.",
        choices=("tensorboard", "stdout"),
    )
    device: str = option("auto", "Where the network runs.", choices=("auto", "cpu", "gpu"))
    vec_env: str = option(
        "subproc", "A process per game, or all in this one, for debugging.", choices=VEC_ENVS
    )

    @property
    def name(self) -> str:
        return self.env or self.map

    @property
    def games(self) -> int:
        return self.num_agents + self.num_scripts

    @property
    def imitates(self) -> bool:
        return self.settings.imitation_weight > 0

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 to 1, by whichever limit is nearer. A limit of 0 is none."""
        by_steps = steps / self.timesteps if self.timesteps else 0.0
        return min(max(by_steps, seconds / (60 * self.minutes) if self.minutes else 0.0), 1.0)

    def to_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in options_of(Config)} | asdict(self.settings)
        idle = MAP_OPTIONS if self.env else ENV_OPTIONS
        return {
            "options": {name: value for name, value in values.items() if name not in idle},
            "scenario": self.scenario and {"name": self.scenario.name, "text": self.scenario.text},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Config":
        scenario = stored["scenario"]
        parsed = scenario and parse_scenario(scenario["text"].encode(), scenario["name"])
        return cls.from_options(stored["options"], parsed)

    @classmethod
    def from_options(cls, values: dict[str, Any], scenario: Scenario | None) -> "Config":
        def picked(each: type) -> dict[str, Any]:
            return {name: values[name] for name in options_of(each) if name in values}

        settings = ALGORITHMS[values["algorithm"]].settings
        return cls(settings(**picked(settings)), scenario, **picked(cls))


ALL_OPTIONS = options_of(Config, *(algorithm.settings for algorithm in ALGORITHMS.values()))
