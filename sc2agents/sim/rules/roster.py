"""Adding units to a game and taking them out, with everything that counts or points to them."""

import math

from sc2agents.sim.enums import NEUTRAL, NOBODY, NONE, PLAYER, Event, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import chance, orders, turns
from sc2agents.sim.rules.fog import is_seen
from sc2agents.sim.rules.geometry import has_footprint
from sc2agents.sim.rules.terrain import footprint_at, stamp_footprint
from sc2agents.sim.state import Game, Unit

_SLOT_BITS = 16


@kernel
def tag_of(game: Game, slot: int) -> int:
    return 0 if slot == NOBODY else game.units[slot].serial << _SLOT_BITS | slot


@kernel
def split_tag(tag: int) -> tuple[int, int]:
    """The unit's serial number and slot."""
    return tag >> _SLOT_BITS, tag & (1 << _SLOT_BITS) - 1


@kernel
def is_idle_worker(game: Game, unit: Unit) -> bool:
    return unit.order.task == Task.IDLE and unit.owner == PLAYER and game.types[unit.kind].worker


@kernel
def is_army(game: Game, unit: Unit) -> bool:
    shape = game.types[unit.kind]
    return unit.owner == PLAYER and shape.speed > 0 and not (shape.structure or shape.worker)


@kernel
def use_supply(game: Game, kind: int, units: int) -> None:
    if game.types[kind].worker:
        game.worker_supply += units * game.types[kind].supply
    else:
        game.army_supply += units * game.types[kind].supply


@kernel
def reserve_supply(game: Game, kind: int, units: int) -> None:
    """For units in training."""
    use_supply(game, kind, units)
    game.workers_in_training += units * game.types[kind].supply * game.types[kind].worker


@kernel
def supply_cap(game: Game) -> int:
    return min(game.supply_provided, game.rules.supply_limit)


@kernel
def announce(game: Game, event: Event, unit: Unit) -> None:
    """Tells the triggers, which hear of it at the end of the loop."""
    if game.happening_count < len(game.happenings):
        happening = game.happenings[game.happening_count]
        game.happening_count += 1
        happening.event, happening.slot = event, unit.slot if unit.alive else NOBODY
        happening.kind, happening.owner, happening.label = unit.kind, unit.owner, unit.label
        happening.x, happening.y, happening.reached = unit.x, unit.y, NOBODY


@kernel
def add(game: Game, kind: int, owner: int, x: float, y: float) -> int:
    """An unfinished unit at exactly (x, y). Returns its slot, or NOBODY if the table is full."""
    if game.unit_count == game.sizes.capacity:
        return NOBODY
    slot = game.slots_used if game.unit_count == game.slots_used else 0
    while game.units[slot].alive:
        slot += 1
    game.units[slot] = game.blank_unit
    unit, shape = game.units[slot], game.types[kind]
    game.serials += 1
    game.slots_used = max(game.slots_used, slot + 1)
    unit.slot, unit.serial, unit.kind, unit.owner = slot, game.serials, kind, owner
    unit.x, unit.y, unit.home_x, unit.home_y = x, y, x, y
    unit.radius, unit.health, unit.contents = shape.radius, shape.health, shape.contents
    unit.shields, unit.energy = shape.shields, shape.starting_energy
    unit.alive = unit.stirred = True
    unit.target = unit.next_target = unit.patient = NOBODY
    unit.source = unit.occupant = unit.geyser = NOBODY
    unit.order.target = unit.rally.target = unit.disc = NOBODY
    unit.lot = chance.uniform(game, 0.0, 1.0)
    unit.scan_phase = chance.below(game, game.rules.scan_loops)
    angle = chance.uniform(game, 0.0, 2 * math.pi) if shape.speed else 1.25 * math.pi
    unit.facing_x, unit.facing_y = math.cos(angle), math.sin(angle)
    if owner == PLAYER:
        use_supply(game, kind, 1)
    if shape.built_on != NONE:
        geyser = game.units[footprint_at(game, x, y)]
        unit.geyser, unit.contents, geyser.hidden = geyser.slot, geyser.contents, True
    _enter(game, unit)
    return slot


@kernel
def complete(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    unit.finished = True
    if unit.owner == PLAYER:
        game.supply_provided += shape.supply_provided
        game.census[unit.kind].finished += 1
        if shape.structure:
            game.tally.total_value_structures += shape.minerals + shape.gas
        else:
            game.tally.total_value_units += shape.minerals + shape.gas


@kernel
def _enter(game: Game, unit: Unit) -> None:
    """Puts the unit on the roster and on the ground."""
    shape, roster = game.types[unit.kind], game.roster
    moves = shape.speed > 0
    position = game.unit_count
    while position > (game.static_count if moves else 0):
        before = game.units[roster[position - 1]]
        among_its_like = moves or position <= game.static_count
        if among_its_like and (-before.radius, before.slot) < (-unit.radius, unit.slot):
            break
        roster[position] = before.slot
        position -= 1
    roster[position] = unit.slot
    game.unit_count += 1
    game.static_count += not moves
    game.roster_changed = True
    turns.join(game, unit.slot)
    if unit.owner != NEUTRAL:
        _enlist(game, unit)
    if has_footprint(shape):
        game.obstacles += 1
        stamp_footprint(game, unit, unit.slot)
        for slot in game.movers:
            game.units[slot].stirred = True


@kernel
def _enlist(game: Game, unit: Unit) -> None:
    position = game.own_count if unit.owner == PLAYER else game.fighter_count
    game.fighters[game.fighter_count] = game.fighters[position]
    game.fighters[position] = unit.slot
    game.fighter_count += 1
    game.own_count += unit.owner == PLAYER
    game.top_priority = max(game.top_priority, game.types[unit.kind].priority)


@kernel
def _discharge(game: Game, unit: Unit) -> None:
    kept = 0
    for position in range(game.fighter_count):
        game.fighters[kept] = game.fighters[position]
        kept += game.fighters[position] != unit.slot
    game.fighter_count = kept
    game.own_count -= unit.owner == PLAYER


@kernel
def leave_ground(game: Game, unit: Unit) -> None:
    if has_footprint(game.types[unit.kind]):
        game.obstacles -= 1
        stamp_footprint(game, unit, unit.geyser)
        if unit.geyser != NOBODY:
            game.units[unit.geyser].hidden = False


@kernel
def _leave(game: Game, unit: Unit) -> None:
    """Takes the unit off the roster and the ground, and whatever was aimed at it lets go."""
    turns.leave(game, unit.slot)
    kept = 0
    for slot in game.living:
        game.roster[kept] = slot
        kept += slot != unit.slot
    game.unit_count, game.roster_changed = kept, True
    game.static_count -= game.types[unit.kind].speed == 0
    _discharge(game, unit)
    leave_ground(game, unit)
    for slot in game.living:
        _forget(game, game.units[slot], unit.slot)


@kernel
def morph(game: Game, unit: Unit) -> None:
    """A building takes off or lands. It keeps its tag."""
    _leave(game, unit)
    unit.kind, unit.step_x, unit.step_y = game.types[unit.kind].morphs_to, 0.0, 0.0
    _enter(game, unit)


@kernel
def remove(game: Game, unit: Unit) -> None:
    if game.dead_count < len(game.dead_tags) and (unit.owner == PLAYER or is_seen(game, unit)):
        game.dead_tags[game.dead_count] = tag_of(game, unit.slot)
        game.dead_count += 1
    unit.alive = unit.selected = unit.addressed = False
    orders.stop_harvesting(game, unit)
    if unit.owner == PLAYER:
        _settle_accounts(game, unit)
    _leave(game, unit)
    for index in range(game.shot_count):
        shot = game.shots[index]
        if shot.target == unit.slot:
            shot.target = NOBODY
        if shot.shooter == unit.slot:
            shot.shooter = NOBODY


@kernel
def _settle_accounts(game: Game, unit: Unit) -> None:
    shape = game.types[unit.kind]
    orders.refund_plans(game, unit)
    use_supply(game, unit.kind, -1)
    if unit.finished:
        game.supply_provided -= shape.supply_provided
    if unit.queue_length:
        orders.pay(game, -unit.queue_length * game.types[shape.trains].minerals)
    if unit.training:
        reserve_supply(game, shape.trains, -1)


@kernel
def _forget(game: Game, unit: Unit, slot: int) -> None:
    """Slots are reused, so nothing may go on pointing to an empty one."""
    if unit.source == slot:
        orders.stop_harvesting(game, unit)
        unit.source = NOBODY
    if unit.geyser == slot:  # Only a trigger takes one from under a building.
        unit.geyser = NOBODY
        stamp_footprint(game, unit, unit.slot)
    if unit.rally.target == slot:
        unit.rally.target = NOBODY
    if unit.patient == slot:
        unit.patient = NOBODY
    if unit.target == slot:
        unit.target, unit.windup, unit.hits_left, unit.must_scan = NOBODY, 0, 0, True
        unit.engaged = unit.backswing > 0
    if unit.next_target == slot:
        unit.next_target = NOBODY
    orders.drop_queued_orders_on(game, unit, slot)
    if unit.order.target == slot:
        unit.order.target = NOBODY
        # A worker looks for another field by itself; any other order has lost its point.
        if unit.order.task != Task.GATHER and unit.order.task != Task.RETURN:
            backswing = unit.backswing
            orders.finish(game, unit)
            unit.backswing, unit.engaged = backswing, backswing > 0
