"""Refuses options that make no sense together, before any game starts."""

from collections.abc import Collection
from typing import Any

from sc2agents.algorithms import settings
from sc2agents.envs.factory import MAX_GAMES, MAX_PROCESSES
from sc2agents.envs.sc2.real_maps import GameMap, RealMap, needs_of
from sc2agents.errors import UsageError
from sc2agents.networks import NETWORKS
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.training.config import Config


def _refuse_if(condition: object, message: str) -> None:
    if condition:
        raise UsageError(message)


def check_on_map(config: Config, scenario: GameMap, given: Collection[str]) -> None:
    _check_learner(config, "maps")
    if isinstance(scenario, RealMap):
        _check_real_map(config, scenario)
    _refuse_if(
        config.network == "entity" and config.layers == "all",
        "entity reads the unit list, so layers has no effect on it. Use --network fullyconv-fast.",
    )
    for name in ("stagger", "vary_rules"):
        _refuse_if(
            getattr(config, name) and config.backend != "sim",
            f"{name} is for the simulator's batched door. Add --backend sim, or leave it out.",
        )
    _refuse_if(
        config.script and isinstance(config.settings, settings.QSettings | settings.WorkerSettings),
        f"{config.algorithm} cannot learn from your own script. Use a2c, ppo or acktr.",
    )
    _refuse_if(
        isinstance(config.settings, settings.QSettings) and config.functions == "all",
        f"{config.algorithm} needs a Q-value for each function and pixel, and all functions "
        "are too many. Use --functions map.",
    )
    _refuse_if(
        config.algorithm == "deepq-4way"
        and FUNCTIONS.select_army.id not in needs_of(scenario).functions,
        f"deepq-4way moves an army, and {scenario.base} is not played with one. Use deepq.",
    )
    check_pool(config, given)


def _check_real_map(config: Config, game_map: RealMap) -> None:
    _refuse_if(
        config.functions != "all"
        or config.network == "entity"
        or isinstance(config.settings, settings.QSettings),
        f"{game_map.name} needs --functions all, a network that reads pixels, "
        "and an actor-critic such as ppo.",
    )
    if game_map.opponent == "self":
        workers = getattr(config.settings, "num_workers", 1)
        _refuse_if(config.script, "In self-play the learner has both sides. Leave script out.")
        _refuse_if(
            config.num_agents % (2 * workers),
            f"In self-play a game has two agents. Make num_agents a multiple of {2 * workers}.",
        )


def check_on_env(config: Config, interface: GymInterface, given: Collection[str]) -> None:
    _refuse_if(config.algorithm == "deepq-4way", "deepq-4way is for maps. With --env, use deepq.")
    _check_learner(config, "images" if interface.is_image else "vectors")
    kind = "continuous actions" if interface.controls else "several choices per step"
    _refuse_if(
        isinstance(config.settings, settings.QSettings) and len(interface.choices) != 1,
        f"{config.algorithm} ranks one list of actions, and {config.env} has {kind}. Use ppo.",
    )
    _refuse_if(
        interface.controls and getattr(config.settings, "epsilon", 0),
        f"epsilon picks among discrete actions, and {config.env} has {kind}. Leave it out.",
    )
    _refuse_if(
        interface.is_image and config.normalize_obs,
        "normalize_obs is for vectors; images are scaled to 0..1. Leave it out.",
    )
    check_pool(config, given)


def _check_learner(config: Config, observations: str) -> None:
    network = NETWORKS[config.network]
    fitting = [name for name, each in NETWORKS.items() if observations in each.reads]
    _refuse_if(
        config.network not in fitting,
        f"The network {config.network} does not fit {config.name}. Use {' or '.join(fitting)}.",
    )
    _refuse_if(
        network.memory_channels and not isinstance(config.settings, settings.A2CSettings),
        f"{config.algorithm} cannot train the recurrent {config.network}. Use a2c, ppo or a3c.",
    )


def most_minibatches(options: dict[str, Any]) -> int:
    """A recurrent network's minibatches hold whole games."""
    games = options["num_agents"] + options["num_scripts"]
    return int(games if NETWORKS[options["network"]].memory_channels else games * options["nsteps"])


def check_pool(config: Config, given: Collection[str]) -> None:
    chosen, games = config.settings, config.games
    _refuse_if(
        "vec_env" in given and config.backend == "sim",
        "vec_env has no effect on the simulator's backend. Add --backend sc2, or leave it out.",
    )
    for name in {"vec_env", "workers"} & set(given):
        _refuse_if(config.ray_address, f"{name} has no effect with ray_address. Leave it out.")
    _refuse_if(
        "replay_dir" in given and not (config.save_replay or config.replay_every),
        "replay_dir has no effect when nothing is recorded. Leave it out.",
    )
    _refuse_if(
        config.script and config.num_scripts > MAX_PROCESSES,
        f"Your own script needs a process for each game. Use at most {MAX_PROCESSES} num_scripts.",
    )
    in_processes = config.backend == "sc2" or (config.env and config.vec_env == "subproc")
    most = MAX_PROCESSES if in_processes and not config.ray_address else MAX_GAMES
    _refuse_if(
        games > most,
        f"num_agents and num_scripts come to {games:,} games. Use at most {most:,}.",
    )
    if isinstance(chosen, settings.WorkerSettings):
        _refuse_if(
            "vec_env" in given,
            f"The workers of {config.algorithm} host their own games. Use workers, not vec_env.",
        )
        _refuse_if(
            chosen.num_workers > config.num_agents,
            f"Each of {chosen.num_workers} workers needs a game, and num_agents is "
            f"{config.num_agents}. Raise num_agents, or lower num_workers.",
        )
    if isinstance(chosen, settings.PPOSettings):
        most = most_minibatches(config.to_json()["options"])
        _refuse_if(
            chosen.minibatches > most,
            f"A rollout has only {most} parts to split into {chosen.minibatches} minibatches. "
            "Lower minibatches, or raise num_agents.",
        )
    if isinstance(chosen, settings.DeepQSettings):
        _refuse_if(
            chosen.buffer_size < 4 * games,
            f"A buffer_size of {chosen.buffer_size:,} is too small for {games:,} games. "
            f"Use at least {4 * games:,}.",
        )
