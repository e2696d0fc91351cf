"""Picking targets, chasing, firing and taking damage."""

import math

from sc2agents.sim import chance, orders
from sc2agents.sim.enums import NEUTRAL, NOBODY, PLAYER, Kind, Task
from sc2agents.sim.geometry import EPSILON, gap, gap_to, length
from sc2agents.sim.jit import kernel
from sc2agents.sim.movement import approach, turn_towards
from sc2agents.sim.roster import nth_unit, unit_count
from sc2agents.sim.state import MAX_MISSILES, Game, Missile, Unit

_IN_RANGE = 0.02  # `approach` stops a hair short.


@kernel
def fight(game: Game, unit: Unit) -> bool:
    """One loop of the unit's weapon. True if that takes the place of its order."""
    if unit.windup:
        unit.windup -= 1
        if not unit.windup:
            _strike(game, unit, game.units[unit.target])
        unit.engaged = True
        return True
    # What is left of a loop carries into the next period if the unit fires at once.
    unit.cooldown = unit.cooldown - 1 if unit.cooldown > 0 else 0.0
    if unit.backswing:
        unit.backswing -= 1
        unit.engaged = True
        return True
    if unit.order.task == Task.ATTACK:
        unit.target = unit.order.target
    elif _picks_fights(game, unit) and (unit.must_scan or _is_scanning(game, unit)):
        _scan(game, unit)
    if unit.target == NOBODY:
        return False
    _engage(game, unit, game.units[unit.target])
    return True


@kernel
def _is_scanning(game: Game, unit: Unit) -> bool:
    return game.loop % game.rules.scan_loops == unit.scan_phase


@kernel
def _picks_fights(game: Game, unit: Unit) -> bool:
    task = unit.order.task
    if not game.types[unit.kind].damage:
        return False
    if task == Task.ATTACK_MOVE:
        return True
    return unit.kind != Kind.SCV and (task == Task.IDLE or task == Task.PATROL or task == Task.HOLD)


@kernel
def can_hit(game: Game, unit: Unit, other: Unit) -> bool:
    body = game.types[other.kind]
    return not body.invulnerable and (game.types[unit.kind].hits_air or not body.flying)


@kernel
def _is_foe(game: Game, unit: Unit, other: Unit) -> bool:
    return (
        other.owner != unit.owner
        and other.owner != NEUTRAL
        and other.health > 0
        and not other.hidden
        and can_hit(game, unit, other)
    )


@kernel
def _rank(game: Game, unit: Unit) -> int:
    """Higher is attacked first: by priority, then armed units before workers."""
    return 2 * game.types[unit.kind].priority + (unit.kind != Kind.SCV)


@kernel
def _scan(game: Game, unit: Unit) -> None:
    """Takes the best target in scan range. One that it can hit now yields only to a higher rank."""
    unit.must_scan = False
    weapon = game.types[unit.kind]
    reach = weapon.range if unit.order.task == Task.HOLD else weapon.scan_range
    best_rank, best_gap = 0, 0.0
    if unit.target != NOBODY and gap(game, unit, game.units[unit.target]) <= weapon.range:
        best_rank, best_gap = _rank(game, game.units[unit.target]), -math.inf
    for index in range(unit_count(game)):
        other = nth_unit(game, index)
        if _is_foe(game, unit, other):
            distance, rank = gap(game, unit, other), _rank(game, other)
            if distance <= reach and (rank, -distance) > (best_rank, -best_gap):
                unit.target, best_rank, best_gap = other.slot, rank, distance


@kernel
def _engage(game: Game, unit: Unit, target: Unit) -> None:
    weapon = game.types[unit.kind]
    if target.hidden:
        _lose_target(game, unit)
    elif gap(game, unit, target) <= weapon.range + _IN_RANGE:
        unit.engaged = True
        distance = max(length(target.x - unit.x, target.y - unit.y), EPSILON)
        aimed = turn_towards(
            game, unit, (target.x - unit.x) / distance, (target.y - unit.y) / distance
        )
        if aimed and unit.cooldown <= 0:
            unit.windup = math.ceil(weapon.damage_point)
            if not unit.windup:
                _strike(game, unit, target)
    elif unit.order.task == Task.HOLD:
        _lose_target(game, unit)
    elif (
        unit.order.task == Task.IDLE
        and length(unit.x - unit.home_x, unit.y - unit.home_y) > game.rules.leash
    ):
        orders.give(
            game, unit, orders.draft(game, Task.MOVE, unit.home_x, unit.home_y, NOBODY), False
        )
    else:
        approach(game, unit, game.types[target.kind], target.x, target.y, weapon.range)


@kernel
def _lose_target(game: Game, unit: Unit) -> None:
    unit.target, unit.must_scan = NOBODY, True
    if unit.order.task == Task.ATTACK:
        orders.finish(game, unit)


@kernel
def _strike(game: Game, unit: Unit, target: Unit) -> None:
    weapon, rules = game.types[unit.kind], game.rules
    distance = gap(game, unit, target)
    if target.health <= 0 or distance > weapon.range + rules.range_slop:
        return  # No shot is wasted on a unit that has died in this loop.
    if weapon.splash:
        unit.health, game.casualties = 0.0, True  # It explodes as it dies.
        return
    jitter = chance.uniform(game, rules.period_jitter_low, rules.period_jitter_high)
    unit.cooldown += weapon.period + jitter - math.ceil(weapon.damage_point)
    unit.backswing = min(weapon.backswing, int(unit.cooldown))
    unit.must_scan = True
    if weapon.missile_speed and distance > rules.point_blank and game.missile_count < MAX_MISSILES:
        missile = game.missiles[game.missile_count]
        game.missile_count += 1
        missile.x, missile.y, missile.kind, missile.owner = unit.x, unit.y, unit.kind, unit.owner
        missile.shooter = unit.slot
        missile.target = target.slot
        missile.launch_in = rules.launch_loops
    else:
        _hurt(game, target, unit.kind, unit.owner, unit.slot)


@kernel
def fly_missiles(game: Game) -> None:
    flying = 0
    for index in range(game.missile_count):
        if game.missiles[index].target != NOBODY and _fly(game, game.missiles[index]):
            game.missiles[flying] = game.missiles[index]
            flying += 1
    game.missile_count = flying


@kernel
def _fly(game: Game, missile: Missile) -> bool:
    if missile.launch_in:
        missile.launch_in -= 1
        return True
    target, speed = game.units[missile.target], game.types[missile.kind].missile_speed
    distance = length(target.x - missile.x, target.y - missile.y)
    if distance <= speed:
        _hurt(game, target, missile.kind, missile.owner, missile.shooter)
        return False
    missile.x += (target.x - missile.x) * speed / distance
    missile.y += (target.y - missile.y) * speed / distance
    return True


@kernel
def explode(game: Game, baneling: Unit) -> None:
    reach = game.types[baneling.kind].splash - baneling.radius  # The blast starts at its centre.
    for index in range(unit_count(game)):
        other = nth_unit(game, index)
        if (
            _is_foe(game, baneling, other)
            and gap_to(baneling, game.types[other.kind], other.x, other.y) <= reach
        ):
            _hurt(game, other, baneling.kind, baneling.owner, NOBODY)


@kernel
def _hurt(game: Game, victim: Unit, kind: int, owner: int, attacker: int) -> None:
    weapon, body = game.types[kind], game.types[victim.kind]
    if victim.health <= 0 or body.invulnerable:
        return
    damage = weapon.damage + weapon.light_bonus * body.light
    if body.structure and weapon.structure_damage:
        damage = weapon.structure_damage
    damage = min(max(damage - body.armor, game.rules.minimum_damage), victim.health)
    victim.health -= damage
    victim.killer = owner
    game.casualties |= victim.health <= 0
    if victim.owner == PLAYER:
        game.damage_taken += damage
    elif owner == PLAYER:
        game.damage_dealt += damage
    if attacker != NOBODY and owner != victim.owner:
        _retaliate(game, victim, attacker)


@kernel
def _retaliate(game: Game, victim: Unit, attacker: int) -> None:
    calls_for_help = game.loop >= victim.next_help_loop
    if calls_for_help:
        victim.next_help_loop = game.loop + game.rules.help_loops
    for slot in game.movers.slots[: game.movers.count]:
        ally = game.units[slot]
        if ally.owner != victim.owner or ally.target != NOBODY or not _picks_fights(game, ally):
            continue
        if slot == victim.slot or (
            calls_for_help and gap(game, ally, victim) <= game.rules.help_range
        ):
            ally.target, ally.must_scan = attacker, True
