"""How a hit gets to its target: at once, as a missile, or along a beam."""

import math

from sc2agents.sim.enums import NOBODY
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import chance
from sc2agents.sim.rules.damage import blast, hurt
from sc2agents.sim.rules.geometry import clamp, distance_to_edge, is_within, length
from sc2agents.sim.rules.targeting import foes_of, is_exposed
from sc2agents.sim.state import Game, Shot, Unit


@kernel
def strike(game: Game, unit: Unit, target: Unit) -> None:
    """The raised weapon comes down. Its later hits, if they take time, raise it again."""
    weapon = game.types[unit.kind]
    if target.health <= 0 or (
        weapon.exact_range and not is_within(game, unit, target, weapon.range)
    ):
        unit.hits_left = 0  # No shot is wasted on a unit that has died in this loop.
        return
    if weapon.explodes:
        unit.health, game.casualties = 0.0, True  # It does so as it dies.
        return
    if unit.hits_left:
        unit.cooldown -= weapon.hit_interval
    else:
        _begin_attack(game, unit)
    while unit.hits_left:
        unit.hits_left -= 1
        if weapon.beam_reach:
            _sweep(game, unit, target, 1.0 if unit.hits_left % 2 else -1.0)
        flies = weapon.missile_speed > 0 and not is_within(
            game, unit, target, game.rules.point_blank
        )
        _send(game, unit, target, game.rules.launch_loops if flies else weapon.hit_delay)
        if unit.hits_left and weapon.hit_interval:
            unit.windup = weapon.hit_interval
            return
    since_first = (weapon.hits - 1) * weapon.hit_interval
    unit.backswing = max(min(weapon.backswing - since_first, math.ceil(unit.cooldown)), 0)


@kernel
def _begin_attack(game: Game, unit: Unit) -> None:
    weapon, rules = game.types[unit.kind], game.rules
    jitter = chance.uniform(game, rules.period_jitter_low, rules.period_jitter_high)
    unit.cooldown += weapon.period + jitter - math.ceil(weapon.damage_point)
    unit.hits_left = weapon.hits


@kernel
def _sweep(game: Game, unit: Unit, target: Unit, direction: float) -> None:
    """A beam crosses the target, square to the line of fire, and burns who else stands there."""
    weapon = game.types[unit.kind]
    along_x, along_y = -direction * unit.facing_y, direction * unit.facing_x
    for position in foes_of(game, unit.owner):
        other = game.units[game.fighters[position]]
        if other.slot == target.slot or not is_exposed(game, weapon, other):
            continue
        x, y = other.x - target.x, other.y - target.y
        along = clamp(x * along_x + y * along_y, -weapon.beam_reach, weapon.beam_reach)
        apart = distance_to_edge(game.types[other.kind], along * along_x - x, along * along_y - y)
        if apart <= weapon.beam_width:
            passes_in = weapon.beam_time * (along / weapon.beam_reach + 1) / 2
            _send(game, unit, other, int(passes_in) + weapon.beam_delay)


@kernel
def _send(game: Game, unit: Unit, target: Unit, delay: int) -> None:
    if not delay or game.shot_count == len(game.shots):
        _land(game, target, unit.kind, unit.owner, unit.slot)
        return
    shot = game.shots[game.shot_count]
    game.shot_count += 1
    shot.x, shot.y, shot.kind, shot.owner = unit.x, unit.y, unit.kind, unit.owner
    shot.shooter, shot.target, shot.launch_in = unit.slot, target.slot, delay


@kernel
def _land(game: Game, target: Unit, kind: int, owner: int, shooter: int) -> None:
    hurt(game, target, kind, owner, shooter)
    if game.types[kind].splash:
        blast(game, kind, owner, target.x, target.y, target.slot)


@kernel
def fly_shots(game: Game) -> None:
    flying = 0
    for index in range(game.shot_count):
        if game.shots[index].target != NOBODY and _fly(game, game.shots[index]):
            game.shots[flying] = game.shots[index]
            flying += 1
    game.shot_count = flying


@kernel
def _fly(game: Game, shot: Shot) -> bool:
    """False once it has landed."""
    if shot.launch_in:
        shot.launch_in -= 1
        return True
    target, speed = game.units[shot.target], game.types[shot.kind].missile_speed
    distance = length(target.x - shot.x, target.y - shot.y)
    if distance <= speed or not speed:
        _land(game, target, shot.kind, shot.owner, shot.shooter)
        return False
    shot.x += (target.x - shot.x) * speed / distance
    shot.y += (target.y - shot.y) * speed / distance
    return True
