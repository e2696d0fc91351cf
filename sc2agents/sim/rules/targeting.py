"""Whom a unit attacks when nobody has told it: by looking round, or because it hears of a hit."""

import math

from sc2agents.sim.enums import ENEMY, NEUTRAL, NOBODY, PLAYER, Task
from sc2agents.sim.jit import inlined, kernel
from sc2agents.sim.rules.fog import can_see
from sc2agents.sim.rules.geometry import is_within
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.unit_type import UnitType

_LOOKS_BEYOND_RANGE = 0.5  # At least, whatever its scan range.
_FARTHEST_SQUARED = 1e6  # More than any two units are apart, so that distance only breaks ties.


@kernel
def can_hit(game: Game, weapon: UnitType, other: Unit) -> bool:
    body = game.types[other.kind]
    return not body.invulnerable and (weapon.hits_air if body.flying else weapon.hits_ground)


@kernel
def foes_of(game: Game, owner: int) -> range:
    """Their positions in `game.fighters`."""
    first = game.own_count if owner == PLAYER else 0
    return range(first, game.own_count if owner == ENEMY else game.fighter_count)


@kernel
def is_exposed(game: Game, weapon: UnitType, foe: Unit) -> bool:
    return foe.health > 0 and not foe.hidden and can_hit(game, weapon, foe)


@kernel
def is_passive(game: Game, unit: Unit) -> bool:
    """Whether it starts no fight when it has no order."""
    return game.types[unit.kind].passive or unit.owner & (NEUTRAL | game.setup.passive_owners) != 0


@kernel
def acts_unasked(game: Game, unit: Unit) -> bool:
    """Whether it looks for someone to fight or heal."""
    task = unit.order.task
    if task == Task.IDLE or task == Task.PATROL or task == Task.HOLD:
        return game.types[unit.kind].turret or not is_passive(game, unit)
    return task == Task.ATTACK_MOVE


@kernel
def is_scanning(game: Game, unit: Unit) -> bool:
    return unit.scan_phase == game.scan_phase


@kernel
def stands_fast(game: Game, unit: Unit) -> bool:
    """Whether it fights only what is in range."""
    if unit.order.task == Task.IDLE and is_passive(game, unit):
        return True
    return unit.order.task == Task.HOLD or game.types[unit.kind].speed == 0


@kernel
def is_busy(unit: Unit) -> bool:
    """While it is, a change of target has to wait."""
    return unit.windup > 0 or unit.backswing > 0


@kernel
def aim_at(unit: Unit, slot: int) -> None:
    if slot != unit.target:
        unit.target, unit.in_reach, unit.starting = slot, False, True


@kernel
def choose_target(game: Game, unit: Unit) -> None:
    """For each loop of a unit that acts unasked."""
    if unit.next_target != NOBODY and not is_busy(unit):
        aim_at(unit, unit.next_target)
        aim_at(unit, _best_target(game, unit, False))  # A better one may have come meanwhile.
        unit.next_target, unit.must_scan = NOBODY, False
    elif is_scanning(game, unit) or (unit.must_scan and not is_busy(unit)):
        _turn_to(unit, _best_target(game, unit, True))
        unit.must_scan = False


@kernel
def _turn_to(unit: Unit, slot: int) -> None:
    if not is_busy(unit):
        aim_at(unit, slot)
    elif slot != unit.target:
        unit.next_target = slot


@kernel
def _best_target(game: Game, unit: Unit, is_loyal: bool) -> int:
    """Among its present target, however far off, and the foes in its scan range."""
    weapon, best, most = game.types[unit.kind], unit.target, -math.inf
    if best != NOBODY:
        most = _appeal(game, unit, game.units[best], is_loyal)
        if most > _rank(game.top_priority, True, 1) * _FARTHEST_SQUARED:
            return best  # No other foe can rank as high.
    reach = weapon.range
    if not stands_fast(game, unit):
        reach = max(weapon.scan_range, weapon.range + _LOOKS_BEYOND_RANGE)
    for position in foes_of(game, unit.owner):
        foe = game.units[game.fighters[position]]
        if is_within(game, unit, foe, reach):
            appeal = _appeal(game, unit, foe, is_loyal)
            if appeal > most and is_exposed(game, weapon, foe) and can_see(game, unit.owner, foe):
                best, most = foe.slot, appeal
    return best


@inlined
def _appeal(game: Game, unit: Unit, foe: Unit, is_loyal: bool) -> float:
    """The highest is attacked first.

    Priority counts most. Then comes a threat, then its present target if that is in range and it
    `is_loyal`, then any foe in range, and last the nearest.
    """
    in_range = is_within(game, unit, foe, game.types[unit.kind].range)
    nearness = in_range + (in_range & is_loyal & (foe.slot == unit.target))
    rank = _rank(game.types[foe.kind].priority, _threatens(game, foe, unit), nearness)
    return rank * _FARTHEST_SQUARED - (foe.x - unit.x) ** 2 - (foe.y - unit.y) ** 2


@kernel
def _rank(priority: int, threatens: bool, nearness: int) -> int:
    """`nearness` is 0 out of range, 1 in range, and 2 for a target that is kept."""
    return 3 * (2 * priority + threatens) + nearness


@kernel
def _threatens(game: Game, foe: Unit, unit: Unit) -> bool:
    """One that fires only on order, as SMAC's agents do, threatens just the unit it aims at."""
    shape = game.types[foe.kind]
    fires_unasked = (shape.damage > 0) & (shape.turret | (not is_passive(game, foe)))
    return fires_unasked | shape.always_threatens | (foe.target == unit.slot)


@kernel
def raise_alarm(game: Game, victim: Unit, attacker: Unit) -> None:
    """A hit tells the victim of its attacker, and now and then the allies round it too."""
    is_deaf = victim.owner & (NEUTRAL | game.setup.passive_owners)
    if is_deaf or attacker.health <= 0 or not can_see(game, victim.owner, attacker):
        return
    _hear_of(game, victim, attacker)
    if not _may_call(game, victim, attacker):
        return
    for position in foes_of(game, PLAYER + ENEMY - victim.owner):
        ally = game.units[game.fighters[position]]
        if ally.slot != victim.slot and is_within(game, ally, victim, game.rules.help_range):
            _hear_of(game, ally, attacker)


@kernel
def _may_call(game: Game, victim: Unit, attacker: Unit) -> bool:
    """Notes the call, unless it has lately called about this attacker, or about too many."""
    for call in victim.calls:
        if call.until > game.loop and call.attacker == attacker.slot:
            return False
    for call in victim.calls:
        if call.until <= game.loop:
            call.attacker, call.until = attacker.slot, game.loop + game.rules.help_loops
            return True
    return False


@kernel
def _hear_of(game: Game, unit: Unit, attacker: Unit) -> None:
    weapon = game.types[unit.kind]
    if unit.target == attacker.slot:
        return
    if not (acts_unasked(game, unit) and can_hit(game, weapon, attacker)):
        return
    in_range = is_within(game, unit, attacker, weapon.range)
    if stands_fast(game, unit) and not in_range:
        return
    if unit.target != NOBODY:
        present = _appeal(game, unit, game.units[unit.target], True)
        if _appeal(game, unit, attacker, True) <= present:
            return
    _turn_to(unit, attacker.slot)
    unit.engaged = in_range or is_busy(unit)  # It stops at once, even if it has had its turn.
