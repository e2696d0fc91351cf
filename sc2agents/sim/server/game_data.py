"""Writes `ResponseGameInfo` and `ResponseData`: the players, ground, abilities and unit types."""

import numpy as np
from pysc2.lib import actions, buffs
from s2clientprotocol import data_pb2 as data
from s2clientprotocol import raw_pb2
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim import abilities
from sc2agents.sim.enums import ENEMY, FOOTPRINT, NONE, PLAYER, Attribute, Command
from sc2agents.sim.observe.rendering import CARRYING_GAS, CARRYING_MINERALS
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.match import Match
from sc2agents.sim.server.messages import text_of, write_image
from sc2agents.sim.server.raw_frame import reported_area
from sc2agents.sim.state import LOOPS_PER_SECOND
from sc2agents.spec.view import Ground

# The game's standard keys, by which a person gives orders in PySC2's window.
_HOTKEYS = {
    Command.ATTACK: "A",
    Command.MOVE: "M",
    Command.PATROL: "P",
    Command.HOLD: "H",
    Command.STOP: "S",
    Command.GATHER: "G",
    Command.RETURN: "C",
    Command.BUILD_SUPPLY_DEPOT: "BS",
    Command.BUILD_BARRACKS: "BB",
    Command.BUILD_REFINERY: "BR",
    Command.BUILD_COMMAND_CENTER: "BC",
    Command.TRAIN_SCV: "S",
    Command.TRAIN_MARINE: "A",
    Command.RALLY_WORKERS: "Y",
    Command.RALLY_UNITS: "Y",
    Command.CANCEL_LAST: "Escape",
    Command.CANCEL: "Escape",
    Command.HALT: "T",
    Command.LIFT: "L",
    Command.LAND: "L",
    Command.HEAL: "E",
}


def unchanging_info(
    match: Match, created: api.RequestCreateGame, joined: api.RequestJoinGame
) -> api.ResponseGameInfo:
    """Returns the game info but for its pathing grid, for a match that has just begun."""
    scenario, races = match.scenario, match.scenario.races
    info = api.ResponseGameInfo(
        map_name=scenario.name,
        local_map_path=text_of(created.local_map.map_path),
        options=match.options,
    )
    info.player_info.add(
        player_id=PLAYER,
        type=api.Participant,
        race_requested=races[PLAYER],
        race_actual=races[PLAYER],
        player_name=text_of(joined.player_name) or None,
    )
    if ENEMY in races:  # The map's own computer player, as recorded. It has no AI.
        info.player_info.add(
            player_id=ENEMY, type=api.Computer, race_requested=races[ENEMY], difficulty=api.Medium
        )
    _write_ground(match, info.start_raw)
    return info


def _write_ground(match: Match, start: raw_pb2.StartRaw) -> None:
    frame, game = match.frame, match.game
    start.map_size.x, start.map_size.y = frame.size
    left, right, bottom, top = reported_area(match.scenario)
    frame.write(start.playable_area.p0, left, bottom)
    frame.write(start.playable_area.p1, right, top)
    buildable = ((game.blocked | FOOTPRINT) == FOOTPRINT) & (game.ground != Ground.RAMP)
    write_image(start, "placement_grid", frame.grid(buildable))
    write_image(start, "terrain_height", frame.grid(frame.height_bytes))
    enemies = match.units[match.units["alive"] & (match.units["owner"] == ENEMY)]
    if len(enemies):
        middle = np.floor([enemies["x"].mean(), enemies["y"].mean()]) + 0.5
        frame.write(start.start_locations.add(), *middle)


def write_pathing(match: Match, info: api.ResponseGameInfo) -> None:
    """Writes the pathing grid, with the buildings of the moment. python-sc2 asks each step."""
    write_image(info.start_raw, "pathing_grid", match.frame.grid(match.game.blocked == 0))


def write_data(scenario: Scenario, request: api.RequestData, response: api.ResponseData) -> None:
    """Writes the tables of abilities, unit types and buffs that the request asks for."""
    if request.ability_id:
        _write_abilities(scenario, response)
    if request.unit_type_id:
        kinds = {type_id: kind for kind, type_id in enumerate(scenario.types["type_id"].tolist())}
        # The real game lists every id, and SMACv2 counts back from the last to its map's own types.
        for type_id in range(max(kinds) + 1) if scenario.draws_teams else kinds:
            entry = response.units.add(unit_id=type_id, available=False)
            if type_id in kinds:
                _write_unit_type(scenario, kinds[type_id], entry)
    if request.buff_id:
        for buff in (CARRYING_MINERALS, CARRYING_GAS):
            response.buffs.add(buff_id=buff, name=buffs.Buffs(buff).name)


def _write_abilities(scenario: Scenario, response: api.ResponseData) -> None:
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
        forms = {other.function_type for other in functions}
        command = abilities.COMMAND_OF_ABILITY.get(abilities.general_ability(ability_id))
        response.abilities.add(
            ability_id=ability_id,
            link_name=name,
            button_name=name,
            friendly_name=name,
            remaps_to_ability_id=function.general_id or None,
            hotkey=None if command is None else _HOTKEYS.get(command),
            available=command is not None,
            target="PointOrUnit" if actions.cmd_screen in forms else "None",
            allow_minimap=actions.cmd_minimap in forms,
            is_building=ability_id in footprints,
            footprint_radius=footprints.get(ability_id),
        )


def _write_unit_type(scenario: Scenario, kind: int, entry: data.UnitTypeData) -> None:
    fields = dict(zip(scenario.types.dtype.names or (), scenario.types[kind].item(), strict=True))
    entry.unit_id, entry.name, entry.available = fields["type_id"], scenario.type_names[kind], True
    entry.mineral_cost, entry.vespene_cost = fields["minerals"], fields["gas"]
    entry.food_required, entry.food_provided = fields["supply"], fields["supply_provided"]
    entry.ability_id = abilities.ABILITIES.get(fields["made_with"], 0)
    entry.build_time = fields["build_time"]
    entry.sight_range, entry.armor = fields["sight"], fields["armor"]
    entry.movement_speed = fields["speed"] * LOOPS_PER_SECOND
    entry.has_minerals = fields["contents"] > 0 and not fields["holds_gas"]
    entry.has_vespene = fields["contents"] > 0 and fields["holds_gas"]
    entry.race = fields["race"]
    entry.attributes.extend(each for each in Attribute if fields["attributes"] >> each & 1)
    type_ids = scenario.types["type_id"]
    if fields["requires"] != NONE:
        entry.tech_requirement = type_ids[fields["requires"]]
    if fields["flying"] and fields["morphs_to"] != NONE:
        entry.unit_alias = type_ids[fields["morphs_to"]]
        entry.tech_alias.append(entry.unit_alias)
    if fields["damage"]:
        reach = data.Weapon.Any if fields["hits_air"] else data.Weapon.Ground
        reach = reach if fields["hits_ground"] else data.Weapon.Air
        weapon = entry.weapons.add(type=reach, attacks=fields["hits"], damage=fields["damage"])
        weapon.range, weapon.speed = fields["range"], fields["period"] / LOOPS_PER_SECOND
        for attribute in Attribute:
            if fields["bonus_damage"] and fields["bonus_against"] >> attribute & 1:
                weapon.damage_bonus.add(attribute=attribute, bonus=fields["bonus_damage"])
