"""From typed options to a `Config`: defaults, then the presets that apply, then what was typed."""

import secrets
from dataclasses import replace
from typing import Any

import numpy as np

from sc2agents.algorithms import ALGORITHMS, ALIASES
from sc2agents.distributed.ray_cluster import checked_address
from sc2agents.envs.gym.outside_envs import find_env, interface_of, is_atari
from sc2agents.envs.sc2.agent_env import import_agent_class
from sc2agents.envs.sc2.installation import resolve_backend
from sc2agents.envs.sc2.real_maps import PLAYER_CHOICES, GameMap, RealMap, load_map
from sc2agents.errors import UsageError, choose
from sc2agents.options import checked, options_of
from sc2agents.spec.coordinates import parse_resolution
from sc2agents.training import combinations, presets, starting_points
from sc2agents.training.checkpoints import Checkpoint
from sc2agents.training.config import ALL_OPTIONS, ENV_OPTIONS, MAP_OPTIONS, Config
from sc2agents.training.memory import game_processes_that_fit
from sc2agents.training.presets import Options

OPTION_ALIASES = {"num_cpu": "num_agents"}
_MAY_CHANGE_ON_RESUME = (
    "timesteps", "minutes", "stop_score", "eval_every", "eval_episodes", "episodes", "log",
    "device", "vec_env", "game_timeout", "ray_address", "save_every", "save_replay",
    "replay_every", "replay_dir", "render",
)  # fmt: skip
_IMITATION_OPTIONS = ("imitation_fraction", "lr_after_imitation", "rl_weight", "label_noise")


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
    for name in given.keys() & {"script", "init_from", "replay_dir", "ray_address"}:
        given[name] = str(given[name]).strip()
    if given.get("ray_address"):
        given["ray_address"] = checked_address(given["ray_address"])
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
    return new_run(typed)[0]


def new_run(typed: dict[str, Any]) -> tuple[Config, Checkpoint | None]:
    """Also gives the checkpoint that the run starts from, if any."""
    given: Options = {"seed": secrets.randbelow(10**6)} | _checked_options(typed)
    if given.get("lr") == 0:
        given["lr"] = _drawn_rate(given["seed"])
    players = {name: given[name] for name in PLAYER_CHOICES if name in given}
    game_map = load_map(given["map"], **players) if "map" in given and "env" not in given else None
    start, inherited = None, {}
    if given.get("init_from"):
        start = starting_points.load_start(given["init_from"], game_map)
        if not game_map and "env" not in given:
            game_map = start.config.scenario
            given |= {} if game_map else {"env": start.config.env}
        starting_points.check_same_game(start, game_map)
        inherited = starting_points.inherited_options(start, given)
    if "env" in given:
        config = _for_env(given, inherited)
    else:
        config = _for_map(given, inherited, game_map or load_map(Config.map, **players))
    return replace(
        config, inherited_a_script=bool(start and start.config.learned_from_script)
    ), start


def _settle_algorithm(given: Options, default: str) -> None:
    known = options_of(Config, ALGORITHMS[given.setdefault("algorithm", default)].settings)
    for name in given.keys() - known.keys():
        raise UsageError(f"{name} has no effect on {given['algorithm']}. Leave it out.")


def _backend_for(game_map: GameMap, typed: str, ray_address: str) -> str:
    if ray_address and typed == "sc2":  # It is the nodes that need the game.
        return typed
    return resolve_backend(typed, game_map)


def _for_map(given: Options, inherited: Options, game_map: GameMap) -> Config:
    for name in given.keys() & set(ENV_OPTIONS):
        raise UsageError(f"{name} is for Gymnasium envs (--env), not for maps. Leave it out.")
    backend = _backend_for(game_map, given.get("backend", "auto"), given.get("ray_address", ""))
    algorithm, network = presets.learner_for(inherited | given, isinstance(game_map, RealMap))
    _settle_algorithm(given, algorithm)
    given |= {"map": game_map.name, "backend": backend}
    teacher = _settle_teacher(given, game_map, fine_tunes=bool(inherited))
    traits = {game_map.base or "real", backend, algorithm, network, *teacher}
    preset: Options = presets.for_map(traits) | {"network": network} | inherited
    if isinstance(game_map, RealMap):
        preset |= {name: value for name in PLAYER_CHOICES if (value := getattr(game_map, name))}
    if backend == "sc2" and "num_agents" not in given and not given.get("ray_address"):
        room = game_processes_that_fit() - (preset | given)["num_scripts"]
        sides = 2 if preset.get("opponent") == "self" else 1
        preset["num_agents"] = max(min(preset["num_agents"], room) // sides, 1) * sides
    config = Config.from_options(_fitted(preset, given), game_map)
    combinations.check_on_map(config, game_map, given.keys())
    return config


def _settle_teacher(given: Options, game_map: GameMap, fine_tunes: bool) -> set[str]:
    """Returns the traits that presets know it by."""
    lacking = None
    if given["algorithm"] == "deepq-4way":
        lacking = "deepq-4way cannot imitate a script"
    elif given.get("script"):
        import_agent_class(given["script"])
        if 0 in (given.get("num_scripts"), given.get("imitation_weight")):
            raise UsageError(
                "script needs num_scripts and imitation_weight above 0. Leave them out."
            )
    elif not game_map.base:
        lacking = f"{game_map.name} has no script"
    elif fine_tunes and "imitation_weight" not in given:  # The script would undo what it gained.
        given.setdefault("num_scripts", 0)
    traits = {"script" if _settle_scripts(given, lacking) else "no-script"}
    return traits | {
        name
        for name, has in (("own-script", given.get("script")), ("fine-tune", fine_tunes))
        if has
    }


def _refuse_map_options(given: Options) -> None:
    for name in given.keys() & set(MAP_OPTIONS):
        raise UsageError(f"{name} is for maps, and has no effect with --env. Leave it out.")


def _for_env(given: Options, inherited: Options) -> Config:
    spec = find_env(given["env"])
    if spec.namespace == "sc2agents":
        raise UsageError(f"Use --map {spec.name} in place of --env {spec.id}.")
    _settle_algorithm(given, inherited.get("algorithm", Config.algorithm))
    _refuse_map_options(given)
    _settle_scripts(given, f"{spec.id} has no script")
    interface: Any = interface_of(spec, 1, 1, as_arrays=True)
    preset = presets.for_env(
        given["algorithm"], interface.is_image, interface.controls > 0, is_atari(spec)
    )
    config = Config.from_options(_fitted(preset | inherited, given), None)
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
        for name in given.keys() & _IMITATION_OPTIONS:
            raise UsageError(f"{name} has no effect in a run without imitation. Leave it out.")
        given.update(num_scripts=0, imitation_weight=0.0)
    return imitates


def resumed_config(stored: Config, typed: dict[str, Any]) -> Config:
    """A resumed run keeps its options, but for its length and how it is watched."""
    given, kept = _checked_options(typed), stored.to_json()["options"]
    if "map" in given:
        given["map"] = load_map(given["map"]).name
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
    changes = {name: given[name] for name in given.keys() & _MAY_CHANGE_ON_RESUME}
    changes.setdefault("render", False)  # The next sitting may have no display.
    config = replace(stored, **changes)
    if stored.scenario:
        _backend_for(stored.scenario, stored.backend, config.ray_address)
    else:
        _refuse_map_options(given)
    combinations.check_pool(config, given.keys())
    return config
