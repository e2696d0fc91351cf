"""The engine's vocabulary."""

from enum import IntEnum

NOBODY = -1  # In place of a unit's slot.
PLAYER, ENEMY, NEUTRAL = 1, 2, 16  # Owners, as the game numbers them.


class Kind(IntEnum):
    """Unit types, named as in `data/units.toml`. The value indexes `Game.types`."""

    Marine = 0
    SCV = 1
    Zergling = 2
    Baneling = 3
    Roach = 4
    CommandCenter = 5
    SupplyDepot = 6
    Barracks = 7
    Refinery = 8
    MineralField = 9
    VespeneGeyser = 10
    Beacon = 11
    MineralShard = 12
    CommandCenterFlying = 13
    BarracksFlying = 14


class Command(IntEnum):
    """The buttons of a command card. A set of them is a mask with bit `1 << command`."""

    ATTACK = 0
    MOVE = 1
    PATROL = 2
    HOLD = 3
    STOP = 4
    SMART = 5
    GATHER = 6
    RETURN = 7
    SPRAY = 8
    BUILD_SUPPLY_DEPOT = 9
    BUILD_BARRACKS = 10
    BUILD_REFINERY = 11
    BUILD_COMMAND_CENTER = 12
    TRAIN_SCV = 13
    TRAIN_MARINE = 14
    RALLY_WORKERS = 15
    RALLY_UNITS = 16
    CANCEL_LAST = 17
    CANCEL = 18
    HALT = 19
    LIFT = 20
    LAND = 21
    # Offered, so that agents see the real game's functions, but refused when used.
    REPAIR = 22
    BUILD_ENGINEERING_BAY = 23
    LOAD_ALL = 24


class Task(IntEnum):
    """What an order tells a unit to do."""

    IDLE = 0
    MOVE = 1
    FOLLOW = 2
    ATTACK_MOVE = 3
    ATTACK = 4
    PATROL = 5
    HOLD = 6
    GATHER = 7
    RETURN = 8
    BUILD = 9
    LAND = 10


class Script(IntEnum):
    """Which map script runs a scenario."""

    BEACON = 0
    SHARDS = 1
    HUNT = 2
    BATTLE = 3
    ECONOMY = 4


class Result(IntEnum):
    """The protocol's `ActionResult` values, under its names."""

    Success = 1
    NotSupported = 2
    Error = 3
    QueueIsFull = 7
    NotEnoughMinerals = 9
    CantBuildLocationInvalid = 44
    CantBuildTooCloseToResources = 47
    MustTargetResources = 89


class Outcome(IntEnum):
    """The protocol's `Result` values, and 0 while the episode runs."""

    PLAYING = 0
    VICTORY = 1
    DEFEAT = 2


class Sight(IntEnum):
    """The values of the visibility layers."""

    UNEXPLORED = 0
    EXPLORED = 1
    VISIBLE = 2
