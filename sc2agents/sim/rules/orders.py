"""A unit's current order and the queue behind it."""

from sc2agents.sim.enums import NOBODY, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.state import MAX_ORDERS, Game, Order, QueuedOrder, Unit


@kernel
def draft(game: Game, task: Task, x: float, y: float, target: int) -> Order:
    """An order to hand out. It lasts until the next one is drafted."""
    order = game.draft
    order.task, order.x, order.y, order.target = task, x, y, target
    order.building, order.crowd = 0, 0.0
    return order


@kernel
def copy_order(source: Order | QueuedOrder, copy: Order | QueuedOrder) -> None:
    copy.task, copy.building, copy.target = source.task, source.building, source.target
    copy.x, copy.y, copy.crowd = source.x, source.y, source.crowd


@kernel
def can_queue(unit: Unit) -> bool:
    return unit.queued < MAX_ORDERS - 1


@kernel
def give(game: Game, unit: Unit, order: Order, queued: bool) -> bool:
    """Appends the order or replaces all others with it. False if the queue is full."""
    if queued and unit.order.task != Task.IDLE:
        if not can_queue(unit):
            return False
        copy_order(order, game.queues[unit.slot][unit.queued])
        unit.queued += 1
        return True
    refund_plans(game, unit)
    unit.queued = unit.quarry.owners = 0
    is_same = order.task == unit.order.task and order.target == unit.order.target
    if not (is_same and (order.task == Task.ATTACK or order.task == Task.HEAL)):  # Those go on.
        copy_order(order, unit.order)
        begin(game, unit)
    return True


@kernel
def finish(game: Game, unit: Unit) -> None:
    """Moves on to the next order, if there is one."""
    if unit.queued:
        queue = game.queues[unit.slot]
        copy_order(queue[0], unit.order)
        unit.queued -= 1
        for position in range(unit.queued):
            queue[position] = queue[position + 1]
    else:
        unit.order.task, unit.order.target = Task.IDLE, NOBODY
    begin(game, unit)


@kernel
def begin(game: Game, unit: Unit) -> None:
    """Drops whatever the unit was in the middle of that its new order does not continue."""
    order = unit.order
    keeps_aim = order.task == Task.ATTACK and order.target == unit.target
    if not keeps_aim:  # A Zealot's second blow is lost too.
        unit.target, unit.windup, unit.hits_left = NOBODY, 0, 0
    unit.backswing, unit.replan_in, unit.patient, unit.next_target = 0, 0, NOBODY, NOBODY
    unit.must_scan = unit.starting = True
    unit.engaged = unit.in_reach = unit.crowded = unit.held_off = False
    unit.stranded = unit.detouring = unit.on_site = False
    unit.home_x, unit.home_y = unit.x, unit.y
    keeps_mining = order.task == Task.GATHER and order.target == unit.source
    if not (keeps_mining or unit.hidden):
        stop_harvesting(game, unit)


@kernel
def stop_harvesting(game: Game, unit: Unit) -> None:
    if unit.harvest_left and unit.source != NOBODY:
        game.units[unit.source].occupant = NOBODY
    unit.harvest_left, unit.hidden = 0, False


@kernel
def pay(game: Game, minerals: int) -> None:
    game.minerals -= minerals
    game.tally.spent_minerals += minerals


@kernel
def refund_plans(game: Game, unit: Unit) -> None:
    """Buildings are paid for when ordered, so those that were never started are paid back."""
    if unit.order.task == Task.BUILD and unit.order.target == NOBODY:
        pay(game, -game.types[unit.order.building].minerals)
    for position in range(unit.queued):
        order = game.queues[unit.slot][position]
        if order.task == Task.BUILD and order.target == NOBODY:
            pay(game, -game.types[order.building].minerals)


@kernel
def drop_queued_orders_on(game: Game, unit: Unit, slot: int) -> None:
    queue, kept = game.queues[unit.slot], 0
    for position in range(unit.queued):
        if queue[position].target != slot:
            queue[kept] = queue[position]
            kept += 1
    unit.queued = kept
