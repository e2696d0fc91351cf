"""The unit types and constants in `data/`, and a scenario's changes to them."""

import math
import tomllib
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.sim.enums import (
    CLIFF,
    FOOTPRINT,
    IN_AIR,
    NONE,
    ON_GROUND,
    UNPLAYABLE,
    WALL,
    Attribute,
    Command,
    Race,
)
from sc2agents.sim.records import dtype_of, table_of
from sc2agents.sim.rules.geometry import GRID
from sc2agents.sim.scenarios.reading import Section
from sc2agents.sim.state import LOOPS_PER_SECOND, Rules
from sc2agents.sim.unit_type import UnitType

Figures = dict[str, Any]  # Of one unit type, as the files give them.

SOURCES = ("xml", "api", "liberty", "script", "measured", "estimate")
# The game's own ids end at 1942, and PySC2 knows others from 1955.
OWN_TYPE_IDS = range(1943, 1955)

# The figures that a scenario may set, with their ranges.
_NUMBERS: dict[str, tuple[float, float]] = {
    "health": (1.0, 10_000.0), "armor": (0.0, 1000.0), "regeneration": (0.0, 1000.0),
    "shields": (0.0, 10_000.0), "energy": (0.0, 10_000.0), "starting_energy": (0.0, 10_000.0),
    "energy_regeneration": (0.0, 1000.0), "radius": (0.125, 3.0), "inner_radius": (0.125, 3.0),
    "speed": (0.0, 8.0), "acceleration": (0.0, 1000.0), "sight": (0.0, 32.0), "priority": (0, 100),
    "damage": (0.0, 10_000.0), "bonus_damage": (0.0, 10_000.0), "structure_damage": (0.0, 10_000.0),
    "hits": (1, 16), "hit_interval": (0.0, 10.0), "hit_delay": (0.0, 10.0), "range": (0.0, 32.0),
    "scan_range": (0.0, 400.0), "period": (0.125, 600.0), "damage_point": (0.0, 10.0),
    "backswing": (0.0, 10.0), "missile_speed": (0.0, 1000.0), "splash": (0.0, 16.0),
    "beam_reach": (0.0, 16.0), "beam_width": (0.0, 16.0), "beam_time": (0.0, 10.0),
    "beam_delay": (0.0, 10.0), "heal_rate": (0.0, 1000.0), "heal_cost": (0.0, 1000.0),
    "heal_range": (0.0, 32.0), "heal_energy": (0.0, 10_000.0), "minerals": (0, 10_000),
    "supply": (0.0, 100.0), "supply_provided": (0, 200), "build_time": (0.125, 1000.0),
    "load": (1, 1000), "contents": (1, 30_000), "lateral_acceleration": (0.0, 1000.0),
}  # fmt: skip
_FLAGS = (
    "flying",
    "climbs",
    "hits_air",
    "hits_ground",
    "passive",
    "turret",
    "always_threatens",
    "exact_range",
    "explodes",
)
_ATTRIBUTE_LISTS = ("attributes", "bonus_against")
KEYS = ("like", *_NUMBERS, *_FLAGS, *_ATTRIBUTE_LISTS, "commands")

_DEFAULTS: Figures = {"hits": 1, "hits_ground": True, "scan_range": 5, "subgroup": 7, "period": 1}
_PLAIN_UNIT = {"radius": 0.5, "speed": 2.25, "sight": 9, "priority": 20, "range": 0.1}
_TIMES = (
    "hit_interval", "hit_delay", "period", "damage_point", "backswing", "beam_time", "beam_delay",
    "build_time", "harvest_time", "pause_time",
)  # fmt: skip
_RATES = ("speed", "regeneration", "energy_regeneration", "missile_speed", "heal_rate")
_ACCELERATIONS = ("acceleration", "lateral_acceleration")
_LINKS = ("trains", "requires", "built_on", "morphs_to")
_FOR_MOVING = ["move", "patrol", "hold", "stop", "smart"]


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files("sc2agents.sim").joinpath("data", name).read_text("utf-8"))


def _figures(by_source: dict[str, Figures]) -> Figures:
    assert set(by_source) <= set(SOURCES), f"Every figure needs one of the sources {SOURCES}"
    return {name: value for figures in by_source.values() for name, value in figures.items()}


@cache
def rules() -> NDArray[np.void]:
    figures = _figures(_read("rules.toml"))
    turn, arc = math.radians(figures.pop("turn_degrees")), figures.pop("aim_radians")
    angles = {"turn_cos": math.cos(turn), "turn_sin": math.sin(turn), "aim_cos": math.cos(arc)}
    return table_of(Rules, [figures | angles])


@cache
def uncertain_rules() -> dict[str, float]:
    """Those that are estimated, or measured on few recordings."""
    by_source = _read("rules.toml")
    uncertain: dict[str, float] = by_source["estimate"] | by_source["measured"]
    del uncertain["aim_radians"]  # The rules hold its cosine.
    del uncertain["supply_limit"]  # In no data file, but in no doubt.
    return uncertain


def stock_names() -> list[str]:
    """In the order of their kinds, which is the same in every scenario."""
    return list(_read("units.toml"))


def read_unit_types(file: Section) -> tuple[tuple[str, ...], NDArray[np.void]]:
    """The names and rows of all the game's types, and then of the file's own."""
    file.word("balance", ("minigames", "smac"), "minigames")  # Stored files name one. They agree.
    types = {name: _figures(table) for name, table in _read("units.toml").items()}
    own_ids, changed = iter(OWN_TYPE_IDS), set()
    for typed, table in file.named("units", len(types) + len(OWN_TYPE_IDS)).items():
        name = next((name for name in types if name.casefold() == typed.casefold()), typed)
        section = Section(f"units.{name}", table, KEYS, file.parameters)
        if name in changed:
            raise UsageError(f"{section.path} is given twice. Keep one.")
        changed.add(name)
        if name not in types:
            types[name] = _own_type(section, types, next(own_ids, None))
        elif "like" in section:
            raise UsageError(f"{name} is one of the game's types. Remove {section.name('like')}.")
        types[name] = _changed(types[name], section)
    names = tuple(types)
    return names, table_of(UnitType, [_row(figures, names) for figures in types.values()])


def _own_type(section: Section, types: dict[str, Figures], type_id: int | None) -> Figures:
    if type_id is None:
        raise UsageError(
            f"{section.path}: A scenario can define at most {len(OWN_TYPE_IDS)} types of its own."
        )
    if "like" not in section:
        if "health" not in section:
            raise UsageError(
                f"{section.path} is none of the game's types ({', '.join(stock_names())}). "
                'To define it, give it health, or like = "..." with the type to copy.'
            )
        return _PLAIN_UNIT | {"type_id": type_id}
    model = types[section.word("like", types)]
    # No button makes a copy, and it has no flying form.
    copy = {key: value for key, value in model.items() if key not in ("made_with", "morphs_to")}
    commands = [name for name in model.get("commands", []) if name not in ("lift", "land")]
    return copy | {"type_id": type_id, "commands": commands}


def _changed(figures: Figures, section: Section) -> Figures:
    attributes = [attribute.name.lower() for attribute in Attribute]
    changes = {key: section.number(key, *_NUMBERS[key]) for key in _NUMBERS if key in section}
    changes |= {key: section.flag(key) for key in _FLAGS if key in section}
    changes |= {key: section.words(key, attributes) for key in _ATTRIBUTE_LISTS if key in section}
    _check_role(figures, changes, section)
    figures = figures | changes
    if "commands" in section:
        figures["card"] = section.words("commands", _card(figures))
    for key, needed in (
        ("bonus_damage", "bonus_against"),
        ("explodes", "splash"),
        ("heal_rate", "heal_range"),
    ):
        if figures.get(key) and not figures.get(needed):
            raise UsageError(f"{section.name(key)} has no effect without {needed}. Add that.")
    return figures


def _check_role(figures: Figures, changes: Figures, section: Section) -> None:
    """Buildings, resources and markers keep the part that they play in the economy."""
    refused = {
        "speed": ("half_width" in figures or figures.get("invulnerable")) and changes.get("speed"),
        "contents": "contents" not in figures,
        "load": "load" not in figures,
        "flying": "half_width" in figures,
        **dict.fromkeys(("damage", "heal_rate"), figures.get("invulnerable")),
    }
    if "made_with" in figures or "morphs_to" in figures or figures.get("worker"):
        refused["speed"] = bool(changes.get("speed")) != bool(figures.get("speed"))
    for key in changes:
        if refused.get(key):
            raise UsageError(
                f"{section.name(key)} does not suit this type. Remove it, or define a new type."
            )


def _card(figures: Figures) -> list[str]:
    """Its commands, before a scenario strips any."""
    moves, heals = figures.get("speed", 0) > 0, figures.get("heal_rate", 0) > 0
    attacks = figures.get("damage", 0) > 0 or (moves and heals)
    card = ["attack", "stop"] * attacks + _FOR_MOVING * moves + ["heal"] * heals
    return list(dict.fromkeys(card + figures.get("commands", [])))


def _mask(members: type[Attribute] | type[Command], names: list[str]) -> int:
    return sum({1 << members[name.upper()] for name in names})


def _row(figures: Figures, names: tuple[str, ...]) -> Figures:
    row = _DEFAULTS | {"minimap_radius": figures["radius"]} | figures
    row["inner_radius"] = min(row.get("inner_radius", math.inf), row["radius"])
    row["starting_energy"] = min(row.get("starting_energy", math.inf), row.get("energy", 0))
    row["contents_after_reset"] = min(row.get("contents_after_reset", 0), row.get("contents", 0))
    row["commands"] = _mask(Command, row.pop("card", _card(figures)))
    row["made_with"] = Command[row["made_with"].upper()] if "made_with" in row else NONE
    row["race"] = Race[row.get("race", "none").upper()]
    row |= {key: _mask(Attribute, row.get(key, [])) for key in _ATTRIBUTE_LISTS}
    row |= {key: names.index(row[key]) if key in row else NONE for key in _LINKS}
    for key in _TIMES:
        loops = row.get(key, 0) * LOOPS_PER_SECOND
        row[key] = round(loops) if dtype_of(UnitType)[key].kind == "i" else loops
    row |= {key: row.get(key, 0) / LOOPS_PER_SECOND for key in _RATES}
    row["speed"] = math.ceil(row["speed"] / GRID - 0.5) * GRID
    row |= {key: row.get(key, 0) / LOOPS_PER_SECOND**2 for key in _ACCELERATIONS}
    return row | _consequences(row)


def _consequences(row: Figures) -> Figures:
    structure = row["attributes"] >> Attribute.STRUCTURE & 1 == 1
    flying, climbs, moves = row.get("flying"), row.get("climbs"), row["speed"] > 0
    follows = {
        "structure": structure,
        "recovers": any(row.get(key) for key in ("regeneration", "shields", "energy")),
        "blocked_by": 0 if flying else WALL | FOOTPRINT | UNPLAYABLE | CLIFF * (not climbs),
    }
    if moves and not (flying and structure):
        follows["planes"] = IN_AIR if flying or climbs else ON_GROUND
    if not (moves or flying or row.get("untargetable") or "half_width" in row):
        follows["half_width"] = follows["half_height"] = max(round(2 * row["radius"]), 1) / 2
    if not row.get("damage"):
        follows["hits_air"] = follows["hits_ground"] = False
    return follows
