"""The responses that describe the map and the unit types."""

from typing import Any

import numpy as np
from pysc2.lib import actions
from s2clientprotocol import common_pb2 as common
from s2clientprotocol import data_pb2 as data
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim import abilities
from sc2agents.sim.catalog import unit_types
from sc2agents.sim.enums import ENEMY, NOBODY, PLAYER, Kind, Script
from sc2agents.sim.server.images import write_image
from sc2agents.sim.server.match import Match
from sc2agents.sim.state import LOOPS_PER_SECOND, MAP_SIZE

_EDITOR_BOUNDS = {"p0": {"x": 10, "y": 8}, "p1": {"x": 54, "y": 44}}
_TERRAIN_HEIGHT = 138  # As recorded on DefeatRoaches.
_ZERG = (Kind.Zergling, Kind.Baneling, Kind.Roach)


def write_game_info(match: Match, info: Any) -> None:
    info.map_name = match.scenario.name
    info.options.CopyFrom(match.options)
    terran = {"race_requested": common.Terran, "race_actual": common.Terran}
    info.player_info.add(player_id=PLAYER, type=api.Participant, **terran)
    if match.game["setup"]["script"] in (Script.HUNT, Script.BATTLE):
        info.player_info.add(player_id=ENEMY, type=api.Computer, race_requested=common.Zerg)
    start = info.start_raw
    start.map_size.x = start.map_size.y = MAP_SIZE
    start.playable_area.CopyFrom(common.RectangleI(**_EDITOR_BOUNDS))
    walkable = match.game["blocked"] == 0
    write_image(start, "pathing_grid", walkable)
    write_image(start, "placement_grid", walkable | (match.game["footprints"] != NOBODY))
    write_image(start, "terrain_height", np.full(walkable.shape, _TERRAIN_HEIGHT))


def write_data(request: Any, response: Any) -> None:
    if request.ability_id:
        _write_abilities(response)
    if request.unit_type_id:
        for kind in Kind:
            _write_unit_type(kind, response.units.add())


def _write_abilities(response: Any) -> None:
    """Lists every ability that PySC2 knows, so that whatever an agent sends can be looked up."""
    footprints = {
        abilities.ABILITIES[command]: unit_types()["half_width"][kind]
        for kind, command in abilities.BUILD_COMMANDS.items()
    }
    for ability_id, functions in sorted(actions.ABILITY_IDS.items()):
        function = min(functions, key=lambda function: function.id)
        if not ability_id:
            continue
        name = function.name.rpartition("_")[0].replace("_", " ")
        aimed = any(other.function_type is actions.cmd_screen for other in functions)
        response.abilities.add(
            ability_id=ability_id,
            link_name=name,
            button_name=name,
            friendly_name=name,
            remaps_to_ability_id=function.general_id or None,
            available=abilities.general_ability(ability_id) in abilities.COMMAND_OF_ABILITY,
            target=data.AbilityData.PointOrUnit if aimed else data.AbilityData.Target.Value("None"),
            is_building=ability_id in footprints,
            footprint_radius=footprints.get(ability_id),
        )


def _write_unit_type(kind: Kind, entry: Any) -> None:
    figures = dict(zip(unit_types().dtype.names or (), unit_types()[kind].item(), strict=True))
    entry.unit_id, entry.name, entry.available = figures["type_id"], kind.name, True
    entry.mineral_cost, entry.vespene_cost = figures["minerals"], figures["gas"]
    entry.food_required, entry.food_provided = figures["supply"], figures["supply_provided"]
    entry.ability_id, entry.build_time = abilities.ABILITY_TO_MAKE[kind], figures["build_loops"]
    entry.sight_range, entry.armor = figures["sight"], figures["armor"]
    entry.movement_speed = figures["speed"] * LOOPS_PER_SECOND
    entry.has_minerals, entry.has_vespene = kind == Kind.MineralField, kind == Kind.VespeneGeyser
    if not figures["invulnerable"]:
        entry.race = common.Zerg if kind in _ZERG else common.Terran
    attributes = {data.Light: "light", data.Armored: "armor", data.Structure: "structure"}
    entry.attributes.extend(attribute for attribute, key in attributes.items() if figures[key])
    if figures["damage"]:
        reach = data.Weapon.Any if figures["hits_air"] else data.Weapon.Ground
        weapon = entry.weapons.add(type=reach, attacks=1, damage=figures["damage"])
        weapon.range, weapon.speed = figures["range"], figures["period"] / LOOPS_PER_SECOND
        if figures["light_bonus"]:
            weapon.damage_bonus.add(attribute=data.Light, bonus=figures["light_bonus"])
