"""Units that spend energy on their allies' life."""

import math

from sc2agents.sim.enums import NOBODY, PLAYER, Attribute, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders
from sc2agents.sim.rules.geometry import gap, is_within
from sc2agents.sim.rules.targeting import acts_unasked, foes_of, is_scanning, stands_fast
from sc2agents.sim.state import Game, Unit


@kernel
def can_heal(game: Game, healer: Unit, other: Unit) -> bool:
    body = game.types[other.kind]
    return (
        other.owner == healer.owner
        and other.slot != healer.slot
        and body.attributes >> Attribute.BIOLOGICAL.value & 1 == 1
        and not (body.structure or other.hidden)
        and 0 < other.health < body.health
    )


@kernel
def tend(game: Game, unit: Unit) -> None:
    """One loop. It leaves the healer `engaged`, or else free to follow its patient or its order."""
    shape, ordered = game.types[unit.kind], unit.order.task == Task.HEAL
    if ordered:
        unit.patient = unit.order.target
    elif unit.patient == NOBODY and acts_unasked(game, unit) and is_scanning(game, unit):
        unit.patient = _neediest(game, unit) if unit.energy >= shape.heal_energy else NOBODY
        unit.in_reach = False
        unit.engaged = unit.order.task == Task.ATTACK_MOVE and _has_met_foe(game, unit)
    if unit.patient == NOBODY:
        return
    patient = game.units[unit.patient]
    reach = shape.heal_range + game.rules.heal_slop * unit.in_reach
    unit.engaged = unit.in_reach = is_within(game, unit, patient, reach)
    can_go_on = can_heal(game, unit, patient) and unit.energy >= shape.heal_rate * shape.heal_cost
    if can_go_on and unit.in_reach and patient.healed_in != game.loop:  # One healer at a time.
        _mend(game, unit, patient)
    elif not can_go_on or unit.in_reach or stands_fast(game, unit):
        unit.patient = NOBODY
        if ordered:
            orders.finish(game, unit)


@kernel
def _has_met_foe(game: Game, healer: Unit) -> bool:
    """On an attack-move, a unit with no weapon waits while a foe is near."""
    for position in foes_of(game, healer.owner):
        foe = game.units[game.fighters[position]]
        if is_within(game, healer, foe, game.types[healer.kind].scan_range):
            return True
    return False


@kernel
def _mend(game: Game, healer: Unit, patient: Unit) -> None:
    shape = game.types[healer.kind]
    life = min(shape.heal_rate, game.types[patient.kind].health - patient.health)
    patient.health += life
    healer.energy -= life * shape.heal_cost
    patient.healed_in = game.loop
    game.healed.life += life * (patient.owner == PLAYER)


@kernel
def _neediest(game: Game, healer: Unit) -> int:
    """In scan range and with no other healer: the lowest share of life, then the nearest."""
    shape = game.types[healer.kind]
    reach = shape.heal_range if stands_fast(game, healer) else shape.scan_range
    best, least = NOBODY, (math.inf, math.inf)
    for slot in game.movers:
        other = game.units[slot]
        if can_heal(game, healer, other) and other.healed_in < game.loop - 1:
            need = other.health / game.types[other.kind].health, gap(game, healer, other)
            if need[1] <= reach and need < least:
                best, least = slot, need
    return best
