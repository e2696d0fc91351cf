"""What a hit does, and how units recover from it."""

from sc2agents.sim.enums import NOBODY, PLAYER
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.alerts import alert_to_attack
from sc2agents.sim.rules.geometry import distance_to_edge
from sc2agents.sim.rules.targeting import foes_of, is_exposed, raise_alarm
from sc2agents.sim.rules.terrain import is_high
from sc2agents.sim.state import Game, Unit


@kernel
def recover(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    unit.health = min(unit.health + shape.regeneration, shape.health)
    unit.energy = min(unit.energy + shape.energy_regeneration, shape.energy)
    if game.loop >= unit.shields_rest_until:
        unit.shields = min(unit.shields + game.rules.shield_regeneration, shape.shields)


@kernel
def blast(game: Game, kind: int, owner: int, x: float, y: float, spared: int) -> None:
    """Splash round (x, y), on that level of the ground."""
    weapon, high = game.types[kind], is_high(game, x, y)
    for position in foes_of(game, owner):
        other = game.units[game.fighters[position]]
        if other.slot == spared or not is_exposed(game, weapon, other):
            continue
        body = game.types[other.kind]
        if distance_to_edge(body, x - other.x, y - other.y) <= weapon.splash and (
            body.flying or is_high(game, other.x, other.y) == high
        ):
            hurt(game, other, kind, owner, NOBODY)


@kernel
def hurt(game: Game, victim: Unit, kind: int, owner: int, attacker: int) -> None:
    """One hit. Shields take it first, and armour counts only against what gets through."""
    weapon, body = game.types[kind], game.types[victim.kind]
    if victim.health <= 0 or body.invulnerable:
        return
    damage = weapon.damage + weapon.bonus_damage * (body.attributes & weapon.bonus_against != 0)
    if body.structure and weapon.structure_damage:
        damage = weapon.structure_damage
    absorbed, wound = min(damage, victim.shields), 0.0
    if damage > absorbed:
        least = 0.0 if absorbed else game.rules.minimum_damage
        wound = min(max(damage - absorbed - body.armor, least), victim.health)
    victim.shields -= absorbed
    victim.health -= wound
    victim.killer, victim.shields_rest_until = owner, game.loop + game.rules.shield_delay_loops
    game.casualties |= victim.health <= 0
    if victim.owner == PLAYER or owner == PLAYER:
        taken = victim.owner == PLAYER
        total = game.damage_taken if taken else game.damage_dealt
        total.life += wound
        total.shields += absorbed
        rate = game.setup.damage_taken if taken else game.setup.damage_dealt
        game.score += rate * (wound + absorbed)
    if victim.owner == PLAYER != owner:
        alert_to_attack(game, victim)
    if attacker != NOBODY and owner != victim.owner:
        raise_alarm(game, victim, game.units[attacker])
