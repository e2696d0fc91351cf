"""How the engine's commands are numbered by the protocol and by PySC2."""

from enum import IntEnum

import numpy as np
from pysc2.lib import actions

from sc2agents.sim.enums import NONE, Command, Task

# The ability that the game lists for each command.
ABILITIES = {
    Command.ATTACK: 23,
    Command.MOVE: 16,
    Command.PATROL: 17,
    Command.HOLD: 18,
    Command.STOP: 4,
    Command.SMART: 1,
    Command.GATHER: 295,
    Command.RETURN: 296,
    Command.SPRAY: 26,
    Command.BUILD_SUPPLY_DEPOT: 319,
    Command.BUILD_BARRACKS: 321,
    Command.BUILD_REFINERY: 320,
    Command.BUILD_COMMAND_CENTER: 318,
    Command.TRAIN_SCV: 524,
    Command.TRAIN_MARINE: 560,
    Command.RALLY_WORKERS: 203,
    Command.RALLY_UNITS: 195,
    Command.CANCEL_LAST: 306,
    Command.CANCEL: 314,
    Command.HALT: 348,
    Command.REPAIR: 316,
    Command.BUILD_ENGINEERING_BAY: 322,
    Command.LIFT: 417,
    Command.LAND: 419,
    Command.LOAD_ALL: 416,
    Command.HEAL: 386,
}
_TASK_COMMANDS = {
    Task.MOVE: Command.MOVE,
    Task.FOLLOW: Command.MOVE,
    Task.ATTACK_MOVE: Command.ATTACK,
    Task.ATTACK: Command.ATTACK,
    Task.PATROL: Command.PATROL,
    Task.HOLD: Command.HOLD,
    Task.GATHER: Command.GATHER,
    Task.RETURN: Command.RETURN,
    Task.LAND: Command.LAND,
    Task.HEAL: Command.HEAL,
}


class Function(IntEnum):
    """PySC2's functions that are not commands."""

    no_op = 0
    move_camera = 1
    select_point = 2
    select_rect = 3
    select_control_group = 4
    select_unit = 5
    select_idle_worker = 6
    select_army = 7
    build_queue = 11


class Aim(IntEnum):
    """What a command's function points at."""

    NOTHING = 0
    SCREEN = 1
    MINIMAP = 2
    AUTOCAST = 3


def general_ability(ability: int) -> int:
    """Most abilities are one unit's form of a general one, which is what PySC2 sends."""
    function = next(iter(actions.ABILITY_IDS.get(ability, ())), None)
    return int(function.general_id) if function and function.general_id else ability


COMMAND_OF_ABILITY = {general_ability(ability): command for command, ability in ABILITIES.items()}
_AIMS = {
    actions.cmd_screen: Aim.SCREEN,
    actions.cmd_minimap: Aim.MINIMAP,
    actions.autocast: Aim.AUTOCAST,
}


def _command_of(function: actions.Function) -> int:
    # PySC2 offers only the general functions, and only in the forms that the listed ability has.
    command = COMMAND_OF_ABILITY.get(function.ability_id)
    if command is None:
        return NONE
    forms = {listed.function_type for listed in actions.ABILITY_IDS[ABILITIES[command]]}
    return command if function.function_type in forms else NONE


# Tables for kernels, which compile them in as constants.
COMMAND_OF_FUNCTION = np.array([_command_of(function) for function in actions.FUNCTIONS])
AIM_OF_FUNCTION = np.array([_AIMS.get(f.function_type, Aim.NOTHING) for f in actions.FUNCTIONS])
ABILITY_OF_COMMAND = np.array([ABILITIES[command] for command in Command])
ABILITY_OF_TASK = np.array(
    [ABILITIES[_TASK_COMMANDS[t]] if t in _TASK_COMMANDS else 0 for t in Task]
)
# PySC2 shows a unit's orders as the ids of its raw functions.
ORDER_ID_OF_ABILITY = np.array(
    [int(actions.RAW_ABILITY_ID_TO_FUNC_ID.get(a, 0)) for a in range(max(ABILITIES.values()) + 1)]
)
NEEDS_TARGET = {
    Command(command)
    for command, aim in zip(COMMAND_OF_FUNCTION, AIM_OF_FUNCTION, strict=True)
    if command != NONE and aim == Aim.SCREEN
}
