"""Tuned options by map, backend, algorithm and network. Flags override them."""

from typing import Any

Options = dict[str, Any]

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

# A real game gives some 200 steps a second and takes most of a gigabyte: few games, few steps.
_REAL_GAME: Options = {"num_agents": 3, "num_scripts": 1, "nsteps": 16, "episodes": 20, "lr": 2e-3}
_REAL_GAME_STEPS = {"MoveToBeacon": 40_000}
_PAPER_NETWORK: Options = {"layers": "all", "lr": 5e-4}


def preset(
    map_name: str, backend: str, algorithm: str, network: str | None, imitates: bool
) -> Options:
    options = _MAPS[map_name] | (_WITH_SCRIPT if imitates else _WITHOUT_SCRIPT)
    if backend == "sc2":
        options |= _REAL_GAME | {"timesteps": _REAL_GAME_STEPS.get(map_name, 150_000)}
        if not imitates:
            options |= {"num_agents": 4, "lr": 5e-4}
    return options | (_PAPER_NETWORK if network == "fullyconv" else {})
