"""Tuned options by map or env, algorithm, network and backend. Later ones, and flags, override."""

from typing import Any

from sc2agents.envs.outside_envs import ATARI_ACTION_REPEAT
from sc2agents.spec.gym_interface import GymInterface

Options = dict[str, Any]

_POOL: Options = {"num_agents": 28, "num_scripts": 4, "num_workers": 2, "nsteps": 8}

# Rewards are scaled so that a good agent's returns are near 1.
_MAPS: dict[str, Options] = {
    "MoveToBeacon": {"timesteps": 150_000, "gamma": 0.9},
    "CollectMineralShards": {"timesteps": 600_000, "gamma": 0.9, "reward_scale": 0.2},
    "FindAndDefeatZerglings": {"gamma": 0.97, "reward_scale": 0.3},
    "DefeatRoaches": {"gamma": 0.97, "reward_scale": 0.1},
    "DefeatZerglingsAndBanelings": {"gamma": 0.97, "reward_scale": 0.05},
    "CollectMineralsAndGas": {"gamma": 0.99, "reward_scale": 0.005, "nsteps": 16},
    "BuildMarines": {"gamma": 0.997, "reward_scale": 0.2, "nsteps": 16},
}
_WITH_SCRIPT: Options = {"lr": 3e-3, "imitation_weight": 5.0}
_WITHOUT_SCRIPT: Options = {"num_agents": 32}
_MAPS_WITHOUT_SCRIPT: dict[str, Options] = {
    "CollectMineralShards": {"gamma": 0.95, "ent_coef": 0.01, "nsteps": 16},
}
_REPLAY: Options = {"timesteps": 150_000, "nsteps": 3, "lr": 1e-3}
_ALGORITHMS_ON_MAPS: dict[str, Options] = {
    "ppo": {"nsteps": 16, "minibatches": 2},
    "acktr": {"lr": 0.25},
    "deepq": _REPLAY,
    "deepq-4way": _REPLAY,
    "async-q": {"nsteps": 4, "lr": 1e-3, "timesteps": 400_000},
}
_PAPER_NETWORK: Options = {"layers": "all", "lr": 5e-4}
_NETWORKS: dict[str, Options] = {"fullyconv": _PAPER_NETWORK, "fullyconv-lstm": _PAPER_NETWORK}

# A real game gives some 200 steps a second and takes most of a gigabyte: few games, few steps.
_REAL_GAME: Options = {"num_agents": 3, "num_scripts": 1, "nsteps": 16, "episodes": 20, "lr": 2e-3}
_REAL_GAME_WITHOUT_SCRIPT: Options = {"num_agents": 4, "lr": 5e-4}
_REAL_GAME_STEPS = {"MoveToBeacon": 40_000}

_ENVS: Options = {
    "num_agents": 8, "num_workers": 2, "gamma": 0.99, "gae_lambda": 0.95, "nsteps": 16,
}  # fmt: skip
_VECTORS: Options = {
    "network": "mlp", "vec_env": "dummy", "timesteps": 300_000, "ent_coef": 0.0,
    "normalize_obs": True, "normalize_reward": True,
}  # fmt: skip
_CONTROLS: Options = {"gamma": 0.95, "timesteps": 500_000}
_VECTOR_Q: Options = {"normalize_obs": False, "normalize_reward": False, "reward_scale": 0.1}
_ALGORITHMS_ON_VECTORS: dict[str, Options] = {
    "ppo": {"nsteps": 128, "epochs": 5, "minibatches": 4},
    "acktr": {"lr": 0.25},
    "deepq": _VECTOR_Q | {"nsteps": 3, "train_freq": 8, "target_network_update_freq": 1000},
    "async-q": _VECTOR_Q | {"nsteps": 5},
}
_IMAGES: Options = {
    "network": "nature", "timesteps": 10_000_000, "episodes": 10, "ent_coef": 0.01, "lr": 2.5e-4,
}  # fmt: skip
_ALGORITHMS_ON_IMAGES: dict[str, Options] = {
    "ppo": {"nsteps": 128, "epochs": 4, "minibatches": 4, "clip_range": 0.1},
    "acktr": {"lr": 0.25},
    "deepq": {"nsteps": 3, "lr": 1e-4, "train_freq": 8, "learning_starts": 20_000},
    "async-q": {"nsteps": 5, "target_network_update_freq": 10_000},
}
_ATARI: Options = {"nstack": 4, "action_repeat": ATARI_ACTION_REPEAT, "clip_reward": True}


def for_map(map_name: str, backend: str, algorithm: str, network: str, imitates: bool) -> Options:
    options = _POOL | _MAPS[map_name] | {"network": network}
    options |= (
        _WITH_SCRIPT if imitates else _WITHOUT_SCRIPT | _MAPS_WITHOUT_SCRIPT.get(map_name, {})
    )
    if backend == "sc2":
        options |= _REAL_GAME | ({} if imitates else _REAL_GAME_WITHOUT_SCRIPT)
    options |= _NETWORKS.get(network, {}) | _ALGORITHMS_ON_MAPS.get(algorithm, {})
    if backend == "sc2":
        options["timesteps"] = _REAL_GAME_STEPS.get(map_name, 150_000)
    return options


def for_env(interface: GymInterface, is_atari: bool, algorithm: str) -> Options:
    if interface.is_image:
        options = _IMAGES | _ALGORITHMS_ON_IMAGES.get(algorithm, {}) | (_ATARI if is_atari else {})
    else:
        options = _VECTORS | _ALGORITHMS_ON_VECTORS.get(algorithm, {})
        options |= _CONTROLS if interface.controls else {}
    return _ENVS | options
