"""Adding units to a game and taking them out, with everything that counts or points to them."""

import math

from sc2agents.sim import chance, orders
from sc2agents.sim.enums import NOBODY, PLAYER, Kind, Result, Task
from sc2agents.sim.geometry import cell_of, has_footprint, inside, length
from sc2agents.sim.jit import kernel
from sc2agents.sim.state import MAX_UNITS, Game, Roster, Unit
from sc2agents.sim.terrain import check_site, rebuild_grids, snap_to_grid

_MAX_RINGS = 12


@kernel
def unit_count(game: Game) -> int:
    return game.statics.count + game.movers.count


@kernel
def nth_unit(game: Game, index: int) -> Unit:
    """Counts through all living units, the mobile ones last."""
    if index < game.statics.count:
        return game.units[game.statics.slots[index]]
    return game.units[game.movers.slots[index - game.statics.count]]


@kernel
def count_kind(game: Game, kind: Kind) -> int:
    count = 0
    for index in range(unit_count(game)):
        count += nth_unit(game, index).kind == kind
    return count


@kernel
def is_idle_worker(unit: Unit) -> bool:
    return unit.owner == PLAYER and unit.kind == Kind.SCV and unit.order.task == Task.IDLE


@kernel
def is_army(game: Game, unit: Unit) -> bool:
    shape = game.types[unit.kind]
    is_troop = shape.speed > 0 and not shape.structure
    return is_troop and unit.owner == PLAYER and unit.kind != Kind.SCV


@kernel
def use_supply(game: Game, kind: int, units: int) -> None:
    if kind == Kind.SCV:
        game.worker_supply += units * game.types[kind].supply
    else:
        game.army_supply += units * game.types[kind].supply


@kernel
def supply_cap(game: Game) -> int:
    return min(game.supply_provided, game.rules.supply_limit)


@kernel
def product_of(producer: Unit) -> int:
    return Kind.SCV.value if producer.kind == Kind.CommandCenter else Kind.Marine.value


@kernel
def spawn(game: Game, kind: int, owner: int, x: float, y: float) -> int:
    """A finished unit at exactly (x, y). Returns its slot, or NOBODY if the table is full."""
    slot = spawn_unfinished(game, kind, owner, x, y)
    if slot != NOBODY:
        complete(game, game.units[slot])
    return slot


@kernel
def spawn_near(game: Game, kind: int, owner: int, x: float, y: float) -> int:
    """Like `spawn`, but at the nearest free place on a square spiral, as the game's triggers do."""
    radius = game.types[kind].radius
    for ring in range(_MAX_RINGS):
        for row in range(-ring, ring + 1):
            for column in range(-ring, ring + 1, 1 if abs(row) == ring else 2 * ring):
                near_x, near_y = x + 2 * radius * column, y + 2 * radius * row
                near_x, near_y = inside(game.setup.playable, near_x, near_y, radius)
                if is_free(game, near_x, near_y, radius):
                    return spawn(game, kind, owner, near_x, near_y)
    x, y = inside(game.setup.playable, x, y, radius)
    return spawn(game, kind, owner, x, y)


@kernel
def create(game: Game, kind: int, owner: int, x: float, y: float) -> int:
    """Any kind of unit, as near to (x, y) as it can stand. NOBODY if a footprint doesn't fit."""
    shape = game.types[kind]
    if not has_footprint(shape):
        return spawn_near(game, kind, owner, x, y)
    x, y = inside(game.setup.playable, x, y, 0.0)
    x, y = snap_to_grid(x, shape.half_width), snap_to_grid(y, shape.half_height)
    if check_site(game, kind, x, y) != Result.Success:
        return NOBODY
    return spawn(game, kind, owner, x, y)


@kernel
def is_free(game: Game, x: float, y: float, radius: float) -> bool:
    if game.blocked[cell_of(y), cell_of(x)]:
        return False
    for slot in game.movers.slots[: game.movers.count]:
        other = game.units[slot]
        touches = length(other.x - x, other.y - y) < radius + other.radius - game.rules.settle
        if touches and not game.types[other.kind].flying:
            return False
    return True


@kernel
def spawn_unfinished(game: Game, kind: int, owner: int, x: float, y: float) -> int:
    if unit_count(game) == MAX_UNITS:
        return NOBODY
    slot = 0
    while game.units[slot].alive:
        slot += 1
    game.units[slot] = game.blank_unit
    unit, shape = game.units[slot], game.types[kind]
    game.serials += 1
    game.slots_used = max(game.slots_used, slot + 1)
    unit.slot, unit.serial, unit.kind, unit.owner = slot, game.serials, kind, owner
    unit.x, unit.y, unit.home_x, unit.home_y = x, y, x, y
    unit.radius, unit.health, unit.contents = shape.radius, shape.health, shape.contents
    unit.alive = unit.stirred = True
    unit.target = unit.source = unit.occupant = unit.geyser = NOBODY
    unit.order.target = unit.rally.target = NOBODY
    unit.scan_phase = chance.below(game, game.rules.scan_loops)
    angle = chance.uniform(game, 0.0, 2 * math.pi) if shape.speed else 1.25 * math.pi
    unit.facing_x, unit.facing_y = math.cos(angle), math.sin(angle)
    _enrol(game, _roster_of(game, unit), unit)
    if owner == PLAYER:
        use_supply(game, kind, 1)
    if has_footprint(shape):
        _settle_on_ground(game, unit)
    return slot


@kernel
def _settle_on_ground(game: Game, unit: Unit) -> None:
    under = game.footprints[cell_of(unit.y), cell_of(unit.x)]
    if unit.kind == Kind.Refinery and under != NOBODY:
        geyser = game.units[under]
        if geyser.kind == Kind.VespeneGeyser:
            unit.geyser, unit.contents, geyser.hidden = under, geyser.contents, True
    rebuild_grids(game)
    for slot in game.movers.slots[: game.movers.count]:
        game.units[slot].stirred = True


@kernel
def complete(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    unit.finished = True
    if unit.owner == PLAYER:
        game.supply_provided += shape.supply_provided
        if shape.structure:
            game.tally.total_value_structures += shape.minerals + shape.gas
        else:
            game.tally.total_value_units += shape.minerals + shape.gas


@kernel
def _roster_of(game: Game, unit: Unit) -> Roster:
    return game.movers if game.types[unit.kind].speed else game.statics


@kernel
def _enrol(game: Game, roster: Roster, unit: Unit) -> None:
    position = roster.count
    while position:
        before = game.units[roster.slots[position - 1]]
        if (-before.radius, before.slot) < (-unit.radius, unit.slot):
            break
        roster.slots[position] = before.slot
        position -= 1
    roster.slots[position] = unit.slot
    roster.count += 1


@kernel
def _strike_off(roster: Roster, unit: Unit) -> None:
    kept = 0
    for slot in roster.slots[: roster.count]:
        roster.slots[kept] = slot
        kept += slot != unit.slot
    roster.count = kept


@kernel
def morph(game: Game, unit: Unit, kind: int) -> None:
    """A building takes off or lands. It keeps its tag, and whatever was aimed at it lets go."""
    _strike_off(_roster_of(game, unit), unit)
    unit.kind = kind
    _enrol(game, _roster_of(game, unit), unit)
    _settle_on_ground(game, unit)
    for index in range(unit_count(game)):
        _forget(game, nth_unit(game, index), unit.slot)


@kernel
def remove(game: Game, unit: Unit) -> None:
    _strike_off(_roster_of(game, unit), unit)
    unit.alive = unit.selected = False
    orders.stop_harvesting(game, unit)
    if unit.owner == PLAYER:
        _settle_accounts(game, unit)
    if unit.geyser != NOBODY:
        game.units[unit.geyser].hidden = False
    if has_footprint(game.types[unit.kind]):
        rebuild_grids(game)
    for index in range(unit_count(game)):
        _forget(game, nth_unit(game, index), unit.slot)
    for missile in game.missiles[: game.missile_count]:
        if missile.target == unit.slot:
            missile.target = NOBODY
        if missile.shooter == unit.slot:
            missile.shooter = NOBODY


@kernel
def _settle_accounts(game: Game, unit: Unit) -> None:
    orders.refund_plans(game, unit)
    use_supply(game, unit.kind, -1)
    if unit.finished:
        game.supply_provided -= game.types[unit.kind].supply_provided
    orders.pay(game, -unit.queue_length * game.types[product_of(unit)].minerals)
    if unit.training:
        use_supply(game, product_of(unit), -1)


@kernel
def _forget(game: Game, unit: Unit, slot: int) -> None:
    """Slots are reused, so nothing may go on pointing to an empty one."""
    if unit.source == slot:
        orders.stop_harvesting(game, unit)
        unit.source = NOBODY
    if unit.geyser == slot:
        unit.geyser = NOBODY
    if unit.rally.target == slot:
        unit.rally.target = NOBODY
    if unit.target == slot:
        unit.target, unit.windup, unit.must_scan = NOBODY, 0, True
    orders.drop_queued_orders_on(game, unit, slot)
    if unit.order.target == slot:
        unit.order.target = NOBODY
        # A worker looks for another field by itself; any other order has lost its point.
        if unit.order.task != Task.GATHER and unit.order.task != Task.RETURN:
            backswing = unit.backswing
            orders.finish(game, unit)
            unit.backswing = backswing
