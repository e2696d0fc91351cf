"""Command Centers and Barracks lifting off and landing."""

from sc2agents.sim import orders, roster
from sc2agents.sim.enums import Kind, Result
from sc2agents.sim.jit import kernel
from sc2agents.sim.movement import walk_towards
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.terrain import check_site


@kernel
def grounded_kind(flier: Unit) -> int:
    is_base = flier.kind == Kind.CommandCenterFlying
    return Kind.CommandCenter.value if is_base else Kind.Barracks.value


@kernel
def lift(game: Game, building: Unit) -> None:
    is_base = building.kind == Kind.CommandCenter
    roster.morph(
        game, building, Kind.CommandCenterFlying.value if is_base else Kind.BarracksFlying.value
    )
    building.pause_left = game.rules.lift_loops


@kernel
def land_order(game: Game, unit: Unit) -> None:
    """Flies to the site, hovers there for as long as coming down takes, and lands."""
    if not unit.on_site:
        if walk_towards(game, unit, unit.order.x, unit.order.y):
            unit.on_site, unit.pause_left = True, game.rules.lift_loops
        return
    x, y = unit.order.x, unit.order.y
    result = check_site(game, grounded_kind(unit), x, y)
    if result == Result.Success:
        unit.x, unit.y, unit.queued = x, y, 0
        roster.morph(game, unit, grounded_kind(unit))
    else:
        game.late_error = result
    orders.finish(game, unit)
