"""Carries out the protocol's `Action`s. A bad one is refused by its result, never by an error.

One that works is reported in the next observation, as in the real game in both its raw and its
screen form. PySC2's `last_actions` reads the second, and python-sc2 the first.
"""

import numpy as np
from s2clientprotocol import common_pb2 as common
from s2clientprotocol import raw_pb2, spatial_pb2, ui_pb2
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.sim import abilities
from sc2agents.sim.abilities import Aim, Function
from sc2agents.sim.controls import camera
from sc2agents.sim.controls.calls import CONTROL_GROUPS, Field
from sc2agents.sim.enums import NOBODY, NONE, PLAYER, Command, Result
from sc2agents.sim.rules.geometry import inside
from sc2agents.sim.rules.roster import tag_of
from sc2agents.sim.server.match import Match
from sc2agents.sim.server.messages import text_of
from sc2agents.sim.single import Point
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.coordinates import Size

Call = dict[Field, int]

_FUNCTION_OF = {
    (function.ability_id, Aim(abilities.AIM_OF_FUNCTION[function.id])): int(function.id)
    for function in FUNCTIONS
    if abilities.COMMAND_OF_FUNCTION[function.id] != NONE
}


def carry_out(match: Match, action: api.Action) -> int:
    """Performs one action, and returns its `ActionResult`."""
    raw = action.action_raw.unit_command
    try:
        if action.HasField("action_feature_layer"):
            _perform_spatial(match, action.action_feature_layer)
        elif action.HasField("action_ui"):
            _perform(match, panel_call(action.action_ui))
            _report(match).action_ui.CopyFrom(action.action_ui)
        elif action.HasField("action_raw"):
            _perform_raw(match, action.action_raw)
        elif action.HasField("action_chat"):
            match.pending.chat.add(player_id=PLAYER, message=text_of(action.action_chat.message))
        elif action.HasField("action_render"):
            raise RefusedError(Result.NotSupported)
    except RefusedError as refusal:
        ability = raw.ability_id or action.action_feature_layer.unit_command.ability_id
        tag = next(iter(raw.unit_tags), None)
        match.pending.action_errors.add(
            unit_tag=tag, ability_id=max(ability, 0), result=refusal.result
        )
        return refusal.result
    return Result.Success


def _require(result: int) -> None:
    if result != Result.Success:
        raise RefusedError(Result(result))


def _perform(match: Match, call: Call) -> None:
    _require(match.games.perform(np.array([[call.get(field, 0) for field in Field]], np.int32))[0])


def _command_of(ability: int) -> Command:
    command = abilities.COMMAND_OF_ABILITY.get(abilities.general_ability(ability))
    if command is None:
        raise RefusedError(Result.NotSupported)
    return command


def _perform_spatial(match: Match, spatial: spatial_pb2.ActionSpatial) -> None:
    _perform(match, spatial_call(match, spatial))
    report, order = _report(match), spatial.unit_command
    report.action_feature_layer.CopyFrom(spatial)
    if spatial.HasField("camera_move"):
        _add_raw_camera(match, report)
    elif spatial.HasField("unit_command"):
        point = None
        if aim := order.WhichOneof("target"):
            to_world = camera.from_screen if aim == "target_screen_coord" else camera.from_minimap
            point = to_world(match.game, getattr(order, aim).x, getattr(order, aim).y)
        _add_raw_command(match, report, _command_of(order.ability_id), point, order.queue_command)


def _perform_raw(match: Match, raw: raw_pb2.ActionRaw) -> None:
    if raw.HasField("unit_command"):
        _command_units(match, raw.unit_command)
    elif raw.HasField("camera_move"):
        match.games.move_camera(_world_point(match, raw.camera_move.center_world_space))
        report, game = _report(match), match.game
        _add_raw_camera(match, report)
        if match.has_layers:
            centre = camera.to_minimap(game, game.camera_x, game.camera_y)
            pixel = report.action_feature_layer.camera_move.center_minimap
            _write_pixel(pixel, centre, match.interface.minimap_size)
    else:
        raise RefusedError(Result.NotSupported)


def _world_point(match: Match, point: common.Point2D) -> Point:
    if (in_world := match.frame.read(point)) is None:
        raise RefusedError
    return in_world


def _command_units(match: Match, order: raw_pb2.ActionRawUnitCommand) -> None:
    """The engine commands the selection, so a raw command selects its units first."""
    units, selected = match.units, match.units["selected"]
    slots = [slot for slot in map(match.games.find, set(order.unit_tags)) if slot != NOBODY]
    slots = [slot for slot in slots if units["owner"][slot] == PLAYER]
    if not slots:
        raise RefusedError
    before = selected.copy()
    selected[:] = False
    try:
        if order.ability_id:  # Without one, it only selects.
            command = _command_of(order.ability_id)
            # Units that lack the command must not hide it, as in a mixed selection they may.
            selected[slots] = match.scenario.types["commands"][units["kind"][slots]] >> command & 1
            _command_selection(match, command, order)
    finally:
        selected[:] = before
    if match.options.raw_affects_selection:
        selected[:] = False
        selected[slots] = True


def _command_selection(match: Match, command: Command, order: raw_pb2.ActionRawUnitCommand) -> None:
    aimed = order.WhichOneof("target") is not None
    if aimed != (command in abilities.NEEDS_TARGET):
        raise RefusedError
    target, point = NOBODY, _world_point(match, order.target_world_space_pos)
    if order.HasField("target_unit_tag"):
        target = match.find_known(order.target_unit_tag)
        if target == NOBODY:
            raise RefusedError
        point = match.units["x"][target], match.units["y"][target]
    _require(match.games.command(command, point, target, order.queue_command))
    report = _report(match)
    if match.has_layers:
        form = report.action_feature_layer.unit_command
        form.queue_command = order.queue_command
        if aimed:
            pixel = camera.to_screen(match.game, *point)
            _write_pixel(form.target_screen_coord, pixel, match.interface.screen_size)
    _add_raw_command(match, report, command, point if aimed else None, order.queue_command)


def _report(match: Match) -> api.Action:
    """Adds an entry to the actions that the next observation reports, and returns it."""
    return match.pending.actions.add(game_loop=match.loop + 1)


def _write_pixel(pixel: common.PointI, position: Point, size: Size) -> None:
    pixel.x = int(min(max(position[0], 0), size.width - 1))
    pixel.y = int(min(max(position[1], 0), size.height - 1))


def _add_raw_camera(match: Match, report: api.Action) -> None:
    if match.options.raw:
        centre = report.action_raw.camera_move.center_world_space
        match.frame.write(centre, match.game.camera_x, match.game.camera_y)


def _add_raw_command(
    match: Match, report: api.Action, command: Command, point: Point | None, queued: bool
) -> None:
    """Of the command that the engine has just taken. Both forms name the units' own ability."""
    game, units = match.game, match.units[: match.game.slots_used]
    slots = np.flatnonzero(units["addressed"] & units["alive"]).tolist()
    ability = abilities.ABILITIES[command]
    if slots:
        ability = match.ability_of(units["kind"][slots[0]], command)
    if match.has_layers:
        report.action_feature_layer.unit_command.ability_id = ability
    if not match.options.raw:
        return
    form = report.action_raw.unit_command
    form.ability_id, form.queue_command = ability, queued
    form.unit_tags.extend(tag_of(game, slot) for slot in slots)
    if game.last_target != NOBODY:
        form.target_unit_tag = tag_of(game, game.last_target)
    elif point:
        match.frame.write(form.target_world_space_pos, *inside(game.setup.playable, *point, 0.0))


class RefusedError(Exception):
    """An action that the game would answer with this result."""

    def __init__(self, result: Result = Result.Error) -> None:
        self.result = result


def _point(point: common.PointI, size: Size, x: Field = Field.X, y: Field = Field.Y) -> Call:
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


def spatial_call(match: Match, spatial: spatial_pb2.ActionSpatial) -> Call:
    """Translates an action on the screen or the minimap into the engine's function call."""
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


def panel_call(ui: ui_pb2.ActionUI) -> Call:
    """Translates an action on a panel. The protocol counts modes from 1, the engine from 0."""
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
