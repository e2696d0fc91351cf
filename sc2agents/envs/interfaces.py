"""The options that users give for envs, and from those to a map's `Interface` and back."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sc2agents.distributed.ray_cluster import checked_address
from sc2agents.envs.sc2 import installation, maps
from sc2agents.envs.sc2.maps import GameMap, RealMap, needs_of
from sc2agents.errors import UsageError, check_range, choose, warn
from sc2agents.options import Options, option
from sc2agents.sim.state import LOOPS_PER_SECOND, MAX_UNITS
from sc2agents.spec.actions import ALL_FUNCTIONS, FUNCTIONS
from sc2agents.spec.coordinates import CAMERA_WIDTH, parse_resolution
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Interface
from sc2agents.spec.minigames import COMMAND_CENTER
from sc2agents.spec.orders import MOST_ORDER_STEPS

INTERFACE_OPTIONS = (
    "resolution",
    "step_mul",
    "functions",
    "layers",
    "max_units",
    "actions",
    "order_steps",
)
VEC_ENVS = ("subproc", "dummy")
NSTACKS = (1, 64)
ACTIONS = ("functions", "orders")
LAYER_SETS = ("map", "ground", "all", "none")
FUNCTION_SETS = ("map", "all", "script")
STEP_MULS = (1, 1024)

Listing = str | Iterable[str | int]  # A set's name, a list, or a list as comma-separated text.

_FUNCTION_NAMES = tuple(function.name for function in FUNCTIONS)
_MINIMAP = "minimap."
_LAYER_NAMES = (*ALL_SCREEN_LAYERS, *(_MINIMAP + name for name in ALL_MINIMAP_LAYERS))
GROUND_LAYERS = ("pathable", "height_map")
_WIDEST = 2  # Width over height.
_NEEDED_HEIGHT = 22  # World units: a locked camera is centred 11 from the field's upper edge.


def make_interface(
    scenario: GameMap,
    resolution: int | str = 32,
    step_mul: int = 8,
    functions: Listing = "map",
    layers: Listing = "map",
    max_units: int | None = None,
    actions: str = "functions",
    order_steps: int = 1,
) -> Interface:
    """Returns the interface for a map. The arguments are the flags of the same names."""
    game, size = needs_of(scenario), parse_resolution(resolution)
    episode_loops = scenario.time_limit * LOOPS_PER_SECOND
    if max_units is None:
        max_units = game.max_units
    function_sets = {"map": game.functions, "all": ALL_FUNCTIONS, "script": game.script_functions}
    functions = canonical_functions(functions)
    gives_orders = choose("actions", actions, ACTIONS) == "orders"
    if check_range("order_steps", order_steps, 1, MOST_ORDER_STEPS) > 1 and not gives_orders:
        raise UsageError("order_steps has an effect only with --actions orders. Leave it out.")
    screen_ground = [name for name in game.screen_layers if name in GROUND_LAYERS]
    layer_sets = {
        "ground": _layer_names(screen_ground * (not game.minimap_layers), game.minimap_layers),
        "map": _layer_names(game.screen_layers, game.minimap_layers),
        "all": _LAYER_NAMES,
        "none": (),
    }
    layers = canonical_layers(layers)
    names = layer_sets.get(layers, layers.split(","))
    interface = Interface(
        screen_size=size,
        minimap_size=size,
        screen_layers=tuple(name for name in names if not name.startswith(_MINIMAP)),
        minimap_layers=tuple(
            name.removeprefix(_MINIMAP) for name in names if name.startswith(_MINIMAP)
        ),
        functions=function_sets.get(functions)
        or tuple(map(_FUNCTION_NAMES.index, functions.split(","))),
        unit_types=game.unit_types,
        max_units=check_range("max_units", max_units, 1, MAX_UNITS),
        step_mul=check_range("step_mul", step_mul, *STEP_MULS),
        episode_loops=episode_loops,
        order_steps=order_steps * gives_orders,
    )
    _check_playable(interface)
    if gives_orders:
        _check_orders(scenario, interface)
    return interface


def env_options(interface: Interface) -> dict[str, Any]:
    """Returns the keywords with which `gymnasium.make` gives a map this interface."""
    size = interface.screen_size
    return {
        "resolution": size.width if size.width == size.height else str(size),
        "step_mul": interface.step_mul,
        "functions": [_FUNCTION_NAMES[function] for function in interface.functions],
        "layers": list(_layer_names(interface.screen_layers, interface.minimap_layers)),
        "max_units": interface.max_units,
    } | ({"actions": "orders", "order_steps": interface.order_steps} if interface.orders else {})


def known_options(given: dict[str, Any], *others: str) -> dict[str, Any]:
    """Returns `given`, if all are `make_interface`'s.

    `others` are the caller's own, for the message.
    """
    if unknown := [name for name in given if name not in INTERFACE_OPTIONS]:
        meant = choose("option", unknown[0], [*INTERFACE_OPTIONS, *others])
        raise UsageError(f"Unknown option {unknown[0]!r}. Did you mean {meant}?")
    return given


def canonical_functions(typed: Listing) -> str:
    """Returns one of `FUNCTION_SETS`, or PySC2's names with commas between."""
    items = _items("functions", typed)
    if len(items) == 1 and items[0].lower() in FUNCTION_SETS:
        return items[0].lower()
    names = _named("function", items, _FUNCTION_NAMES, FUNCTION_SETS)
    if "no_op" not in names:
        raise UsageError("functions must include no_op: no other is always available. Add it.")
    return ",".join(names)


def canonical_layers(typed: Listing) -> str:
    """Returns one of `LAYER_SETS`, or names with commas between.

    The minimap's begin with `minimap.`.
    """
    items = [item.lower().removeprefix("screen.") for item in _items("layers", typed)] or ["none"]
    if len(items) == 1 and items[0] in LAYER_SETS:
        return items[0]
    only_on_minimap = set(ALL_MINIMAP_LAYERS) - set(ALL_SCREEN_LAYERS)
    items = [_MINIMAP + item if item in only_on_minimap else item for item in items]
    return ",".join(_named("layer", items, _LAYER_NAMES, LAYER_SETS))


def _layer_names(screen: Sequence[str], minimap: Sequence[str]) -> tuple[str, ...]:
    return (*screen, *(_MINIMAP + name for name in minimap))


def _items(option: str, typed: Listing) -> list[str]:
    if isinstance(typed, str):
        return typed.replace(",", " ").split()
    if isinstance(typed, set | frozenset) or not isinstance(typed, Iterable):
        raise UsageError(f"{option} must be a list, whose order is kept, or text, not {typed!r}.")
    # PySC2's own functions, their ids and its layers all have a name.
    return [str(getattr(item, "name", item)).strip() for item in typed]


def _named(what: str, items: list[str], names: Sequence[str], sets: Sequence[str]) -> list[str]:
    """An item is one of `names` in any letter case, or its place there, which is PySC2's id."""
    by_key = {name.lower(): name for name in names}
    ids = {str(place): name for place, name in enumerate(names) if not name.startswith(_MINIMAP)}
    chosen: list[str] = []
    for item in items:
        name = by_key.get(item.lower()) or ids.get(item)
        if name is None:
            near = difflib.get_close_matches(item.lower()[:100], [*by_key, *sets], n=1)
            hint = f" Did you mean {by_key.get(near[0], near[0])}?" if near else ""
            raise UsageError(
                f"Unknown {what} {item!r}.{hint} Give one of {', '.join(sets)}, "
                f"or a list of PySC2's names or ids (0 to {len(ids) - 1})."
            )
        if name in chosen:
            raise UsageError(f"The {what} {name} is listed twice. Leave one out.")
        chosen.append(name)
    return chosen


def _check_orders(game_map: GameMap, interface: Interface) -> None:
    if isinstance(game_map, RealMap):
        raise UsageError(
            f"Orders know the rules of the mini-games and of scenarios, not of {game_map.name}. "
            "Use --actions functions."
        )
    if game_map.camera_moves and "camera" not in interface.minimap_layers:
        raise UsageError(
            "The camera moves on this map, and orders find it on the minimap. "
            "Add minimap.camera to the layers, or use --layers ground."
        )


def _check_playable(interface: Interface) -> None:
    """Refuses, or warns of, settings that run but score next to nothing."""
    size = interface.screen_size
    shown = CAMERA_WIDTH * size.height / size.width  # The camera keeps its width.
    cut_off = (
        f"resolution {size} shows {shown:.3g} world units from top to bottom, and a mini-game's "
        f"field needs {_NEEDED_HEIGHT}. What is off the screen cannot be seen or clicked. "
        f"Use a screen at least as tall as it is wide, such as {size.width}."
    )
    if size.width > _WIDEST * size.height:
        raise UsageError(cut_off)
    if shown < _NEEDED_HEIGHT:
        _warn_once(cut_off)
    if size.width < CAMERA_WIDTH and COMMAND_CENTER in interface.unit_types:
        _warn_once(
            f"At resolution {size} a pixel is wider than a cell of the building grid, so some "
            f"sites and workers cannot be clicked. Use {CAMERA_WIDTH:g} or more."
        )
    if interface.step_mul >= interface.episode_loops:
        _warn_once(
            f"At step_mul {interface.step_mul} an episode is a single step, and PySC2 gives no "
            "reward for a first step. Lower step_mul."
        )


@cache
def _warn_once(message: str) -> None:
    warn(message)


@dataclass(frozen=True)
class EnvOptions(Options):
    """The options that shape a task's envs and say where they run. Each is a flag."""

    backend: str = option(
        "auto",
        "sc2 plays through PySC2; auto does if a game is installed.",
        choices=installation.BACKENDS,
    )
    resolution: str = option(
        "32",
        "Pixels per side of the screen and the minimap, or WIDTHxHEIGHT.",
        parse=lambda typed: str(parse_resolution(typed)),
    )
    step_mul: int = option(8, "Game loops per step.", limits=STEP_MULS)
    functions: str = option(
        "map",
        "PySC2's functions: the map's own set, all, its script's, or a list with commas.",
        parse=canonical_functions,
    )
    layers: str = option(
        "map",
        "Feature layers: those that vary on the map, its ground, all, none, or a list with commas.",
        parse=canonical_layers,
    )
    actions: str = option(
        "functions",
        "One of PySC2's functions a step, or orders: what, who, and where or whom.",
        choices=ACTIONS,
    )
    order_steps: int = option(
        1, "The fewest steps that an order lasts.", limits=(1, MOST_ORDER_STEPS)
    )
    stagger: bool = option(False, "Cut first episodes short, to put envs at different stages.")
    vary_rules: bool = option(False, "Vary the simulator's uncertain constants in each episode.")
    race: str = option(RealMap.race, "The learner's race, on a melee map.", choices=maps.RACES)
    opponent: str = option(
        "",
        "The computer's race there, or self: both sides, or for a team its earlier selves.",
        choices=maps.OPPONENTS,
    )
    difficulty: str = option(
        RealMap.difficulty, "The computer's difficulty there.", choices=maps.DIFFICULTIES
    )
    nstack: int = option(1, "How many of an env's latest frames the network sees.", limits=NSTACKS)
    action_repeat: int = option(1, "An env's steps per action.", limits=(1, 1024))
    vec_env: str = option(
        "subproc", "A process per env, or all in this one, for debugging.", choices=VEC_ENVS
    )
    game_timeout: float = option(
        installation.GAME_TIMEOUT,
        "Seconds after which an env's silent process is replaced.",
        limits=(1.0, 1e5),
    )
    ray_address: str = option(
        "", "Run the envs on Ray: local, auto or HOST:PORT.", parse=checked_address
    )
