"""The StarCraft Multi-Agent Challenge, in the simulator or on the real game. See docs/smac.md."""

from typing import Any

from sc2agents.envs.teams.distributions import Distribution, get_distribution, register_distribution
from sc2agents.envs.teams.team import TeamStep
from sc2agents.errors import UsageError
from sc2agents.smac.batched import BatchedEnv
from sc2agents.smac.drop_in import StarCraft2Env
from sc2agents.smac.getters import MultiAgentEnv
from sc2agents.smac.map_params import get_map_params
from sc2agents.smac.v2 import StarCraftCapabilityEnvWrapper
from sc2agents.spec.smac_maps import SMAC_MAPS, SMACV2_SCENARIOS

MAP_NAMES = tuple(SMAC_MAPS)
V2_MAP_NAMES = SMACV2_SCENARIOS

__all__ = [
    "MAP_NAMES",
    "V2_MAP_NAMES",
    "BatchedEnv",
    "Distribution",
    "MultiAgentEnv",
    "StarCraft2Env",
    "StarCraftCapabilityEnvWrapper",
    "TeamStep",
    "get_distribution",
    "get_map_params",
    "parallel_env",
    "register_distribution",
]


def parallel_env(map_name: Any = "8m", **arguments: Any) -> Any:
    """A PettingZoo `ParallelEnv`. It takes `StarCraft2Env`'s arguments, and `max_cycles`."""
    try:
        from sc2agents.smac.parallel import ParallelTeams
    except ModuleNotFoundError as error:
        raise UsageError(f"parallel_env needs {error.name}. Run: pip install pettingzoo") from None
    return ParallelTeams(map_name, **arguments)
