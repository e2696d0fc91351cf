"""A run's options: defaults, then the presets that apply, then what the user gave."""

import secrets
from dataclasses import asdict, dataclass, replace
from typing import Any

from sc2agents.algorithms import ALGORITHMS
from sc2agents.algorithms.settings import Settings
from sc2agents.envs.factory import MAX_GAMES, SETS, STEP_MULS
from sc2agents.envs.installation import BACKENDS, resolve_backend
from sc2agents.errors import UsageError, choose
from sc2agents.networks import NETWORKS
from sc2agents.options import checked, option, options_of
from sc2agents.scripted import EXPERTS
from sc2agents.sim.scenarios import Scenario, load_scenario, parse_scenario
from sc2agents.spec.coordinates import parse_resolution
from sc2agents.spec.seeds import MAX_SEED
from sc2agents.training.presets import preset

MAX_PROCESSES = 256
MAX_EPISODES = 100_000


@dataclass(frozen=True)
class Config:
    settings: Settings
    scenario: Scenario
    map: str = option("CollectMineralShards", "A mini-game, or the path of a scenario file.")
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
    resolution: str = option(
        "32", "Pixels per side of the screen and the minimap, or WIDTHxHEIGHT."
    )
    step_mul: int = option(8, "Game loops per step.", limits=STEP_MULS)
    functions: str = option(
        "map", "The map's own set of PySC2 functions, or all of them.", choices=SETS
    )
    layers: str = option(
        "map", "The feature layers that vary on the map, or all of them.", choices=SETS
    )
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
        "subproc", "dummy runs PySC2 in this process, for debugging.", choices=("subproc", "dummy")
    )

    @property
    def games(self) -> int:
        return self.num_agents + self.num_scripts

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 to 1, by whichever limit is nearer. A limit of 0 is none."""
        by_steps = steps / self.timesteps if self.timesteps else 0.0
        return min(max(by_steps, seconds / (60 * self.minutes) if self.minutes else 0.0), 1.0)

    def to_json(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in options_of(Config)} | asdict(self.settings)
        return {
            "options": options,
            "scenario": {"name": self.scenario.name, "text": self.scenario.text},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Config":
        scenario = parse_scenario(stored["scenario"]["text"].encode(), stored["scenario"]["name"])
        return _assemble(stored["options"], scenario)


ALL_OPTIONS = options_of(Config, *(algorithm.settings for algorithm in ALGORITHMS.values()))
_MAY_CHANGE_ON_RESUME = (
    "timesteps",
    "minutes",
    "eval_every",
    "episodes",
    "log",
    "device",
    "vec_env",
)


def _assemble(values: dict[str, Any], scenario: Scenario) -> Config:
    def picked(each: type) -> dict[str, Any]:
        return {name: values[name] for name in options_of(each) if name in values}

    settings = ALGORITHMS[values["algorithm"]].settings
    return Config(settings(**picked(settings)), scenario, **picked(Config))


def _checked_options(typed: dict[str, Any]) -> dict[str, Any]:
    given = {}
    for typed_name, value in typed.items():
        name = choose("option", typed_name, ALL_OPTIONS)
        given[name] = checked(ALL_OPTIONS[name], value)
    if "resolution" in given:
        given["resolution"] = str(parse_resolution(given["resolution"]))
    if "timesteps" in given or "minutes" in given:  # One limit replaces both of the defaults.
        given = {"timesteps": 0, "minutes": 0.0} | given
    return given


def new_config(typed: dict[str, Any]) -> Config:
    given = _checked_options(typed)
    algorithm = given.setdefault("algorithm", Config.algorithm)
    known = options_of(Config, ALGORITHMS[algorithm].settings)
    for name in given.keys() - known.keys():
        raise UsageError(f"{name} has no effect on {algorithm}. Leave it out.")
    scenario = load_scenario(given.get("map", Config.map))
    given |= {
        "map": scenario.name,
        "backend": resolve_backend(given.get("backend", "auto"), scenario),
    }
    if given["backend"] == "sim" and "vec_env" in given:
        raise UsageError(
            "vec_env has no effect on the simulator's backend. Add --backend sc2, or leave it out."
        )
    imitates = _settle_scripts(given, scenario)
    defaults = preset(scenario.base, given["backend"], algorithm, given.get("network"), imitates)
    config = _assemble({"seed": secrets.randbelow(10**6)} | defaults | given, scenario)
    _check_pool(config)
    return config


def _settle_scripts(given: dict[str, Any], scenario: Scenario) -> bool:
    """Fills in what follows from `num_scripts` and `imitation_weight`. True if the run imitates."""
    scripts, weight = given.get("num_scripts"), given.get("imitation_weight")
    if scenario.base not in EXPERTS and (scripts or weight):
        raise UsageError(
            f"{scenario.base} has no script, so leave out num_scripts and imitation_weight. "
            f"There are scripts for: {', '.join(EXPERTS)}."
        )
    if scripts and weight == 0:
        raise UsageError(
            "With imitation_weight 0 the scripts' games teach nothing. Use --num_scripts 0."
        )
    imitates = bool(weight) or (scenario.base in EXPERTS and scripts != 0 and weight != 0)
    if not imitates:
        if "imitation_fraction" in given:
            raise UsageError(
                "imitation_fraction has no effect in a run without imitation. Leave it out."
            )
        given.update(num_scripts=0, imitation_weight=0.0)
    return imitates


def _check_pool(config: Config) -> None:
    most = MAX_GAMES if config.backend == "sim" else MAX_PROCESSES
    if config.games > most:
        raise UsageError(
            f"num_agents and num_scripts come to {config.games} games, and the {config.backend} "
            f"backend takes at most {most}."
        )


def resumed_config(stored: Config, typed: dict[str, Any]) -> Config:
    """A resumed run keeps its options, but for its length and how it is watched."""
    given, kept = _checked_options(typed), stored.to_json()["options"]
    if "map" in given:
        given["map"] = load_scenario(given["map"]).name
    if given.get("backend") == "auto":
        del given["backend"]
    for name, value in given.items():
        if name not in _MAY_CHANGE_ON_RESUME and value != kept.get(name):
            raise UsageError(
                f"This run has {name} {kept.get(name)}, and cannot resume with {value}. "
                f"Only these can change: {', '.join(_MAY_CHANGE_ON_RESUME)}."
            )
    resolve_backend(stored.backend, stored.scenario)
    return replace(stored, **{name: given[name] for name in _MAY_CHANGE_ON_RESUME if name in given})
