"""A unit's weapon, loop by loop: closing in, aiming, the wind-up, the hit and the backswing."""

import math

from sc2agents.sim.enums import NOBODY, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders, targeting
from sc2agents.sim.rules.fog import can_see
from sc2agents.sim.rules.geometry import direction, is_within, length
from sc2agents.sim.rules.steering import turn_towards
from sc2agents.sim.rules.weapons import strike
from sc2agents.sim.state import Game, Unit


@kernel
def fight(game: Game, unit: Unit) -> None:
    """One loop. It leaves the unit `engaged`, or free to chase its target or obey its order."""
    if not unit.windup:
        # What is left of a loop carries into the next period if the unit fires at once.
        unit.cooldown = unit.cooldown - 1 if unit.cooldown > 0 else 0.0
    if unit.backswing:
        unit.backswing -= 1
        unit.in_reach = False  # To stay where it is, it needs its target in true range again.
    former = unit.target
    if unit.order.task == Task.ATTACK:
        targeting.aim_at(unit, unit.order.target)
    elif targeting.acts_unasked(game, unit):
        targeting.choose_target(game, unit)
        if unit.walking and unit.target != former:
            return  # It takes one step towards a foe that it spots, even one in range.
    unit.engaged = targeting.is_busy(unit)
    if unit.windup:
        unit.windup -= 1
        if not unit.windup:
            strike(game, unit, game.units[unit.target])
    elif unit.target != NOBODY and not unit.backswing:
        _engage(game, unit, game.units[unit.target])


@kernel
def _engage(game: Game, unit: Unit, target: Unit) -> None:
    """A unit that has come into range stays, and fires, until its target is well out of it."""
    weapon = game.types[unit.kind]
    slop = game.rules.range_slop if unit.in_reach and not weapon.exact_range else 0.0
    unit.in_reach = is_within(game, unit, target, weapon.range + slop)
    if target.hidden or not can_see(game, unit.owner, target):
        _lose_target(game, unit, target)
    elif unit.in_reach:
        unit.engaged = True
        is_aimed = turn_towards(game, unit, direction(target.x - unit.x, target.y - unit.y))
        if is_aimed and unit.cooldown <= 0:
            unit.windup = math.ceil(weapon.damage_point)
            if not unit.windup:
                strike(game, unit, target)
    elif targeting.stands_fast(game, unit):
        _lose_target(game, unit, target)
    elif (
        unit.order.task == Task.IDLE
        and length(unit.x - unit.home_x, unit.y - unit.home_y) > game.rules.leash
    ):
        home = orders.draft(game, Task.MOVE, unit.home_x, unit.home_y, NOBODY)
        orders.give(game, unit, home, False)


@kernel
def _lose_target(game: Game, unit: Unit, target: Unit) -> None:
    """One that was ordered to attack it goes on to where it last was, if it can walk."""
    unit.target, unit.must_scan = NOBODY, True
    if unit.order.task != Task.ATTACK:
        return
    if target.hidden or unit.queued or targeting.stands_fast(game, unit):
        orders.finish(game, unit)
    else:
        task = Task.MOVE if targeting.is_passive(game, unit) else Task.ATTACK_MOVE
        orders.give(game, unit, orders.draft(game, task, target.x, target.y, NOBODY), False)
