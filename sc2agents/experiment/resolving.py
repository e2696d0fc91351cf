"""From typed options to an `Experiment`: defaults, then presets, then what was typed."""

import secrets
from collections.abc import Iterator
from dataclasses import Field, replace
from pathlib import Path
from typing import Any

from sc2agents.algorithms.configs import (
    CONFIGS,
    Config,
    PolicyConfig,
    Setup,
    TeamConfig,
    check_players,
)
from sc2agents.envs.gym.outside_envs import find_env, interface_of, is_atari
from sc2agents.envs.sc2.agent_env import import_agent_class
from sc2agents.envs.sc2.real_maps import (
    PLAYER_CHOICES,
    GameMap,
    RealMap,
    as_team_task,
    load_map,
    needs_of,
    with_players,
)
from sc2agents.envs.tasks import NOT_FOR_TEAMS, EnvOptions, backend_for
from sc2agents.errors import UsageError, choose
from sc2agents.experiment import checkpoints, presets
from sc2agents.experiment.checkpoints import Checkpoint
from sc2agents.experiment.memory import game_processes_that_fit
from sc2agents.experiment.options import (
    ALL_OPTIONS,
    ENV_OPTIONS,
    FOR_IMITATION,
    MAP_OPTIONS,
    Experiment,
    RunOptions,
    Values,
    config_class,
    family_of,
)
from sc2agents.experiment.run_folder import load_start
from sc2agents.files import typed_path
from sc2agents.networks import POLAR
from sc2agents.options import checked, class_path, options_of
from sc2agents.sim.enums import ENEMY
from sc2agents.sim.scenarios import Scenario, load_team_scenario
from sc2agents.spec.interface import Interface

_MAY_CHANGE_ON_RESUME = (
    "timesteps", "minutes", "stop_score", "eval_every", "eval_episodes", "episodes", "log",
    "device", "vec_env", "game_timeout", "ray_address", "save_every", "save_replay",
    "replay_every", "replay_dir", "render", "eager",
)  # fmt: skip
_BETTER_THAN_MAPPO = {"2s_vs_1sc": "vdn"}
_NOT_FOR_A_TEAM = ("ar", "wound_reward", "worth_reward")
_SWITCHES = ("num_scripts", "imitation_weight")
_EVALUATIONS = 8
_RECURRENT = ("fullyconv-lstm", "sets-gru", "rnn")


def known_options(algorithm: Any = None) -> dict[str, Field[Any]]:
    """Ours, and those of a user's own algorithm."""
    if algorithm is None:
        return ALL_OPTIONS
    return options_of(config_class(checked(ALL_OPTIONS["algorithm"], algorithm))) | ALL_OPTIONS


def checked_options(typed: Values, algorithm: Any = None) -> Values:
    known, given = known_options(typed.get("algorithm", algorithm)), Values()
    for typed_name, value in typed.items():
        name = choose("option", typed_name, [*known, "num_cpu", "script"])
        name = "num_agents" if name == "num_cpu" else name
        if name in given:
            raise UsageError(f"{name} is given twice, once as {typed_name}. Leave one out.")
        given[name] = checked(known[name], value) if name in known else class_path(value)
    if (script := given.pop("script", "")) and given.setdefault("teacher", script) != script:
        raise UsageError("script is another name for teacher. Leave one out.")
    if "env" in given:
        module, colon, _ = given["env"].rpartition(":")
        given["env"] = module + colon + find_env(given["env"]).id
    if "timesteps" in given or "minutes" in given:  # One limit replaces both of the defaults.
        given = {"timesteps": 0, "minutes": 0.0} | given
        if not (given["timesteps"] or given["minutes"]):
            raise UsageError("A run needs a length. Give timesteps or minutes above 0.")
    return given


def resolve(typed: Values) -> tuple[Experiment, Checkpoint | None]:
    """Also gives the checkpoint that the run starts from, if any."""
    typed = dict(typed)
    typed_preset = typed.pop("preset", "")
    preset = presets.load(typed_preset, checked_options, typed.get("algorithm"))
    given = checked_options(typed, preset.options.get("algorithm"))
    asked = preset.options | given
    if "env" in given and "map" not in given:
        asked.pop("map", None)
    if "map" in given and "env" not in given:
        asked.pop("env", None)
    game_map, start = _game_and_start(asked)
    inherited = checkpoints.inherited_options(start, asked) if start else {}
    named = (inherited | asked).get("algorithm", RunOptions.algorithm)
    teacher = _teacher(given, preset.options, named, game_map, bool(start))
    chosen = _learner(inherited | asked, game_map, teacher) | {"teacher": teacher}
    if game_map:
        chosen["backend"] = backend_for(game_map, EnvOptions.picked(asked))
        chosen |= {
            name: getattr(game_map, name) for name in PLAYER_CHOICES if hasattr(game_map, name)
        }
    else:
        chosen["env"] = asked.get("env") or inherited["env"]
    files, tables = _presets_for(chosen, game_map, bool(start))
    tuned = presets.merged(files, tables) | _own_defaults(chosen["algorithm"]) | inherited
    tuned["seed"] = secrets.randbelow(10**6)
    from_preset = preset.for_run(tables)
    if typed_preset and not from_preset and not str(typed_preset).lower().endswith(".toml"):
        raise UsageError(f"The preset {typed_preset} has nothing for this run. Leave it out.")
    own = from_preset | given
    own = {name: own[name] for name in own if name in asked or name not in ("map", "env")}
    if start:
        checkpoints.inherited_options(start, own)
    if teacher == "none" and "teacher" not in given and any(map(own.get, _SWITCHES)):
        raise UsageError("With teacher none, leave out num_scripts and imitation_weight.")
    values = _fitted(tuned | own | chosen, own, game_map)
    _evaluate_for_stop_score(values, own, game_map)
    known = options_of(RunOptions, EnvOptions, config_class(values["algorithm"]))
    unused = dict(_idle_options(values, game_map))
    for name in own.keys() - known:
        unused[name] = f"has no effect on {values['algorithm']}"
    usual = {name: entry.default for name, entry in known.items()} | tuned
    _refuse_unused(unused, own, given, usual | ({} if game_map else {"save_replay": False}), known)
    values |= {name: usual[name] for name in unused if name in known}
    had_a_teacher = bool(start and start.experiment.had_a_teacher)
    experiment = Experiment.of(values, game_map, had_a_teacher)
    interface = experiment.make_env(start.interface if start else None).interface
    setup = Setup(interface, experiment.games, teacher != "none", bool(experiment.env.opponent))
    _refuse_unused(experiment.config.unused(setup), own, given, usual, known)
    return experiment, start


def _refuse_unused(
    unused: dict[str, str], own: Values, given: Values, usual: Values, known: Values
) -> None:
    """A value that the run has anyway is let through, since `config.json` lists those too."""
    for name, reason in unused.items():
        if name in own and (name not in known or own[name] != usual[name]):
            fix = "Leave it out" if name in given else "In the preset, move it to a table that fits"
            raise UsageError(f"{name} {reason}. {fix}.")


def _evaluate_for_stop_score(values: Values, own: Values, game_map: GameMap | None) -> None:
    """Some of our presets evaluate seldom or only at the end, where nothing is left to stop."""
    if (stop_score := values.get("stop_score")) is None:
        return
    if as_team_task(game_map) and not 0 <= stop_score <= 1:
        raise UsageError("On a team task stop_score is a win rate. Give one from 0 to 1.")
    every, timesteps = values.get("eval_every", 0), values.get("timesteps", RunOptions.timesteps)
    if "eval_every" not in own and every * _EVALUATIONS > timesteps:
        values["eval_every"] = 0
    elif every >= timesteps > 0:
        raise UsageError(
            f"stop_score needs an evaluation before the run ends. Set eval_every below "
            f"the {timesteps:,} timesteps."
        )


def _game_and_start(asked: Values) -> tuple[GameMap | None, Checkpoint | None]:
    players = {name: asked[name] for name in PLAYER_CHOICES if asked.get(name)}
    names_a_map = "map" in asked and "env" not in asked
    is_for_teams = issubclass(config_class(asked.get("algorithm", "a2c")), TeamConfig)
    game_map: GameMap | None = None
    if names_a_map and is_for_teams and asked["map"].lower().endswith(".toml"):
        game_map = with_players(load_team_scenario(asked["map"]), players)
    elif names_a_map:
        game_map = load_map(asked["map"], **players)
    start = load_start(asked, game_map) if asked.get("init_from") else None
    if not game_map and "env" not in asked:
        game_map = start.experiment.game_map if start else load_map(RunOptions.map)
        if isinstance(game_map, RealMap):
            game_map = replace(game_map, **players)
        elif game_map:
            game_map = with_players(game_map, players)
    if start:
        checkpoints.check_same_game(start, game_map)
    return game_map, start


def _learner(asked: Values, game_map: GameMap | None, teacher: str) -> Values:
    """With neither algorithm nor network named, the pair that scores best with this teacher."""
    team_task = as_team_task(game_map)
    if "algorithm" in asked:
        check_players(asked["algorithm"], config_class(asked["algorithm"]), bool(team_task))
    if team_task:
        best = {
            "algorithm": _BETTER_THAN_MAPPO.get(team_task.base or "", "mappo"),
            "network": "sets",
        }
        return {name: asked.get(name, best[name]) for name in best}
    if not game_map:
        return {"algorithm": RunOptions.algorithm} | {
            name: asked[name] for name in ("algorithm", "network") if name in asked
        }
    network = asked.get("network") or _network(asked, game_map, teacher)
    if network == "entity" and (isinstance(game_map, RealMap) or asked.get("layers") == "all"):
        raise UsageError(
            "entity reads the unit list of a simulated map, and no layers. "
            "Use --network fullyconv-fast."
        )
    algorithm = asked.get("algorithm", "ppo" if network in ("entity", *POLAR) else "a2c")
    can_give_orders = (
        isinstance(game_map, Scenario)
        and issubclass(config_class(algorithm), PolicyConfig)
        and teacher in ("none", "script")
    )
    actions = asked.get(
        "actions", "orders" if network in POLAR and can_give_orders else "functions"
    )
    return {"algorithm": algorithm, "network": network, "actions": actions}


def _network(asked: Values, game_map: GameMap, teacher: str) -> str:
    layers = asked.get("layers", "map")
    is_left_open = (
        "algorithm" not in asked and layers in ("map", "ground") and asked.get("ar", True)
    )
    is_alone = teacher == "none" and isinstance(game_map, Scenario)
    if asked.get("actions") == "orders" or (is_left_open and is_alone):
        return "polar"
    reads_pixels = _needs_pixels(game_map) if layers == "map" else layers not in ("none", "ground")
    return "fullyconv-fast" if "algorithm" in asked or reads_pixels else "entity"


def _needs_pixels(game_map: GameMap) -> bool:
    """`entity` sees neither the ground nor what lies off the screen."""
    needs = needs_of(game_map)
    has_ground = not {"pathable", "height_map"}.isdisjoint(needs.screen_layers)
    is_own = not game_map.base and (has_ground or bool(needs.minimap_layers))
    return is_own or isinstance(game_map, RealMap)


def _teacher(
    given: Values, preset: Values, algorithm: str, game_map: GameMap | None, fine_tunes: bool
) -> str:
    """Without the switch, `num_scripts` and `imitation_weight` say whether there is one."""
    has_script = bool(game_map and game_map.base) and not as_team_task(game_map)
    # In fine-tuning, the script would undo what the checkpoint has gained.
    imitates = has_script and not fine_tunes and family_of(algorithm) != "deepq-4way"
    teacher = "script" if imitates else "none"
    for layer in (preset, given):
        counts = [layer[name] for name in ("num_scripts", "imitation_weight") if name in layer]
        if "teacher" in layer:
            teacher = layer["teacher"]
        elif counts and not (any(counts) and teacher != "none"):
            teacher = "script" if any(counts) else "none"
    if teacher == "none" and (given.get("num_scripts") or given.get("imitation_weight")):
        raise UsageError("With --teacher none, leave out num_scripts and imitation_weight.")
    if teacher != "none" and given.get("imitation_weight") == 0:
        raise UsageError("With imitation_weight 0 a teacher's games teach nothing: --teacher none.")
    if teacher != "none" and as_team_task(game_map):
        raise UsageError(
            "Teams learn without one. Leave out teacher, num_scripts and imitation_weight."
        )
    if teacher == "script" and not has_script:
        name = game_map.name if game_map else "A Gymnasium env"
        raise UsageError(
            f"{name} has no script. Leave out teacher, num_scripts and imitation_weight."
        )
    if teacher not in ("none", "script"):
        import_agent_class(teacher)
    return teacher


def _presets_for(
    chosen: Values, game_map: GameMap | None, fine_tunes: bool
) -> tuple[list[str], set[str]]:
    """The files of tuned defaults, later ones winning, and the tables in them that apply."""
    teacher, algorithm = chosen["teacher"], family_of(chosen["algorithm"])
    tables = {algorithm, "without-teacher" if teacher == "none" else "with-teacher"}
    if not game_map:
        spec = find_env(chosen["env"])
        if spec.namespace == "sc2agents":
            name = spec.kwargs.get("map") or "FILE.toml"
            raise UsageError(f"Use --map {name} in place of --env {spec.id}.")
        interface = interface_of(spec, 1, 1)
        if not isinstance(interface, Interface):
            kinds = {"images": interface.is_image, "vectors": not interface.is_image}
            kinds |= {"continuous": bool(interface.controls), "ale": is_atari(spec)}
            network = chosen.get("network", "nature" if interface.is_image else "mlp")
            return ["gymnasium"], tables | set(filter(kinds.get, kinds)) | {network}
        return ["maps", "networks", "algorithms", "wrapped-game"], tables | {
            chosen.get("network", "fullyconv-fast")
        }
    backend, network = chosen["backend"], chosen["network"]
    if as_team_task(game_map):
        # The algorithms of a kind share their tuning.
        kind = "mappo" if issubclass(config_class(chosen["algorithm"]), PolicyConfig) else "qmix"
        files = ["teams", f"teams-{kind}", *["fine-tuning"] * fine_tunes]
        return files, tables | {backend, network, game_map.base or "scenario"}
    applies = {
        "maps": True,
        "networks": True,
        "entity-ppo": (network, algorithm) == ("entity", "ppo"),
        "polar": network in POLAR,
        "orders": chosen["actions"] == "orders",
        "through-pysc2": backend == "sc2",
        "own-teacher": teacher not in ("none", "script"),
        "fine-tuning": fine_tunes,
        "algorithms": True,
    }
    played = game_map.base or ("real-map" if isinstance(game_map, RealMap) else "scenario")
    return list(filter(applies.get, applies)), tables | {
        backend,
        network,
        played,
        *POLAR[:1] * (network in POLAR),
    }


def _own_defaults(algorithm: str) -> Values:
    """Where a user's config class has a default of its own, that beats our tuning."""
    ours = options_of(CONFIGS.get(family_of(algorithm), Config))
    return {
        name: entry.default
        for name, entry in options_of(config_class(algorithm)).items()
        if name not in ours or entry.default != ours[name].default
    }


def _fitted(values: Values, given: Values, game_map: GameMap | None) -> Values:
    """A preset's counts give way where the user's own, or the machine, would clash with them."""
    if values["teacher"] == "none":
        values |= {"num_scripts": 0, "imitation_weight": 0.0}
    if game_map:  # A file's path, so that the run can be repeated from any folder.
        path = typed_path(values.get("map", game_map.name))
        is_file = Path(game_map.name).suffix and path.is_file()
        values["map"] = str(path.absolute()) if is_file else game_map.name
    if (
        values.get("backend") == "sc2"
        and "num_agents" not in given
        and not values.get("ray_address")
    ):
        room = game_processes_that_fit() - values["num_scripts"]
        sides = 2 if values.get("opponent") == "self" else 1
        values["num_agents"] = max(min(values["num_agents"], room) // sides, 1) * sides
    if "num_workers" in given and "num_agents" not in given:
        values["num_agents"] = max(values["num_workers"], values["num_agents"])
    elif "num_workers" in values and "num_workers" not in given:
        values["num_workers"] = min(values["num_workers"], values["num_agents"])
    if "minibatches" in values and "minibatches" not in given:
        steps = 1 if values["network"] in _RECURRENT else values["nsteps"]
        samples = (values["num_agents"] + values["num_scripts"]) * steps
        values["minibatches"] = min(values["minibatches"], samples)
    return values


def _idle_options(values: Values, game_map: GameMap | None) -> Iterator[tuple[str, str]]:
    """Those that would have no effect, and why."""
    has_workers = "num_workers" in options_of(config_class(values["algorithm"]))
    records = values.get("save_replay", True) or values.get("replay_every")
    is_peaceful = isinstance(game_map, Scenario) and ENEMY not in game_map.races
    in_process = values.get("backend") == "sim" or not (
        game_map or values.get("vec_env") != "dummy"
    )
    has_processes = (
        not in_process
        or has_workers
        or values.get("ray_address")
        or values["teacher"] not in ("none", "script")
    )
    for applies, names, reason in (
        (game_map, ENV_OPTIONS, "is for Gymnasium envs (--env), not for maps"),
        (
            as_team_task(game_map),
            (*NOT_FOR_TEAMS, *_NOT_FOR_A_TEAM),
            "has no effect on a team task",
        ),
        (not game_map, MAP_OPTIONS, "is for maps, and has no effect with --env"),
        (values["teacher"] == "none", FOR_IMITATION, "has no effect without imitation"),
        (values.get("actions") != "orders", ["order_steps"], "is for --actions orders"),
        (values.get("actions") == "orders", ["label_noise"], "is for --actions functions"),
        (values.get("backend") == "sim", ["vec_env"], "has no effect on the simulator's backend"),
        (has_workers, ["vec_env"], "has no effect where workers host the games; see --workers"),
        (values.get("ray_address"), ["vec_env", "workers"], "has no effect with ray_address"),
        (not has_processes, ["game_timeout"], "has no effect on games in this process"),
        (is_peaceful, ["wound_reward"], "has no effect on a map without enemies"),
        (getattr(game_map, "opponent", "") == "self", ["render"], "cannot show a melee self-play"),
        (not records, ["replay_dir"], "has no effect when nothing is recorded"),
    ):
        yield from ((name, reason) for name in names if applies and name in ALL_OPTIONS)


def resumed(stored: Experiment, typed: Values) -> Experiment:
    """A resumed run keeps its options, but for its length and how it is watched."""
    typed, kept = dict(typed), stored.options | {"map": stored.name}
    preset = presets.load(typed.pop("preset", ""), checked_options, stored.run.algorithm)
    tables = _presets_for(stored.options, stored.game_map, False)[1]
    given = preset.for_run(tables) | checked_options(typed, stored.run.algorithm)
    if "map" in given:
        given["map"] = load_map(given["map"]).name
    if given.get("backend") == "auto":
        del given["backend"]
    if given.get("lr") == 0:
        given["lr"] = replace(stored.config, lr=0).lr
    for name, value in given.items():
        if name not in _MAY_CHANGE_ON_RESUME and value != kept.get(name):
            raise UsageError(
                f"This run has {name} {kept.get(name)}, and cannot resume with {value}. "
                f"Only these can change: {', '.join(_MAY_CHANGE_ON_RESUME)}."
            )
    # The next sitting may have no display, and no debugger.
    values = stored.options | {"render": False, "eager": False}
    values |= {name: given[name] for name in given.keys() & _MAY_CHANGE_ON_RESUME}
    if "stop_score" in given or "eval_every" in given:
        _evaluate_for_stop_score(values, given, stored.game_map)
    for name, reason in _idle_options(values, stored.game_map):
        if name in given and given[name] != kept.get(name, ALL_OPTIONS[name].default):
            raise UsageError(f"{name} {reason}. Leave it out.")
    changed = Experiment.of(values, stored.game_map)
    return replace(changed, inherited_a_teacher=stored.inherited_a_teacher)
