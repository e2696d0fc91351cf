"""Answers `query`: how far a walk is, where a building fits, and what a unit can do."""

import math

import numpy as np
from s2clientprotocol import query_pb2

from sc2agents.sim import abilities
from sc2agents.sim.enums import FOOTPRINT, NOBODY, NONE, PLAYER, Command, Result
from sc2agents.sim.rules.geometry import cell_at
from sc2agents.sim.server.match import Match
from sc2agents.sim.server.messages import UnsupportedError
from sc2agents.sim.single import Point

MAX_QUERIES = 2**16  # One for each cell of the largest map.
_WALKER = "Marine"  # Walks a path that starts at a point.


def answer(
    match: Match, request: query_pb2.RequestQuery, response: query_pb2.ResponseQuery
) -> None:
    """Answers each of the request's queries, in order."""
    if len(request.pathing) + len(request.abilities) + len(request.placements) > MAX_QUERIES:
        raise UnsupportedError(f"More than {MAX_QUERIES:,} queries at once are unsupported.")
    for_free = request.ignore_resource_requirements
    for query in request.pathing:
        distance = _distance(match, query)
        response.pathing.add(distance=distance if math.isfinite(distance) else 0)
    for query in request.abilities:
        _write_abilities(match, query.unit_tag, for_free, response.abilities.add())
    for query in request.placements:
        response.placements.add(result=_placement(match, query, for_free))


def _distance(match: Match, query: query_pb2.RequestQueryPathing) -> float:
    """Returns the length of the walk, which is infinite if there is none."""
    kind, start = match.scenario.type_names.index(_WALKER), match.frame.read(query.start_pos)
    if query.HasField("unit_tag"):
        slot = match.find_known(query.unit_tag)
        if slot == NOBODY:
            return math.inf
        unit = match.units[slot]
        kind, start = unit["kind"], (unit["x"], unit["y"])
    end = match.frame.read(query.end_pos)
    if start is None or end is None:
        return math.inf
    door = start if match.scenario.types["flying"][kind] else _outside_buildings(match, start, end)
    return math.dist(start, door) + match.games.path_length(kind, door, end)


def _outside_buildings(match: Match, start: Point, end: Point) -> Point:
    """Bots measure from the middle of their town hall. This is where such a walk would leave it."""
    game = match.game
    cell = cell_at(game, *start)
    if not game.blocked[cell] & FOOTPRINT:
        return start
    covered = np.pad(game.footprints == game.footprints[cell], 1)
    beside = covered[:-2, 1:-1] | covered[2:, 1:-1] | covered[1:-1, :-2] | covered[1:-1, 2:]
    doors = [(x + 0.5, y + 0.5) for y, x in np.argwhere(beside & (game.blocked == 0))]
    return min(doors, key=lambda door: math.dist(start, door) + math.dist(door, end), default=start)


def _write_abilities(
    match: Match, tag: int, for_free: bool, entry: query_pb2.ResponseQueryAvailableAbilities
) -> None:
    entry.unit_tag, slot = tag, match.find_known(tag)
    if slot == NOBODY:
        return
    kind = match.units["kind"][slot]
    entry.unit_type_id = match.scenario.types["type_id"][kind]
    if match.units["owner"][slot] == PLAYER:
        for command in match.games.commands_of(slot, for_free):
            entry.abilities.add(
                ability_id=match.ability_of(kind, command),
                requires_point=command in abilities.NEEDS_TARGET,
            )


def _placement(
    match: Match, query: query_pb2.RequestQueryBuildingPlacement, for_free: bool
) -> Result:
    command = abilities.COMMAND_OF_ABILITY.get(abilities.general_ability(query.ability_id))
    types, point = match.scenario.types, match.frame.read(query.target_pos)
    if command is None:
        return Result.NotSupported
    lands = command == Command.LAND
    kind = _landed_kind(match, query) if lands else match.scenario.setup["products"][command]
    if kind == NONE or not types["structure"][kind]:
        return Result.NotSupported
    if not (for_free or lands) and match.game.minerals < types["minerals"][kind]:
        return Result.NotEnoughMinerals
    return match.games.check_site(kind, point) if point else Result.CantBuildLocationInvalid


def _landed_kind(match: Match, query: query_pb2.RequestQueryBuildingPlacement) -> int:
    """Of the unit that is named, or else of the building whose own ability is."""
    types, slot = match.scenario.types, match.find_known(query.placing_unit_tag)
    for kind in np.flatnonzero(types["commands"] >> Command.LAND & 1).tolist():
        is_named = slot != NOBODY and match.units["kind"][slot] == kind
        if is_named or match.ability_of(kind, Command.LAND) == query.ability_id:
            return int(types["morphs_to"][kind])
    return NONE
