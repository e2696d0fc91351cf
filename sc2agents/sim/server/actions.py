"""Carries out the protocol's `Action`s. A bad one is refused by its result, never by an error."""

import math
from typing import Any

import numpy as np
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim import abilities
from sc2agents.sim.abilities import Aim, Function
from sc2agents.sim.controls.calls import CONTROL_GROUPS, Field
from sc2agents.sim.enums import NOBODY, NONE, PLAYER, Result
from sc2agents.sim.server.match import Match
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.coordinates import Size

Call = dict[Field, int]

_FUNCTION_OF = {
    (function.ability_id, Aim(abilities.AIM_OF_FUNCTION[function.id])): int(function.id)
    for function in FUNCTIONS
    if abilities.COMMAND_OF_FUNCTION[function.id] != NONE
}


class _RefusedError(Exception):
    def __init__(self, result: Result = Result.Error) -> None:
        self.result = result


def carry_out(match: Match, action: Any) -> int:
    try:
        if action.HasField("action_feature_layer"):
            result = _perform(match, _spatial_call(match, action.action_feature_layer))
        elif action.HasField("action_ui"):
            result = _perform(match, _panel_call(action.action_ui))
        elif action.HasField("action_raw"):
            result = _perform_raw(match, action)
        elif action.HasField("action_render"):
            result = Result.NotSupported
        else:  # A no-op or a chat message.
            return Result.Success
    except _RefusedError as refusal:
        result = refusal.result
    if result == Result.Success:
        action.game_loop = match.games.loops[0] + 1
        match.executed.append(action)
    else:
        ability = (
            action.action_raw.unit_command.ability_id
            or action.action_feature_layer.unit_command.ability_id
        )
        match.errors.append(api.ActionError(ability_id=max(ability, 0), result=result))
    return result


def _perform(match: Match, call: Call) -> int:
    row = np.array([[call.get(field, 0) for field in Field]], np.int32)
    return int(match.games.perform(row)[0])


def _point(point: Any, size: Size, x: Field = Field.X, y: Field = Field.Y) -> Call:
    if not (0 <= point.x < size.width and 0 <= point.y < size.height):
        raise _RefusedError
    return {x: point.x, y: point.y}


def _index(index: int, limit: int = 2**16) -> Call:
    if not 0 <= index < limit:
        raise _RefusedError
    return {Field.INDEX: index}


def _call(function: int, mode: int = 0) -> Call:
    return {Field.FUNCTION: function, Field.MODE: mode}


def _command_function(ability: int, aim: Aim) -> int:
    function = _FUNCTION_OF.get((abilities.general_ability(ability), aim))
    if function is None:
        raise _RefusedError(Result.NotSupported)
    return function


def _spatial_call(match: Match, spatial: Any) -> Call:
    screen, minimap = match.interface.screen_size, match.interface.minimap_size
    kind = spatial.WhichOneof("action")
    if kind is None or not match.has_layers:
        raise _RefusedError(Result.NotSupported)
    detail = getattr(spatial, kind)
    if kind == "camera_move":
        return _call(Function.move_camera) | _point(detail.center_minimap, minimap)
    if kind == "unit_selection_point":
        return _call(Function.select_point, detail.type - 1) | _point(
            detail.selection_screen_coord, screen
        )
    if kind == "unit_selection_rect":
        if not detail.selection_screen_coord:
            raise _RefusedError
        box = detail.selection_screen_coord[0]
        corners = _point(box.p0, screen) | _point(box.p1, screen, Field.X2, Field.Y2)
        return _call(Function.select_rect, detail.selection_add) | corners
    aim, point = Aim.NOTHING, {}
    if detail.HasField("target_screen_coord"):
        aim, point = Aim.SCREEN, _point(detail.target_screen_coord, screen)
    elif detail.HasField("target_minimap_coord"):
        aim, point = Aim.MINIMAP, _point(detail.target_minimap_coord, minimap)
    return _call(_command_function(detail.ability_id, aim), detail.queue_command) | point


def _panel_call(ui: Any) -> Call:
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
    raise _RefusedError(Result.NotSupported)


def _world_point(point: Any) -> tuple[float, float]:
    if not (math.isfinite(point.x) and math.isfinite(point.y)):
        raise _RefusedError
    return point.x, point.y


def _perform_raw(match: Match, action: Any) -> int:
    raw = action.action_raw
    if raw.HasField("unit_command"):
        return _command_units(match, action)
    if not raw.HasField("camera_move"):
        return Result.NotSupported
    match.games.move_camera(_world_point(raw.camera_move.center_world_space))
    if match.has_layers:
        width, height = match.interface.minimap_size
        span, top = max(match.scenario.size), match.scenario.size[1]
        centre = action.action_feature_layer.camera_move.center_minimap
        centre.x = int(match.game["camera_x"] * width / span)
        centre.y = int((top - match.game["camera_y"]) * height / span)
    return Result.Success


def _command_units(match: Match, action: Any) -> int:
    """The engine commands the selection, so a raw command selects its units first."""
    order = action.action_raw.unit_command
    command = abilities.COMMAND_OF_ABILITY.get(abilities.general_ability(order.ability_id))
    if command is None:
        return Result.NotSupported
    slots = [slot for slot in map(match.games.find, set(order.unit_tags)) if slot != NOBODY]
    slots = [slot for slot in slots if match.units["owner"][slot] == PLAYER]
    aimed = order.WhichOneof("target") is not None
    if not slots or aimed != (command in abilities.NEEDS_TARGET):
        return Result.Error
    target, (x, y) = NOBODY, _world_point(order.target_world_space_pos)
    if order.HasField("target_unit_tag"):
        target = match.games.find(order.target_unit_tag)
        if target == NOBODY:
            return Result.Error
        x, y = match.units["x"][target], match.units["y"][target]
    selected = match.units["selected"]
    before = selected.copy()
    selected[:] = False
    selected[slots] = True
    result = match.games.command(command, (x, y), target, order.queue_command)
    if not match.options.raw_affects_selection:
        selected[:] = before
    if match.has_layers:
        _add_screen_form(match, action, (x, y) if aimed else None)
    return result


def _add_screen_form(match: Match, action: Any, point: tuple[float, float] | None) -> None:
    """The game reports an action in both forms, and PySC2's `last_actions` needs this one."""
    order, form = action.action_raw.unit_command, action.action_feature_layer.unit_command
    form.ability_id, form.queue_command = order.ability_id, order.queue_command
    if point:
        width, height = match.interface.screen_size
        scale = width / match.game["display"]["camera_width"]
        column = (point[0] - match.game["camera_x"]) * scale + width / 2
        row = (match.game["camera_y"] - point[1]) * scale + height / 2
        form.target_screen_coord.x = int(min(max(column, 0), width - 1))
        form.target_screen_coord.y = int(min(max(row, 0), height - 1))
