"""What SMAC's registry says of a map, worked out from our scenario."""

from pathlib import Path
from typing import Any

from sc2agents.envs.teams.options import team_options
from sc2agents.envs.teams.team import Team
from sc2agents.sim.enums import ENEMY, PLAYER
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.spec.smac_maps import SMACV2_MAPS

# By the agents' unit types, in alphabetical order.
_MAP_TYPES = {
    "Marine": "marines",
    "Marauder Marine Medivac": "MMM",
    "Stalker": "stalkers",
    "Zealot": "zealots",
    "Colossus": "colossus",
    "Stalker Zealot": "stalkers_and_zealots",
    "Colossus Stalker Zealot": "colossi_stalkers_zealots",
    "Hydralisk": "hydralisks",
    "Baneling Zergling": "bane",
}


def get_map_params(map_name: str | Path) -> dict[str, Any]:
    """Returns a map's entry in SMAC's registry, such as its `n_agents`, `limit` and `map_type`."""
    scenario = load_team_scenario(map_name)
    if scenario.name in SMACV2_MAPS:  # The registry has one size of team for these.
        scenario = load_team_scenario(f"{scenario.name.removeprefix('10gen_')}_10_vs_10")
    return map_params_of(Team(scenario, team_options(scenario), PLAYER, num_envs=1))


def map_params_of(team: Team) -> dict[str, Any]:
    """As `get_map_params`. A mix of units that none of SMAC's maps has is of the type `custom`."""
    sides = team.owner, PLAYER + ENEMY - team.owner
    own, other = (team.scenario.races[owner].name.lower() for owner in sides)
    unit_types = " ".join(sorted(map(team.type_name, team.kinds[0])))
    return {
        "n_agents": team.n_agents,
        "n_enemies": team.n_enemies,
        "limit": team.episode_limit,
        "a_race": own[0].upper(),
        "b_race": other[0].upper(),
        "unit_type_bits": team.unit_type_bits,
        "map_type": f"{own}_gen" if team.is_v2 else _MAP_TYPES.get(unit_types, "custom"),
    }
