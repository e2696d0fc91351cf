"""The protocol's debug commands that create and kill units and set their health."""

import math
from collections.abc import Sequence
from typing import Any

from sc2agents.sim.enums import ENEMY, NEUTRAL, NOBODY, PLAYER
from sc2agents.sim.server.match import Match, UnsupportedError
from sc2agents.sim.state import MAX_UNITS

_OWNERS = {0: NEUTRAL, PLAYER: PLAYER, ENEMY: ENEMY, NEUTRAL: NEUTRAL}


def run_debug_commands(match: Match, commands: Sequence[Any]) -> None:
    for command in commands:
        name = command.WhichOneof("command")
        if name == "create_unit":
            _create(match, command.create_unit)
        elif name == "kill_unit":
            for tag in command.kill_unit.tag:
                _set_health(match, tag, 0.0)
        elif name == "unit_value" and command.unit_value.unit_value == command.unit_value.Life:
            _set_health(match, command.unit_value.unit_tag, command.unit_value.value)
        else:
            raise UnsupportedError(
                f"The debug command {name} is unsupported. "
                "Use create_unit, kill_unit, or unit_value with Life."
            )


def _create(match: Match, order: Any) -> None:
    types, names = match.scenario.types, match.scenario.type_names
    type_ids = types["type_id"].tolist()
    if order.unit_type not in type_ids:
        known = ", ".join(f"{name} ({id_})" for name, id_ in zip(names, type_ids, strict=True))
        raise UnsupportedError(f"Unit type {order.unit_type} is unsupported. There are: {known}.")
    if order.owner not in _OWNERS or not math.isfinite(order.pos.x + order.pos.y):
        raise UnsupportedError("create_unit needs a finite position and owner 1, 2 or 16.")
    kind = type_ids.index(order.unit_type)
    owner = NEUTRAL if types["invulnerable"][kind] else _OWNERS[order.owner]
    for _ in range(order.quantity):
        if match.games.create_unit(kind, owner, (order.pos.x, order.pos.y)) == NOBODY:
            raise UnsupportedError(
                f"There is no room for another {names[kind]}: a building needs a free site, "
                f"and more than {MAX_UNITS} units are unsupported."
            )


def _set_health(match: Match, tag: int, health: float) -> None:
    """A unit left with none dies in the next loop."""
    slot = match.games.find(tag)
    if slot != NOBODY and not math.isnan(health):
        full = match.scenario.types["health"][match.units["kind"][slot]]
        match.units["health"][slot] = min(max(health, 0.0), full)
        match.game["casualties"] |= health <= 0
