"""A scenario's places, and its choices of units."""

import math

from sc2agents.sim.enums import ENEMY, PLAYER, Form, Role
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import chance
from sc2agents.sim.rules.geometry import contains, length
from sc2agents.sim.rules.terrain import blocks_at
from sc2agents.sim.script import Action, Filter, Place
from sc2agents.sim.state import Game, Unit

# Distance rules are met by redrawing. A crowded field may make that impossible, and then the
# last draw stands.
_MAX_DRAWS = 200


@kernel
def matches(who: Filter, kind: int, owner: int, label: int) -> bool:
    return who.owners & owner != 0 and (who.kinds >> kind) & (who.labels >> label) & 1 == 1


@kernel
def is_one_of(game: Game, who: Filter, unit: Unit) -> bool:
    if who.role == Role.ANY:
        return matches(who, unit.kind, unit.owner, unit.label)
    if who.role == Role.SPAWNED:
        return unit.addressed
    return unit.slot == (game.cause.slot if who.role == Role.IT else game.cause.reached)


@kernel
def lies_in(game: Game, place: Place, x: float, y: float, margin: float) -> bool:
    """In the place, or at most `margin` from it."""
    if length(x - place.hole_x, y - place.hole_y) < place.hole_radius:
        return False
    if place.form == Form.POINT_DRAWN:
        point = game.points[place.point]
        return length(x - point.x, y - point.y) <= margin
    if place.form == Form.RING:
        return place.inner - margin <= length(x - place.x, y - place.y) <= place.outer + margin
    box = place.box
    apart_x, apart_y = max(box.left - x, x - box.right, 0.0), max(box.bottom - y, y - box.top, 0.0)
    return length(apart_x, apart_y) <= margin


@kernel
def draw(game: Game, action: Action, index: int) -> tuple[float, float]:
    """A point for the unit that comes `index`th, on open ground and clear of both sides."""
    return _draw(game, action, action.places.first + min(index, action.places.count - 1))


@kernel
def _draw(game: Game, action: Action, row: int) -> tuple[float, float]:
    place = game.places[row]
    if place.form == Form.POINT_DRAWN:
        return game.points[place.point].x, game.points[place.point].y
    if place.form == Form.AT_IT:
        return game.cause.x, game.cause.y
    x, y = place.box.left, place.box.bottom
    if place.form == Form.BOX and x == place.box.right and y == place.box.top:
        return x, y
    for _ in range(_MAX_DRAWS):
        x, y = _any_point_in(game, place)
        if (
            length(x - place.hole_x, y - place.hole_y) >= place.hole_radius
            and contains(game.setup.playable, x, y)
            and not blocks_at(game, x, y)
            and _keeps_away(game, action, x, y)
        ):
            break
    return x, y


@kernel
def _any_point_in(game: Game, place: Place) -> tuple[float, float]:
    if place.form == Form.BOX:
        box = place.box
        return chance.uniform(game, box.left, box.right), chance.uniform(game, box.bottom, box.top)
    angle, share = chance.uniform(game, 0.0, 2 * math.pi), chance.uniform(game, 0.0, 1.0)
    # The real map draws a ring's distance evenly. In a disc, that would crowd the centre.
    share = share if place.inner else math.sqrt(share)
    distance = place.inner + share * (place.outer - place.inner)
    return place.x + distance * math.cos(angle), place.y + distance * math.sin(angle)


@kernel
def _keeps_away(game: Game, action: Action, x: float, y: float) -> bool:
    for slot in game.living:
        unit = game.units[slot]
        room = action.from_agent * (unit.owner == PLAYER) + action.from_enemy * (
            unit.owner == ENEMY
        )
        if (unit.x - x) ** 2 + (unit.y - y) ** 2 < room**2:
            return False
    return True


@kernel
def redraw_point(game: Game, action: Action) -> None:
    """In one of its regions at random, but not in one that an earlier point has taken."""
    point = game.points[action.choice]
    for _ in range(_MAX_DRAWS):
        point.chosen = point.options.first + chance.below(game, point.options.count)
        taken = False
        for earlier in range(action.choice):
            taken |= game.places[game.points[earlier].chosen].region == (
                game.places[point.chosen].region
            )
        if not taken:
            break
    point.x, point.y = _draw(game, action, point.chosen)
