"""What orders know of the game: which units can do what to which, at what price, and the map."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import PlayerRelative

from sc2agents.sim.abilities import ABILITY_OF_COMMAND, COMMAND_OF_FUNCTION, ORDER_ID_OF_ABILITY
from sc2agents.sim.enums import NONE, Attribute, Command
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import MAX_ORDERS
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface
from sc2agents.spec.orders import Verb
from sc2agents.spec.view import Ground

Flags = NDArray[np.bool_]
Record = Any  # A row of a structured array, whose fields Numba reads as attributes.
Floats = NDArray[np.float32]
Shorts = NDArray[np.int16]  # Unit lists and feature layers.
OWN, NEUTRAL, ENEMY = (int(PlayerRelative[side]) for side in ("SELF", "NEUTRAL", "ENEMY"))
MOVING = int(ORDER_ID_OF_ABILITY[ABILITY_OF_COMMAND[Command.MOVE]])


class Aim(IntEnum):
    """What a verb's `where` may be."""

    NOTHING = 0
    UNIT = 1
    ANYWHERE = 2  # A unit or a point.
    SITE = 3  # A point, which gives way to the nearest place where the building fits.


_KIND = np.dtype(
    [(name, np.float32) for name in ("radius", "half_width", "half_height", "stride", "supply")]
    + [(name, np.int32) for name in ("minerals", "requires")]
    + [(name, np.bool_) for name in ("army", "worker", "structure", "clickable")]
    + [(name, np.bool_) for name in ("drop_off", "resource")],
    align=True,
)
_VERB = np.dtype(
    [(name, np.int32) for name in ("function", "minimap_function", "aim", "product", "order_id")]
    + [("target_sides", np.int32), ("commands_units", np.bool_)],
    align=True,
)


class Rulebook(NamedTuple):
    """A scenario's fixed rules, in a form that Numba takes.

    Functions are places in the interface's list, or NONE.
    """

    kind_of_type: NDArray[np.int32]  # By type id. The last kind is that of a dot on the minimap.
    kinds: NDArray[np.void]
    verbs: NDArray[np.void]
    can_do: NDArray[np.bool_]  # [verb, kind]
    can_aim_at: NDArray[np.bool_]  # [verb, kind]
    buildable: NDArray[np.bool_]  # [y, x] of the bare map, with y up.
    select_army: int
    select_idle_worker: int
    select_point: int
    queue_limit: int
    most_orders: int
    resource_clearance: float
    screen_width: int
    screen_height: int
    pixel: float  # In world units.


def read_rulebook(scenario: Scenario, interface: Interface) -> Rulebook:
    """Returns what orders need to know of a scenario."""
    assert interface.orders
    types = np.concatenate([scenario.types, np.zeros(1, scenario.types.dtype)])
    kind_of_type = np.full(2**15, len(types) - 1, np.int32)
    kind_of_type[scenario.types["type_id"]] = range(len(scenario.types))
    verbs = np.zeros(len(interface.orders.verbs), _VERB)
    can_do, can_aim_at = np.zeros((2, len(verbs), len(types)), bool)
    for index, verb in enumerate(interface.orders.verbs):
        command = _command_of(verb)
        product = NONE if command == NONE else scenario.setup["products"][command]
        aim, sides, can_aim_at[index] = _targets(verb, product, types)
        verbs[index] = (
            *(_place_of(function, interface) for function in verb[1:]),
            aim,
            product,
            NONE if command == NONE else ORDER_ID_OF_ABILITY[ABILITY_OF_COMMAND[command]],
            sum(1 << side for side in sides),
            command != NONE,
        )
        can_do[index] = command != NONE and types["commands"] >> command & 1
    return Rulebook(
        kind_of_type,
        _kinds(types, interface.step_mul),
        verbs,
        can_do,
        can_aim_at,
        np.isin(scenario.terrain.ground, (Ground.LOW, Ground.HIGH)),
        _place_of("select_army", interface),
        _place_of("select_idle_worker", interface),
        _place_of("select_point", interface),
        int(scenario.rules["queue_limit"].item()),
        MAX_ORDERS,
        float(scenario.rules["resource_clearance"].item()),
        *interface.screen_size,
        CAMERA_WIDTH / interface.screen_size.width,
    )


def _command_of(verb: Verb) -> int:
    return int(COMMAND_OF_FUNCTION[FUNCTIONS[verb.function or verb.minimap_function].id])


def _place_of(function: str, interface: Interface) -> int:
    is_there = function and FUNCTIONS[function].id in interface.functions
    return interface.actions.index(function) if is_there else NONE


def _targets(verb: Verb, product: int, types: NDArray[np.void]) -> tuple[Aim, list[int], Any]:
    """The verb's aim, and the sides and kinds of unit that it can be aimed at."""
    if product != NONE and types["built_on"][product] != NONE:
        return Aim.UNIT, [NEUTRAL], np.arange(len(types)) == types["built_on"][product]
    if product != NONE and types["structure"][product]:
        return Aim.SITE, [], False
    is_alive = types["attributes"] >> Attribute.BIOLOGICAL & 1 & ~types["structure"]
    harvesting = Aim.UNIT, [OWN, NEUTRAL], types["harvest_time"] > 0
    return {
        "look": (Aim.ANYWHERE, [OWN, NEUTRAL, ENEMY], True),
        "move": (Aim.ANYWHERE, [NEUTRAL, ENEMY], True),
        "attack": (Aim.ANYWHERE, [ENEMY], ~types["invulnerable"]),
        "heal": (Aim.UNIT, [OWN], is_alive),
        "gather": harvesting,
        "rally": harvesting,
    }.get(verb.name, (Aim.NOTHING, [], False))


def _kinds(types: NDArray[np.void], step_mul: int) -> NDArray[np.void]:
    kinds = np.zeros(len(types), _KIND)
    for name in set(_KIND.names or ()) & set(types.dtype.names or ()):
        kinds[name] = types[name]
    kinds["stride"] = types["speed"] * step_mul
    kinds["army"] = (types["speed"] > 0) & ~types["structure"] & ~types["worker"]
    kinds["clickable"] = ~types["untargetable"] & (types["radius"] > 0)
    kinds["resource"] = types["contents"] > 0
    return kinds
