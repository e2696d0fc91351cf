"""Buildings training units."""

import math

from sc2agents.sim.enums import NOBODY, NONE, Alert, Event, Task
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import neighbours, orders, roster
from sc2agents.sim.rules.alerts import alert
from sc2agents.sim.rules.geometry import nearest_on_footprint
from sc2agents.sim.rules.harvesting import is_source
from sc2agents.sim.rules.spawning import create, is_free
from sc2agents.sim.state import Game, Unit
from sc2agents.sim.unit_type import UnitType

_EXITS = 24  # Places tried around a building, to either side of its door.


@kernel
def is_producer(game: Game, unit: Unit) -> bool:
    return unit.finished and game.types[unit.kind].trains != NONE


@kernel
def train(game: Game, producer: Unit) -> None:
    """One loop of a queue that is not empty."""
    kind = game.types[producer.kind].trains
    if producer.training:
        producer.training = min(producer.training + 1, game.types[kind].build_time)
    if producer.training == game.types[kind].build_time and _release(game, producer):
        _dequeue(game, producer, 0)
    # The next unit starts in the same loop, which is why the real game's come 399 loops apart.
    supply = game.army_supply + game.worker_supply + game.types[kind].supply
    if producer.queue_length and not producer.training and supply <= roster.supply_cap(game):
        roster.reserve_supply(game, kind, 1)
        producer.training = 1


@kernel
def cancel_item(game: Game, producer: Unit, position: int) -> None:
    orders.pay(game, -game.types[game.types[producer.kind].trains].minerals)
    _dequeue(game, producer, position)


@kernel
def _dequeue(game: Game, producer: Unit, position: int) -> None:
    producer.queue_length -= 1
    if position == 0 and producer.training:
        roster.reserve_supply(game, game.types[producer.kind].trains, -1)
        producer.training = 0


@kernel
def _release(game: Game, producer: Unit) -> bool:
    kind = game.types[producer.kind].trains
    x, y = _exit_point(game, producer, game.types[kind])
    slot = create(game, kind, producer.owner, x, y)
    if slot == NOBODY:
        return False
    roster.announce(game, Event.TRAINED, game.units[slot])
    is_worker = game.types[kind].worker
    alert(game, producer, Alert.TrainWorkerComplete if is_worker else Alert.TrainUnitComplete)
    if producer.has_rally:
        rally = producer.rally
        order = orders.draft(game, Task.MOVE, rally.x, rally.y, NOBODY)
        order.crowd = rally.crowd
        if game.types[kind].worker and rally.task == Task.GATHER:
            order.task, order.target = Task.GATHER, rally.target
        orders.give(game, game.units[slot], order, False)
    return True


@kernel
def set_rally(game: Game, producer: Unit, x: float, y: float, target: int) -> None:
    rally = producer.rally
    producer.has_rally = target != producer.slot
    rally.task, rally.x, rally.y, rally.target, rally.crowd = Task.MOVE, x, y, NOBODY, 2.0
    if target != NOBODY and is_source(game, game.units[target]):
        rally.task, rally.target = Task.GATHER, target


@kernel
def _exit_point(game: Game, producer: Unit, product: UnitType) -> tuple[float, float]:
    """The free place on the building's edge that is nearest to its rally point, or to south."""
    door = -math.pi / 2
    if producer.has_rally:
        door = math.atan2(producer.rally.y - producer.y, producer.rally.x - producer.x)
    shape = game.types[producer.kind]
    reach = 1.5 * shape.half_width
    x, y = producer.x, producer.y
    neighbours.gather(game, NOBODY)
    for attempt in range(_EXITS + 1):
        side = 1 if attempt % 2 else -1
        angle = door + side * ((attempt + 1) // 2 % (_EXITS // 2)) * 2 * math.pi / _EXITS
        out_x, out_y = math.cos(angle), math.sin(angle)
        edge_x, edge_y = nearest_on_footprint(shape, reach * out_x, reach * out_y)
        x = producer.x + edge_x + 1.2 * product.radius * out_x
        y = producer.y + edge_y + 1.2 * product.radius * out_y
        if is_free(game, product, x, y):
            break
    return x, y
