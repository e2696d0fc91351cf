"""From typed options to a `Config`: defaults, then the presets that apply, then what was typed."""

import secrets
from dataclasses import replace
from typing import Any

import numpy as np

from sc2agents.algorithms import ALGORITHMS, ALIASES
from sc2agents.envs.installation import resolve_backend
from sc2agents.envs.outside_envs import find_env, interface_of, is_atari
from sc2agents.errors import UsageError, choose
from sc2agents.options import checked, options_of
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.coordinates import parse_resolution
from sc2agents.training import combinations, presets
from sc2agents.training.config import ALL_OPTIONS, ENV_OPTIONS, MAP_OPTIONS, Config
from sc2agents.training.presets import Options

OPTION_ALIASES = {"num_cpu": "num_agents"}
_MAY_CHANGE_ON_RESUME = (
    "timesteps", "minutes", "stop_score", "eval_every", "episodes", "log", "device", "vec_env",
)  # fmt: skip


def _checked_options(typed: dict[str, Any]) -> Options:
    given: Options = {}
    for typed_name, value in typed.items():
        spelled = choose("option", typed_name, [*ALL_OPTIONS, *OPTION_ALIASES])
        name = OPTION_ALIASES.get(spelled, spelled)
        if name in given:
            raise UsageError(f"{name} is given twice, once as {typed_name}. Leave one out.")
        if name == "algorithm":
            value = ALIASES.get(str(value).strip().lower(), value)
        given[name] = checked(ALL_OPTIONS[name], value)
    if "resolution" in given:
        given["resolution"] = str(parse_resolution(given["resolution"]))
    if "env" in given:
        module, colon, _ = str(given["env"]).strip().rpartition(":")
        given["env"] = module + colon + find_env(given["env"]).id
    if "timesteps" in given or "minutes" in given:  # One limit replaces both of the defaults.
        given = {"timesteps": 0, "minutes": 0.0} | given
    return given


def _drawn_rate(seed: int) -> float:
    return float(f"{10 ** np.random.default_rng(seed).uniform(-5, -3):.3g}")


def new_config(typed: dict[str, Any]) -> Config:
    given: Options = {"algorithm": Config.algorithm, "seed": secrets.randbelow(10**6)}
    given |= _checked_options(typed)
    known = options_of(Config, ALGORITHMS[given["algorithm"]].settings)
    for name in given.keys() - known.keys():
        raise UsageError(f"{name} has no effect on {given['algorithm']}. Leave it out.")
    if given.get("lr") == 0:
        given["lr"] = _drawn_rate(given["seed"])
    return _for_env(given) if "env" in given else _for_map(given)


def _for_map(given: Options) -> Config:
    for name in given.keys() & set(ENV_OPTIONS):
        raise UsageError(f"{name} is for Gymnasium envs (--env), not for maps. Leave it out.")
    scenario = load_scenario(given.get("map", Config.map))
    backend = resolve_backend(given.get("backend", "auto"), scenario)
    given |= {"map": scenario.name, "backend": backend}
    four_way = given["algorithm"] == "deepq-4way"
    imitates = _settle_scripts(given, "deepq-4way cannot imitate a script" if four_way else None)
    network = given.get("network", Config.network)
    preset = presets.for_map(scenario.base, backend, given["algorithm"], network, imitates)
    config = Config.from_options(_fitted(preset, given), scenario)
    combinations.check_on_map(config, scenario, given.keys())
    return config


def _for_env(given: Options) -> Config:
    spec = find_env(given["env"])
    if spec.namespace == "sc2agents":
        raise UsageError(f"Use --map {spec.name} in place of --env {spec.id}.")
    for name in given.keys() & set(MAP_OPTIONS):
        raise UsageError(f"{name} is for maps, and has no effect with --env. Leave it out.")
    _settle_scripts(given, f"{spec.id} has no script")
    interface = interface_of(spec, 1, 1)
    preset = presets.for_env(
        given["algorithm"], interface.is_image, interface.controls > 0, is_atari(spec)
    )
    config = Config.from_options(_fitted(preset, given), None)
    combinations.check_on_env(config, interface, given.keys())
    return config


def _fitted(preset: Options, given: Options) -> Options:
    """A preset's counts give way where the user's own would otherwise clash with them."""
    values = preset | given
    if "num_workers" not in given:
        values["num_workers"] = min(values["num_workers"], values["num_agents"])
    elif "num_agents" not in given:
        values["num_agents"] = max(values["num_workers"], values["num_agents"])
    if "minibatches" in preset and "minibatches" not in given:
        values["minibatches"] = min(values["minibatches"], combinations.most_minibatches(values))
    return values


def _settle_scripts(given: Options, no_script: str | None) -> bool:
    """Fills in what follows from `num_scripts` and `imitation_weight`. True if the run imitates."""
    scripts, weight = given.get("num_scripts"), given.get("imitation_weight")
    if no_script and (scripts or weight):
        raise UsageError(f"{no_script}, so leave out num_scripts and imitation_weight.")
    if scripts and weight == 0:
        raise UsageError(
            "With imitation_weight 0 the scripts' games teach nothing. Use --num_scripts 0."
        )
    imitates = bool(weight) or (not no_script and scripts != 0 and weight != 0)
    if not imitates:
        if "imitation_fraction" in given:
            raise UsageError(
                "imitation_fraction has no effect in a run without imitation. Leave it out."
            )
        given.update(num_scripts=0, imitation_weight=0.0)
    return imitates


def resumed_config(stored: Config, typed: dict[str, Any]) -> Config:
    """A resumed run keeps its options, but for its length and how it is watched."""
    given, kept = _checked_options(typed), stored.to_json()["options"]
    if "map" in given:
        given["map"] = load_scenario(given["map"]).name
    if given.get("backend") == "auto":
        del given["backend"]
    if given.get("lr") == 0:
        given["lr"] = _drawn_rate(stored.seed)
    for name, value in given.items():
        if name not in _MAY_CHANGE_ON_RESUME and value != kept.get(name):
            raise UsageError(
                f"This run has {name} {kept.get(name)}, and cannot resume with {value}. "
                f"Only these can change: {', '.join(_MAY_CHANGE_ON_RESUME)}."
            )
    if stored.scenario:
        resolve_backend(stored.backend, stored.scenario)
    config = replace(stored, **{name: given[name] for name in given.keys() & _MAY_CHANGE_ON_RESUME})
    combinations.check_pool(config, given.keys())
    return config
