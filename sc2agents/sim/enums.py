"""The engine's vocabulary."""

from enum import IntEnum

NOBODY = -1  # In place of a unit's slot,
NONE = -1  # and of a kind of unit, a command or any other index.
PLAYER, ENEMY, NEUTRAL = 1, 2, 16  # Owners, as the game numbers them. Each is one bit.
# The bits of a cell in `Game.blocked`.
WALL, CLIFF, FOOTPRINT, UNPLAYABLE = 1, 2, 4, 8
# Units collide if they share one of these bits.
ON_GROUND, IN_AIR = 1, 2


class Attribute(IntEnum):
    """The protocol's `Attribute` values. A set of them is a mask with bit `1 << attribute`."""

    LIGHT = 1
    ARMORED = 2
    BIOLOGICAL = 3
    MECHANICAL = 4
    MASSIVE = 7
    STRUCTURE = 8


class Race(IntEnum):
    """The protocol's values."""

    NONE = 0
    TERRAN = 1
    ZERG = 2
    PROTOSS = 3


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
    HEAL = 22
    # Offered, so that agents see the real game's functions, but refused when used.
    REPAIR = 23
    BUILD_ENGINEERING_BAY = 24
    LOAD_ALL = 25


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
    HEAL = 11


class Event(IntEnum):
    """What sets off a trigger."""

    TIME = 0  # Loop 0 is the start.
    KILL = 1
    CLEARED = 2
    REACH = 3
    TRAINED = 4
    COLLECTED = 5


class Verb(IntEnum):
    """What an action of a trigger does."""

    SPAWN = 0
    ORDER = 1
    HUNT = 2
    HEAL = 3
    SCORE = 4
    END = 5
    TELEPORT = 6
    REMOVE = 7
    REDRAW = 8
    SEND_IDLE = 9


class Role(IntEnum):
    """Which units a `Filter` chooses among."""

    ANY = 0
    IT = 1  # The one that set off the trigger.
    TARGET = 2  # The one that it reached.
    SPAWNED = 3  # Those that the action before has made.


class Form(IntEnum):
    """The shapes of a `Place`."""

    BOX = 0  # Or a point.
    RING = 1  # Or a disc.
    POINT_DRAWN = 2  # One of `Game.points`.
    AT_IT = 3  # Where the trigger was set off.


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


class Alert(IntEnum):
    """The protocol's values, under its names. A set of them is a mask with bit `1 << alert`."""

    BuildingComplete = 5
    BuildingUnderAttack = 6
    MineralsExhausted = 9
    TrainUnitComplete = 16
    TrainWorkerComplete = 17
    UnitUnderAttack = 19
    VespeneExhausted = 21


class Outcome(IntEnum):
    """The protocol's `Result` values, and 0 while the episode runs."""

    PLAYING = 0
    VICTORY = 1
    DEFEAT = 2
    TIE = 3


class Sight(IntEnum):
    """The values of the visibility layers."""

    UNEXPLORED = 0
    EXPLORED = 1
    VISIBLE = 2
