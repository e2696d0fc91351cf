"""The protocol's `ResponseData`: the abilities, unit types and buffs."""

from typing import Any

from pysc2.lib import actions, buffs
from s2clientprotocol import data_pb2 as data

from sc2agents.sim import abilities
from sc2agents.sim.enums import NONE, Attribute, Command
from sc2agents.sim.observe.rendering import CARRYING_GAS, CARRYING_MINERALS
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import LOOPS_PER_SECOND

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


def write_data(scenario: Scenario, request: Any, response: Any) -> None:
    if request.ability_id:
        _write_abilities(scenario, response)
    if request.unit_type_id:
        for kind in range(len(scenario.types)):
            _write_unit_type(scenario, kind, response.units.add())
    if request.buff_id:
        for buff in (CARRYING_MINERALS, CARRYING_GAS):
            response.buffs.add(buff_id=buff, name=buffs.Buffs(buff).name)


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
    type_ids = scenario.types["type_id"]
    if figures["requires"] != NONE:
        entry.tech_requirement = type_ids[figures["requires"]]
    if figures["flying"] and figures["morphs_to"] != NONE:
        entry.unit_alias = type_ids[figures["morphs_to"]]
        entry.tech_alias.append(entry.unit_alias)
    if figures["damage"]:
        reach = data.Weapon.Any if figures["hits_air"] else data.Weapon.Ground
        reach = reach if figures["hits_ground"] else data.Weapon.Air
        weapon = entry.weapons.add(type=reach, attacks=figures["hits"], damage=figures["damage"])
        weapon.range, weapon.speed = figures["range"], figures["period"] / LOOPS_PER_SECOND
        for attribute in Attribute:
            if figures["bonus_damage"] and figures["bonus_against"] >> attribute & 1:
                weapon.damage_bonus.add(attribute=attribute, bonus=figures["bonus_damage"])
