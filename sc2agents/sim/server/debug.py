"""The protocol's debug commands."""

import math
from collections.abc import Sequence

from s2clientprotocol import debug_pb2 as debug

from sc2agents.sim.enums import ENEMY, NEUTRAL, NOBODY, PLAYER, Outcome
from sc2agents.sim.rules.actions import end_episode
from sc2agents.sim.server.match import Match
from sc2agents.sim.server.messages import UnsupportedError
from sc2agents.sim.state import MAX_UNITS

_OWNERS = {0: NEUTRAL, PLAYER: PLAYER, ENEMY: ENEMY, NEUTRAL: NEUTRAL}
_VITALS = {
    debug.DebugSetUnitValue.Life: "health",
    debug.DebugSetUnitValue.Shields: "shields",
    debug.DebugSetUnitValue.Energy: "energy",
}
_GIFTS = {
    debug.minerals: ["minerals"],
    debug.gas: ["gas"],
    debug.all_resources: ["minerals", "gas"],
}
_GIFT, _LARGEST_BANK = 5000, 10**9


def run_debug_commands(match: Match, commands: Sequence[debug.DebugCommand]) -> None:
    """Carries out each command, or raises `UnsupportedError` with its name."""
    for command in commands:
        name = command.WhichOneof("command")
        if name == "create_unit":
            _create(match, command.create_unit)
        elif name == "kill_unit":
            for tag in command.kill_unit.tag:
                _set_vital(match, tag, "health", 0.0)
        elif name == "unit_value":
            order = command.unit_value
            _set_vital(match, order.unit_tag, _VITALS[order.unit_value], order.value)
        elif name == "game_state":
            _cheat(match, command.game_state)
        elif name == "score" and math.isfinite(command.score.score):
            match.game.score = command.score.score
        elif name == "end_game":
            won = command.end_game.end_result == debug.DebugEndGame.DeclareVictory
            end_episode(match.game, Outcome.VICTORY if won else Outcome.DEFEAT)
        elif name != "draw":  # There is nothing to draw on, as in a headless game.
            raise UnsupportedError(f"This debug command, {name}, is unsupported.")


def _cheat(match: Match, cheat: int) -> None:
    if cheat == debug.show_map:
        match.set_fog(not match.game.setup.fog)
    elif cheat in _GIFTS:
        for resource in _GIFTS[cheat]:
            setattr(match.game, resource, min(match.game[resource] + _GIFT, _LARGEST_BANK))
    else:
        name = debug.DebugGameState.Name
        known = ", ".join(map(name, (debug.show_map, *_GIFTS)))
        raise UnsupportedError(f"The game_state {name(cheat)} is unsupported. There are: {known}.")


def _create(match: Match, order: debug.DebugCreateUnit) -> None:
    types, names = match.scenario.types, match.scenario.type_names
    type_ids, point = types["type_id"].tolist(), match.frame.read(order.pos)
    if order.unit_type not in type_ids:
        known = ", ".join(f"{name} ({id_})" for name, id_ in zip(names, type_ids, strict=True))
        raise UnsupportedError(f"Unit type {order.unit_type} is unsupported. There are: {known}.")
    if order.owner not in _OWNERS or point is None:
        raise UnsupportedError("create_unit needs a finite position and owner 1, 2 or 16.")
    kind = type_ids.index(order.unit_type)
    owner = NEUTRAL if types["invulnerable"][kind] else _OWNERS[order.owner]
    if owner != NEUTRAL:
        match.prepare_for_units()
    for _ in range(order.quantity):
        if match.games.create_unit(kind, owner, point) == NOBODY:
            raise UnsupportedError(
                f"There is no room for another {names[kind]}: a building needs a free site, "
                f"and more than {MAX_UNITS} units are unsupported."
            )


def _set_vital(match: Match, tag: int, vital: str, value: float) -> None:
    """A unit left with no health dies in the next loop."""
    slot = match.games.find(tag)
    if slot != NOBODY and not math.isnan(value):
        full = match.scenario.types[vital][match.units["kind"][slot]]
        match.units[vital][slot] = min(max(value, 0.0), full)
        match.game.casualties |= match.units["health"][slot] <= 0
