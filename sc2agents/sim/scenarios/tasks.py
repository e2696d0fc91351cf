"""Format 2: a whole task."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.sim.enums import ENEMY, ON_GROUND, PLAYER, Form, Race
from sc2agents.sim.scenarios import terrain as ground
from sc2agents.sim.scenarios import triggers
from sc2agents.sim.scenarios.actions import OUTCOMES, REWARDS
from sc2agents.sim.scenarios.catalog import read_unit_types
from sc2agents.sim.scenarios.names import Names, Row
from sc2agents.sim.scenarios.needs import Cast, products
from sc2agents.sim.scenarios.reading import Section, number, numbers
from sc2agents.sim.scenarios.scenario import Scenario
from sc2agents.sim.scenarios.team import read_team
from sc2agents.sim.scenarios.terrain import Terrain, read_area, read_terrain
from sc2agents.sim.state import LOOPS_PER_SECOND, MAX_UNITS
from sc2agents.spec.coordinates import CAMERA_WIDTH

MAX_MINERALS = 30_000
_KEYS = (
    "format", "time_limit", "time_up", *ground.KEYS, "view", "balance", "units", "minerals",
    *triggers.KEYS, "parameters", "max_units", "team",
)  # fmt: skip
_VIEW_KEYS = ("camera", "camera_limits", "revealed", "minimap")
_RATES = ("damage_dealt", "damage_taken", "resource_delivered", "victory", "defeat")
_MAX_PARAMETERS = 64
_FOR_EVER = 2**62
_CAMERA_MARGINS = (7, 4)  # As in the game's data.


def read_task(typed: dict[str, Any], name: str, text: str) -> Scenario:
    file = Section("", typed, _KEYS)
    file.parameters = {
        key.casefold(): number(f"parameters.{key}", value, *REWARDS)
        for key, value in file.named("parameters", _MAX_PARAMETERS).items()
    }
    view = file.section("view", _VIEW_KEYS)
    terrain = read_terrain(file, view)
    time_limit = file.number("time_limit", 1, triggers.MAX_SECONDS)
    type_names, types = read_unit_types(file)
    names = Names(file, terrain, type_names)
    rewards = file.section("rewards", (*triggers.EVENT_REWARDS, *_RATES))
    rules = triggers.read_rules(file, rewards, names, types)
    starters = [spawn for rule in rules if rule.is_start for spawn in rule.spawns]
    team = read_team(file, rewards, rules, type_names, types) if "team" in file else None
    drawn = team.sizes if team and team.is_drawn else {}
    if not drawn:
        _check_start(starters, types, terrain)

    setup = {key: rewards.number(key, *REWARDS, 0) for key in _RATES}
    setup |= _read_view(view, terrain, (0.0, 0.0) if drawn else _home(starters, names))
    setup |= {
        "loops": time_limit * LOOPS_PER_SECOND,
        "time_up": OUTCOMES[file.word("time_up", OUTCOMES, "tie")],
        "fog": terrain.fog,
        "has_walls": terrain.has_walls,
        "has_high_ground": terrain.has_high_ground,
        "playable": terrain.playable,
        "minerals": file.number("minerals", 0, MAX_MINERALS, 0),
        "products": products(types),
    }
    cast = Cast(rules, types, setup["loops"])
    sides = {owner: {*kinds} for owner, kinds in team.kinds.items()} if team else cast.kinds
    left, right, bottom, top = setup["camera_limits"]
    needs = cast.needs(terrain, camera_moves=bool(left < right or bottom < top))
    scenario = Scenario(
        name=name,
        base=None,
        text=text,
        time_limit=time_limit,
        numbers=file.parameters,
        needs=replace(needs, max_units=file.number("max_units", 1, MAX_UNITS, needs.max_units)),
        capacity=min(cast.capacity + sum(drawn.values()), MAX_UNITS),
        races={owner: _race(types, sides[owner]) for owner in (PLAYER, ENEMY) if sides[owner]},
        kill_reward=max(0.0, *(rule.kill_reward for rule in rules)),
        terrain=terrain,
        type_names=type_names,
        types=types,
        setup=setup,
        script=triggers.script_tables(rules, names),
    )
    if not team:
        return scenario
    # As on SMAC's maps, the game never ends. Whoever plays counts the steps and pays for endings.
    endless = setup | {"loops": _FOR_EVER, "passive_owners": PLAYER, "victory": 0, "defeat": 0}
    return replace(scenario, setup=endless, team=team)


def _race(types: NDArray[np.void], kinds: set[int]) -> Race:
    return Race(types["race"][min(kinds)] or Race.TERRAN)


def _check_start(starters: list[Row], types: NDArray[np.void], terrain: Terrain) -> None:
    if not any(spawn["owner"] == PLAYER and spawn["count"] for spawn in starters):
        raise UsageError('The agent starts with no unit. Add [[groups]] with owner = "agent".')
    counts = np.array([spawn["count"] for spawn in starters])
    if counts.sum() > MAX_UNITS:
        raise UsageError(
            f"groups start with {counts.sum():,} units, and a game holds {MAX_UNITS}. "
            "Lower a count."
        )
    shapes = types[[spawn["kind"] for spawn in starters]]
    each = (shapes["planes"] == ON_GROUND) * shapes["radius"] ** 2
    taken = 4 * counts @ (each + shapes["half_width"] * shapes["half_height"])
    free = np.count_nonzero(terrain.blocked() == 0)
    if taken > free:
        raise UsageError(
            f"groups take up {taken:.0f} cells, and the open ground has {free}. "
            "Lower a count, or enlarge the field."
        )


def _home(starters: list[Row], names: Names) -> tuple[float, float]:
    """About where the agent's first units stand."""
    first = next(spawn for spawn in starters if spawn["owner"] == PLAYER and spawn["count"])
    place = names.places[first["places"]["first"]]
    while place["form"] == Form.POINT_DRAWN:
        place = names.places[[*names.points.values()][place["point"]]["options"]["first"]]
    if place["form"] == Form.RING:
        return place["x"], place["y"]
    left, right, bottom, top = place["box"]
    return (left + right) / 2, (bottom + top) / 2


def _read_view(view: Section, terrain: Terrain, home: tuple[float, float]) -> dict[str, Any]:
    """A field that fits the camera is all in view. Over a larger one it moves, from `home`."""
    whole = (0, terrain.size[0], 0, terrain.size[1])
    sides = np.reshape(terrain.playable, (2, 2)).astype(float)  # [axis, (low, high)]
    fits, middle = np.diff(sides)[:, 0] <= CAMERA_WIDTH, sides.mean(axis=1)
    filling = np.clip(home, *(sides + np.array([1, -1]) * CAMERA_WIDTH / 2).T)
    camera = np.where(fits, middle, filling)
    limits = np.where(fits[:, None], middle[:, None], sides + np.outer(_CAMERA_MARGINS, [1, -1]))
    if "camera" in view:
        camera = np.array(
            numbers("view.camera", view.get("camera"), "[x, y]", 0.0, float(max(whole)))
        )
        limits = np.where(fits[:, None], camera[:, None], limits)

    def area(key: str, default: Any) -> Any:
        return read_area(view.name(key), view.get(key), whole) if key in view else default

    return {
        "camera_x": camera[0],
        "camera_y": camera[1],
        "camera_limits": area("camera_limits", tuple(limits.ravel().tolist())),
        "minimap_ground": area("minimap", whole),
    }
