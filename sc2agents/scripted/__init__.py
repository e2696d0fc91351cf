"""Hand-written players. Experts read only the observation, so they can label any state."""

import pkgutil

from sc2agents.errors import UsageError
from sc2agents.spec.agent import Agent
from sc2agents.spec.interface import Interface

# Imported on demand, since some need Numba.
EXPERTS = {
    "MoveToBeacon": "sc2agents.scripted.collecting:BeaconExpert",
    "CollectMineralShards": "sc2agents.scripted.collecting:ShardsExpert",
    "FindAndDefeatZerglings": "sc2agents.scripted.combat:HuntExpert",
    "DefeatRoaches": "sc2agents.scripted.combat:RoachesExpert",
    "DefeatZerglingsAndBanelings": "sc2agents.scripted.combat:BanelingsExpert",
    "CollectMineralsAndGas": "sc2agents.scripted.economy:MiningExpert",
    "BuildMarines": "sc2agents.scripted.economy:MarinesExpert",
}
# For a learner that cannot click on a single unit, and so could not follow the expert.
ARMY_EXPERTS = {"CollectMineralShards": "sc2agents.scripted.collecting:ShardsArmyExpert"}
# For a learner that gives orders, in place of the expert turned into orders.
ORDER_TEACHERS = {"CollectMineralShards": "sc2agents.scripted.collecting:WaypointsExpert"}


def make_expert(map_name: str | None, interface: Interface, clicks_units: bool = True) -> Agent:
    """Returns a mini-game's script. `map_name` is a scenario's `base`."""
    if not map_name:
        raise UsageError(
            "Only the mini-games and their variations have a script. "
            "Train this map without one, or play it with --agent random."
        )
    experts = EXPERTS if clicks_units else EXPERTS | ARMY_EXPERTS
    expert: Agent = pkgutil.resolve_name(experts[map_name])(interface)
    return expert
