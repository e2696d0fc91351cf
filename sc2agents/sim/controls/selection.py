"""PySC2's selection functions and control groups. Modes are numbered as its arguments are."""

from sc2agents.sim.controls import camera
from sc2agents.sim.enums import NOBODY, PLAYER
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.geometry import clamp, length
from sc2agents.sim.rules.roster import is_army, is_idle_worker
from sc2agents.sim.state import MAX_UNITS, Game, Unit

_POINT_REPLACE, _POINT_TOGGLE, _POINT_ALL_OF_TYPE, _POINT_ADD_ALL_OF_TYPE = range(4)
_PANEL_ONLY, _PANEL_DROP, _PANEL_ONLY_TYPE, _PANEL_DROP_TYPE = range(4)
_WORKER_ONE, _WORKER_ADD_ONE, _WORKER_ALL, _WORKER_ADD_ALL = range(4)
_GROUP_RECALL, _GROUP_SET, _GROUP_APPEND, _GROUP_SET_AND_STEAL, _GROUP_APPEND_AND_STEAL = range(5)


@kernel
def is_commanded(unit: Unit) -> bool:
    return unit.selected and unit.owner == PLAYER


@kernel
def nth_selected(game: Game, position: int) -> int:
    """The slot at a position of the selection panel."""
    for slot in game.living:
        unit = game.units[slot]
        if unit.selected:
            if position == 0:
                return unit.slot
            position -= 1
    return NOBODY


@kernel
def _start_selection(game: Game, add: bool) -> None:
    """Another player's unit can only be selected alone, so adding drops it too."""
    for slot in game.living:
        unit = game.units[slot]
        unit.selected = add and is_commanded(unit)


@kernel
def select_point(game: Game, mode: int, column: int, row: int) -> None:
    slot = camera.unit_at_pixel(game, column, row)
    if slot == NOBODY:
        return
    clicked = game.units[slot]
    was_selected, own = clicked.selected, clicked.owner == PLAYER
    if game.types[clicked.kind].untargetable:
        return
    _start_selection(game, own and (mode == _POINT_TOGGLE or mode == _POINT_ADD_ALL_OF_TYPE))
    clicked.selected = not (mode == _POINT_TOGGLE and was_selected)
    if own and mode >= _POINT_ALL_OF_TYPE:
        for slot in game.living:
            unit = game.units[slot]
            if unit.kind == clicked.kind and unit.owner == PLAYER and not unit.hidden:
                unit.selected |= camera.is_on_screen(game, unit)


@kernel
def select_rect(game: Game, add: bool, x0: int, y0: int, x1: int, y1: int) -> None:
    left, top = camera.from_screen(game, min(x0, x1), min(y0, y1))
    right, bottom = camera.from_screen(game, max(x0, x1), max(y0, y1))
    for mobile in (True, False):  # Buildings are caught only when no unit is.
        caught = False
        for slot in game.living:
            unit = game.units[slot]
            if game.types[unit.kind].structure == mobile:
                continue
            outside = length(
                unit.x - clamp(unit.x, left, right), unit.y - clamp(unit.y, bottom, top)
            )
            if outside <= unit.radius and unit.owner == PLAYER and not unit.hidden:
                if not caught:
                    _start_selection(game, add)
                unit.selected = caught = True
        if caught:
            return


@kernel
def select_army(game: Game, add: bool) -> None:
    _start_selection(game, add)
    for slot in game.movers:
        game.units[slot].selected |= is_army(game, game.units[slot])


@kernel
def select_idle_worker(game: Game, mode: int) -> None:
    _start_selection(game, mode == _WORKER_ADD_ONE or mode == _WORKER_ADD_ALL)
    chosen, soonest = NOBODY, MAX_UNITS
    for slot in game.movers:
        unit = game.units[slot]
        if is_idle_worker(game, unit):
            unit.selected |= mode >= _WORKER_ALL
            turn = (unit.slot - game.last_idle_worker - 1) % MAX_UNITS
            if turn < soonest:
                chosen, soonest = unit.slot, turn
    if chosen != NOBODY and mode < _WORKER_ALL:
        worker = game.units[chosen]
        worker.selected, game.last_idle_worker = True, chosen


@kernel
def select_in_panel(game: Game, mode: int, position: int) -> bool:
    chosen = nth_selected(game, position)
    if chosen == NOBODY:
        return False
    clicked = game.units[chosen]
    for slot in game.living:
        unit = game.units[slot]
        matches = unit.kind == clicked.kind if mode >= _PANEL_ONLY_TYPE else slot == chosen
        unit.selected &= matches == (mode == _PANEL_ONLY or mode == _PANEL_ONLY_TYPE)
    return True


@kernel
def use_control_group(game: Game, mode: int, group: int) -> None:
    bit = 1 << group
    if mode == _GROUP_RECALL:
        _recall(game, bit)
        return
    for slot in game.living:
        unit = game.units[slot]
        if is_commanded(unit):
            unit.groups = bit if mode >= _GROUP_SET_AND_STEAL else unit.groups | bit
        elif mode == _GROUP_SET or mode == _GROUP_SET_AND_STEAL:
            unit.groups &= ~bit


@kernel
def _recall(game: Game, bit: int) -> None:
    found = False
    for slot in game.living:
        unit = game.units[slot]
        if unit.groups & bit:
            if not found:
                _start_selection(game, False)
            unit.selected = found = True
