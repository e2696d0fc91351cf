"""Carries out one PySC2 function call. The protocol server's come here too."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.abilities import AIM_OF_FUNCTION, COMMAND_OF_FUNCTION, Aim, Function
from sc2agents.sim.controls import camera, selection
from sc2agents.sim.controls.command_card import card_of, interface_functions, sole_selected
from sc2agents.sim.controls.commands import issue
from sc2agents.sim.enums import NOBODY, NONE, Command, Outcome, Result
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules.production import cancel_item
from sc2agents.sim.state import Game
from sc2agents.spec.actions import ActionLayout

Call = NDArray[np.int32]
CONTROL_GROUPS = 10


class Field(IntEnum):
    """The columns of a call. No function takes more than a mode, an index and two points."""

    FUNCTION = 0
    MODE = 1
    INDEX = 2
    X = 3
    Y = 4
    X2 = 5
    Y2 = 6


def call_columns(layout: ActionLayout) -> NDArray[np.intp]:
    """[function, field]: the column of an action that holds the field; 0 if it has no use."""
    columns = np.zeros((len(layout.functions), len(Field)), np.intp)
    for used, argument in zip(layout.uses.T, layout.arguments.values(), strict=True):
        if len(argument.sizes) == 2:
            first = Field.X2 if argument.name == "screen2" else Field.X
            columns[used, first : first + 2] = argument.column, argument.column + 1
        else:
            columns[used, Field.INDEX if argument.name.endswith("_id") else Field.MODE] = (
                argument.column
            )
    return columns


@kernel
def perform(game: Game, call: Call) -> Result:
    """Points must lie on the screen or the minimap, and modes be ones that PySC2 has."""
    function = call[Field.FUNCTION.value] + 0
    game.last_function = 0
    if function == Function.no_op:
        return Result.Success
    if game.outcome != Outcome.PLAYING:
        return Result.Error
    if function > Function.build_queue:
        result = _command(game, function, call)
    elif interface_functions(game) >> function & 1:
        result = _use_interface(game, function, call)
    else:
        result = Result.Error
    if result == Result.Success:
        game.last_function = function
    return result


@kernel
def _unpack(call: Call) -> tuple[int, int, int, int, int, int]:
    # Adding 0 widens to 64 bits, so that each callee is compiled for one integer type only.
    return call[1] + 0, call[2] + 0, call[3] + 0, call[4] + 0, call[5] + 0, call[6] + 0


@kernel
def _command(game: Game, function: int, call: Call) -> Result:
    queued, _, column, row, _, _ = _unpack(call)
    command, aim = COMMAND_OF_FUNCTION[function], AIM_OF_FUNCTION[function]
    if command == NONE:
        return Result.NotSupported
    x, y, target = 0.0, 0.0, NOBODY
    if aim == Aim.SCREEN:
        x, y = camera.from_screen(game, column, row)
        target = camera.unit_at_pixel(game, column, row)
    elif aim == Aim.MINIMAP:
        x, y = camera.from_minimap(game, column, row)
    return issue(game, command, x, y, target, queued == 1)


@kernel
def _use_interface(game: Game, function: int, call: Call) -> Result:
    mode, index, x, y, x2, y2 = _unpack(call)
    if function == Function.move_camera:
        world_x, world_y = camera.from_minimap(game, x, y)
        camera.move_camera(game, world_x, world_y)
    elif function == Function.select_point:
        selection.select_point(game, mode, x, y)
    elif function == Function.select_rect:
        selection.select_rect(game, mode == 1, x, y, x2, y2)
    elif function == Function.select_control_group:
        selection.use_control_group(game, mode, index)
    elif function == Function.select_idle_worker:
        selection.select_idle_worker(game, mode)
    elif function == Function.select_army:
        selection.select_army(game, mode == 1)
    elif function == Function.select_unit:
        return Result.Success if selection.select_in_panel(game, mode, index) else Result.Error
    else:
        return _cancel_in_panel(game, index)
    return Result.Success


@kernel
def _cancel_in_panel(game: Game, position: int) -> Result:
    producer = game.units[sole_selected(game)]
    if (
        position >= producer.queue_length
        or not card_of(game, producer) >> Command.CANCEL_LAST.value & 1
    ):
        return Result.Error
    cancel_item(game, producer, position)
    return Result.Success
