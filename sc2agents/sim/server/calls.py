"""Turns the protocol's screen, minimap and panel actions into the engine's function calls."""

from typing import Any

from sc2agents.sim import abilities
from sc2agents.sim.abilities import Aim, Function
from sc2agents.sim.controls.calls import CONTROL_GROUPS, Field
from sc2agents.sim.enums import NONE, Result
from sc2agents.sim.server.match import Match
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.coordinates import Size

Call = dict[Field, int]

_FUNCTION_OF = {
    (function.ability_id, Aim(abilities.AIM_OF_FUNCTION[function.id])): int(function.id)
    for function in FUNCTIONS
    if abilities.COMMAND_OF_FUNCTION[function.id] != NONE
}


class RefusedError(Exception):
    def __init__(self, result: Result = Result.Error) -> None:
        self.result = result


def _point(point: Any, size: Size, x: Field = Field.X, y: Field = Field.Y) -> Call:
    if not (0 <= point.x < size.width and 0 <= point.y < size.height):
        raise RefusedError
    return {x: point.x, y: point.y}


def _index(index: int, limit: int = 2**16) -> Call:
    if not 0 <= index < limit:
        raise RefusedError
    return {Field.INDEX: index}


def _call(function: int, mode: int = 0) -> Call:
    return {Field.FUNCTION: function, Field.MODE: mode}


def _command_function(ability: int, aim: Aim) -> int:
    function = _FUNCTION_OF.get((abilities.general_ability(ability), aim))
    if function is None:
        raise RefusedError(Result.NotSupported)
    return function


def spatial_call(match: Match, spatial: Any) -> Call:
    screen, minimap = match.interface.screen_size, match.interface.minimap_size
    kind = spatial.WhichOneof("action")
    if kind is None or not match.has_layers:
        raise RefusedError(Result.NotSupported)
    detail = getattr(spatial, kind)
    if kind == "camera_move":
        return _call(Function.move_camera) | _point(detail.center_minimap, minimap)
    if kind == "unit_selection_point":
        return _call(Function.select_point, detail.type - 1) | _point(
            detail.selection_screen_coord, screen
        )
    if kind == "unit_selection_rect":
        if not detail.selection_screen_coord:
            raise RefusedError
        box = detail.selection_screen_coord[0]
        corners = _point(box.p0, screen) | _point(box.p1, screen, Field.X2, Field.Y2)
        return _call(Function.select_rect, detail.selection_add) | corners
    aim, point = Aim.NOTHING, {}
    if detail.HasField("target_screen_coord"):
        aim, point = Aim.SCREEN, _point(detail.target_screen_coord, screen)
    elif detail.HasField("target_minimap_coord"):
        aim, point = Aim.MINIMAP, _point(detail.target_minimap_coord, minimap)
    return _call(_command_function(detail.ability_id, aim), detail.queue_command) | point


def panel_call(ui: Any) -> Call:
    """The protocol counts its modes from 1, PySC2 and the engine from 0."""
    match ui.WhichOneof("action"):
        case "control_group":
            group = _index(ui.control_group.control_group_index, CONTROL_GROUPS)
            return _call(Function.select_control_group, ui.control_group.action - 1) | group
        case "multi_panel":
            return _call(Function.select_unit, ui.multi_panel.type - 1) | _index(
                ui.multi_panel.unit_index
            )
        case "select_idle_worker":
            return _call(Function.select_idle_worker, ui.select_idle_worker.type - 1)
        case "select_army":
            return _call(Function.select_army, ui.select_army.selection_add)
        case "production_panel":
            return _call(Function.build_queue) | _index(ui.production_panel.unit_index)
    raise RefusedError(Result.NotSupported)
