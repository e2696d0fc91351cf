"""What a scenario's triggers do."""

import math

from sc2agents.sim.enums import NOBODY, NONE, Command, Outcome, Task, Verb
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import orders, places, roster
from sc2agents.sim.rules.geometry import has_footprint, length
from sc2agents.sim.rules.group_orders import order_addressed, order_unit
from sc2agents.sim.rules.harvesting import nearest_field
from sc2agents.sim.rules.spawning import create, find_room
from sc2agents.sim.script import Action, Filter
from sc2agents.sim.state import Game, Unit


@kernel
def carry_out(game: Game, action: Action) -> None:
    if action.verb == Verb.SCORE:
        game.score += action.amount
    elif action.verb == Verb.END:
        end_episode(game, action.choice)
    elif action.verb == Verb.REDRAW:
        places.redraw_point(game, action)
    elif action.verb == Verb.SPAWN:
        _spawn(game, action)
    else:
        for slot in game.living:
            game.units[slot].addressed = places.is_one_of(game, action.who, game.units[slot])
        if action.verb == Verb.ORDER:
            _order(game, action)
        else:
            _change_each(game, action)


@kernel
def end_episode(game: Game, outcome: int) -> None:
    if game.outcome == Outcome.PLAYING:
        game.outcome = outcome
        game.score += game.setup.victory * (outcome == Outcome.VICTORY)
        game.score += game.setup.defeat * (outcome == Outcome.DEFEAT)


@kernel
def _spawn(game: Game, action: Action) -> None:
    """Leaves the new units addressed, for the orders that may follow."""
    for slot in game.living:
        game.units[slot].addressed = False
    if action.persists and game.episodes > 1:
        return
    index = 0
    for row in range(game.departed_count if action.returning else 0):
        departed = game.departed[row]
        if departed.kind == action.kind and departed.owner == action.owner:
            slot = _spawn_one(game, action, index)
            departed.kind = NONE  # It comes back only once.
            index += 1
            if slot != NOBODY:
                game.units[slot].health = departed.health
    for fresh in range(index, index + action.count):
        if _spawn_one(game, action, fresh) == NOBODY:
            break


@kernel
def _spawn_one(game: Game, action: Action, index: int) -> int:
    x, y = places.draw(game, action, index)
    if action.offsets.count:
        offset = game.places[action.offsets.first + index % action.offsets.count].box
        x, y = x + offset.left, y + offset.bottom
    if action.in_line:
        y += (index + 1) // 2 if index % 2 else -(index // 2)  # 0, +1, -1, +2, -2, ...
    slot = create(game, action.kind, action.owner, x, y)
    if slot != NOBODY:
        unit = game.units[slot]
        unit.label, unit.persists, unit.selected = action.label, action.persists, action.selected
        unit.addressed = True
    return slot


@kernel
def _order(game: Game, action: Action) -> None:
    x, y = places.draw(game, action, 0)
    to_work = action.choice == Command.GATHER or action.choice == Command.RALLY_WORKERS
    target = nearest_field(game, x, y) if to_work else NOBODY
    order_addressed(game, action.choice, x, y, target, False)


@kernel
def _change_each(game: Game, action: Action) -> None:
    index = 0
    for slot in range(game.slots_used):  # Not by roster, which a removal changes.
        unit = game.units[slot]
        if not unit.addressed:
            continue
        if action.verb == Verb.HEAL:
            shape = game.types[unit.kind]
            life = min(action.amount, shape.health - unit.health)
            unit.health += life
            unit.shields = min(unit.shields + action.amount - life, shape.shields)
        elif action.verb == Verb.HUNT:
            _start_hunting(game, unit, action)
        elif action.verb == Verb.SEND_IDLE:
            _send_if_idle(game, unit, action)
        elif action.verb == Verb.TELEPORT:
            _teleport(game, unit, action, index)
        else:
            _dismiss(game, unit)
        index += 1


@kernel
def _teleport(game: Game, unit: Unit, action: Action, index: int) -> None:
    if has_footprint(game.types[unit.kind]) or unit.hidden:
        return
    x, y = places.draw(game, action, index)
    found, x, y = find_room(game, unit.kind, x, y, unit.slot)
    if found:
        unit.x, unit.y, unit.stirred = x, y, True
        orders.begin(game, unit)


@kernel
def _dismiss(game: Game, unit: Unit) -> None:
    if game.departed_count < len(game.departed):
        departed = game.departed[game.departed_count]
        game.departed_count += 1
        departed.kind, departed.owner, departed.health = unit.kind, unit.owner, unit.health
    if game.cause.slot == unit.slot:
        game.cause.slot = NOBODY
    if game.cause.reached == unit.slot:
        game.cause.reached = NOBODY
    roster.remove(game, unit)


@kernel
def _start_hunting(game: Game, unit: Unit, action: Action) -> None:
    if game.types[unit.kind].speed:
        orders.give(game, unit, orders.draft(game, Task.IDLE, unit.x, unit.y, NOBODY), False)
        unit.quarry = action.quarry
        hunt(game, unit)


@kernel
def hunt(game: Game, unit: Unit) -> None:
    """A hunter that is not fighting attack-moves to the nearest of its quarry, wherever that is."""
    if unit.target != NOBODY or unit.patient != NOBODY or unit.backswing:
        return
    nearest = _nearest(game, unit, unit.quarry)
    if nearest != NOBODY:
        order = unit.order
        order.task, order.target, order.crowd = Task.ATTACK_MOVE, NOBODY, 0.0
        order.x, order.y = game.units[nearest].x, game.units[nearest].y


@kernel
def _send_if_idle(game: Game, unit: Unit, action: Action) -> None:
    """Orders an attack on the nearest of the quarry. A unit with no weapon attack-moves there."""
    is_idle = unit.order.task == Task.IDLE and unit.target == NOBODY and unit.patient == NOBODY
    if is_idle and not unit.owner & game.setup.passive_owners:
        nearest = _nearest(game, unit, action.quarry)
        if nearest != NOBODY:
            other, target = game.units[nearest], nearest if game.types[unit.kind].damage else NOBODY
            order_unit(game, unit, Command.ATTACK.value, other.x, other.y, target, False, 0.0)


@kernel
def _nearest(game: Game, unit: Unit, quarry: Filter) -> int:
    nearest, least = NOBODY, math.inf
    for slot in game.living:
        other = game.units[slot]
        if slot != unit.slot and places.matches(quarry, other.kind, other.owner, other.label):
            distance = length(other.x - unit.x, other.y - unit.y)
            if distance < least:
                nearest, least = slot, distance
    return nearest
