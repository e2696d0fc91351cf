"""Hand-written players. Experts read only the observation, so they can label any state."""

import pkgutil

from sc2agents.errors import UsageError
from sc2agents.spec.agent import Agent
from sc2agents.spec.interface import Interface

# Imported on demand, since some need Numba.
EXPERTS = {
    "MoveToBeacon": "sc2agents.scripted.beacon:BeaconExpert",
    "CollectMineralShards": "sc2agents.scripted.shards:ShardsExpert",
}


def make_expert(map_name: str, interface: Interface) -> Agent:
    if map_name not in EXPERTS:
        raise UsageError(f"{map_name} has no script. There are scripts for: {', '.join(EXPERTS)}.")
    expert: Agent = pkgutil.resolve_name(EXPERTS[map_name])(interface)
    return expert
