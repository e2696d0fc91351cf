"""Buildings lifting off and landing."""

from sc2agents.sim.enums import Result
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders, roster
from sc2agents.sim.rules.movement import walk_towards
from sc2agents.sim.rules.terrain import check_site
from sc2agents.sim.state import Game, Unit


@kernel
def lift(game: Game, building: Unit) -> None:
    roster.morph(game, building)
    building.pause_left = game.rules.lift_loops


@kernel
def land_order(game: Game, unit: Unit) -> None:
    """Flies to the site, hovers there for as long as coming down takes, and lands."""
    if not unit.on_site:
        if walk_towards(game, unit, unit.order.x, unit.order.y):
            unit.on_site, unit.pause_left = True, game.rules.lift_loops
        return
    x, y = unit.order.x, unit.order.y
    result = check_site(game, game.types[unit.kind].morphs_to, x, y)
    if result == Result.Success:
        unit.x, unit.y, unit.queued = x, y, 0
        roster.morph(game, unit)
    else:
        game.late_error = result
    orders.finish(game, unit)
