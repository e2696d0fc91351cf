"""The responses that describe the map and the unit types."""

from typing import Any

import numpy as np
from pysc2.lib import actions
from s2clientprotocol import common_pb2 as common
from s2clientprotocol import data_pb2 as data
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim import abilities
from sc2agents.sim.enums import ENEMY, FOOTPRINT, NONE, PLAYER, Attribute, Command
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.images import write_image
from sc2agents.sim.server.match import Match
from sc2agents.sim.state import LOOPS_PER_SECOND

_TERRAIN_HEIGHT = 138  # As recorded on DefeatRoaches.


def write_game_info(match: Match, info: Any) -> None:
    info.map_name = match.scenario.name
    info.options.CopyFrom(match.options)
    races = match.scenario.races
    own = {"race_requested": races[PLAYER], "race_actual": races[PLAYER]}
    info.player_info.add(player_id=PLAYER, type=api.Participant, **own)
    if ENEMY in races:
        info.player_info.add(player_id=ENEMY, type=api.Computer, race_requested=races[ENEMY])
    start = info.start_raw
    start.map_size.x, start.map_size.y = match.scenario.size
    left, right, bottom, top = map(round, match.scenario.terrain.bounds)
    start.playable_area.CopyFrom(
        common.RectangleI(p0={"x": left, "y": bottom}, p1={"x": right, "y": top})
    )
    walkable = match.game["blocked"] == 0
    write_image(start, "pathing_grid", walkable)
    write_image(start, "placement_grid", (match.game["blocked"] | FOOTPRINT) == FOOTPRINT)
    write_image(start, "terrain_height", np.full(walkable.shape, _TERRAIN_HEIGHT))


def write_data(scenario: Scenario, request: Any, response: Any) -> None:
    if request.ability_id:
        _write_abilities(scenario, response)
    if request.unit_type_id:
        for kind in range(len(scenario.types)):
            _write_unit_type(scenario, kind, response.units.add())


def _write_abilities(scenario: Scenario, response: Any) -> None:
    """Lists every ability that PySC2 knows, so that whatever an agent sends can be looked up."""
    footprints = {
        abilities.ABILITIES[Command(command)]: half_width
        for command, half_width in scenario.types[["made_with", "half_width"]].tolist()
        if command != NONE and half_width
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


def _write_unit_type(scenario: Scenario, kind: int, entry: Any) -> None:
    figures = dict(zip(scenario.types.dtype.names or (), scenario.types[kind].item(), strict=True))
    entry.unit_id, entry.name, entry.available = figures["type_id"], scenario.type_names[kind], True
    entry.mineral_cost, entry.vespene_cost = figures["minerals"], figures["gas"]
    entry.food_required, entry.food_provided = figures["supply"], figures["supply_provided"]
    entry.ability_id = abilities.ABILITIES.get(figures["made_with"], 0)
    entry.build_time = figures["build_time"]
    entry.sight_range, entry.armor = figures["sight"], figures["armor"]
    entry.movement_speed = figures["speed"] * LOOPS_PER_SECOND
    entry.has_minerals = figures["contents"] > 0 and not figures["holds_gas"]
    entry.has_vespene = figures["contents"] > 0 and figures["holds_gas"]
    entry.race = figures["race"]
    entry.attributes.extend(each for each in Attribute if figures["attributes"] >> each & 1)
    if figures["damage"]:
        reach = data.Weapon.Any if figures["hits_air"] else data.Weapon.Ground
        reach = reach if figures["hits_ground"] else data.Weapon.Air
        weapon = entry.weapons.add(type=reach, attacks=figures["hits"], damage=figures["damage"])
        weapon.range, weapon.speed = figures["range"], figures["period"] / LOOPS_PER_SECOND
        for attribute in Attribute:
            if figures["bonus_damage"] and figures["bonus_against"] >> attribute & 1:
                weapon.damage_bonus.add(attribute=attribute, bonus=figures["bonus_damage"])
