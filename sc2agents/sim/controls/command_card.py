"""Which commands and functions the selection is offered."""

from sc2agents.sim.abilities import COMMAND_OF_FUNCTION, Function
from sc2agents.sim.controls.selection import is_commanded
from sc2agents.sim.enums import NOBODY, NONE, PLAYER, Command
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.construction import is_constructing
from sc2agents.sim.rules.roster import is_army, is_idle_worker
from sc2agents.sim.state import Game, Unit

_WHILE_UNFINISHED = 1 << Command.CANCEL | 1 << Command.HALT
_WHILE_QUEUE_IS_EMPTY = 1 << Command.LIFT
_FIRST_PRICED, _LAST_PRICED = Command.BUILD_SUPPLY_DEPOT.value, Command.TRAIN_MARINE.value
_ALWAYS = (1 << Function.select_unit) - 1  # The functions before select_unit.


@kernel
def card_of(game: Game, unit: Unit) -> int:
    """The commands that the unit's own state allows, as a mask."""
    card = game.types[unit.kind].commands
    if not unit.finished:
        return card & _WHILE_UNFINISHED
    card &= ~(1 << Command.CANCEL.value)
    if not is_constructing(unit):
        card &= ~(1 << Command.HALT.value)
    if not unit.cargo:
        card &= ~(1 << Command.RETURN.value)
    return card & ~(_WHILE_QUEUE_IS_EMPTY if unit.queue_length else 1 << Command.CANCEL_LAST.value)


@kernel
def unaffordable(game: Game) -> int:
    mask = (
        game.minerals < game.rules.engineering_bay_minerals
    ) << Command.BUILD_ENGINEERING_BAY.value
    for command in range(_FIRST_PRICED, _LAST_PRICED + 1):
        mask |= (game.minerals < game.types[game.setup.products[command]].minerals) << command
    return mask


@kernel
def locked(game: Game) -> int:
    """The commands for whose product the player lacks a building."""
    owned, mask = 0, 0
    for slot in game.statics:
        unit = game.units[slot]
        owned |= (unit.finished and unit.owner == PLAYER) << unit.kind
    for command in range(_FIRST_PRICED, _LAST_PRICED + 1):
        required = game.types[game.setup.products[command]].requires
        mask |= (required != NONE and not owned >> required & 1) << command
    return mask


@kernel
def unlocked_commands(game: Game) -> int:
    """What the selection could do, given the minerals: the card of its leading type."""
    card, leading = 0, 0
    for slot in game.living:
        unit = game.units[slot]
        subgroup = game.types[unit.kind].subgroup
        if is_commanded(unit) and subgroup >= leading:
            card = card_of(game, unit) | (card if subgroup == leading else 0)
            leading = subgroup
    return card & ~locked(game) if card >> _FIRST_PRICED else card


@kernel
def shows_selection(game: Game) -> bool:
    """The real game's first observation hides a preselection everywhere but on the minimap."""
    return game.loop > 0


@kernel
def offered_commands(game: Game) -> int:
    return unlocked_commands(game) & ~unaffordable(game) if shows_selection(game) else 0


@kernel
def sole_selected(game: Game) -> int:
    """The selected unit's slot if there is just one."""
    sole = NOBODY
    for slot in game.living:
        if game.units[slot].selected:
            if sole != NOBODY:
                return NOBODY
            sole = slot
    return sole


@kernel
def interface_functions(game: Game) -> int:
    """The functions that are on offer and are not commands, as a mask."""
    mask, selected, producing = _ALWAYS, 0, False
    for slot in game.living:
        unit = game.units[slot]
        if unit.owner == PLAYER:
            mask |= is_idle_worker(game, unit) << Function.select_idle_worker.value
            mask |= is_army(game, unit) << Function.select_army.value
            if unit.selected and shows_selection(game):
                selected += 1
                producing = unit.queue_length > 0
    mask |= (selected > 1) << Function.select_unit.value
    return mask | (selected == 1 and producing) << Function.build_queue.value


@kernel
def is_offered(function: int, commands: int, others: int) -> bool:
    if function <= Function.build_queue:
        return others >> function & 1 == 1
    command = COMMAND_OF_FUNCTION[function]
    return bool(command != NONE and commands >> command & 1 == 1)
