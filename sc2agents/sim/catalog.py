"""Writes the data files and a scenario into a game's record."""

import math
import tomllib
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.enums import NOBODY, Command, Kind, Script
from sc2agents.sim.records import dtype_of
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import LOOPS_PER_SECOND, Rules, Setup, UnitType

SOURCES = ("xml", "api", "script", "measured", "estimate")


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files("sc2agents.sim").joinpath("data", name).read_text("utf-8"))


def _record(record_class: type, values: dict[str, Any]) -> NDArray[np.void]:
    record = np.zeros((), dtype_of(record_class))
    for name, value in values.items():
        record[name] = tuple(value) if isinstance(value, list) else value
    return record


def _figures(by_source: dict[str, dict[str, Any]]) -> dict[str, Any]:
    assert set(by_source) <= set(SOURCES), f"Every figure needs one of the sources {SOURCES}"
    return {name: value for figures in by_source.values() for name, value in figures.items()}


def _command_mask(names: list[str]) -> int:
    return sum(1 << Command[name.upper()] for name in names)


@cache
def unit_types() -> NDArray[np.void]:
    tables = _read("units.toml")
    rows = [_figures(tables[kind.name]) for kind in Kind]
    for row in rows:
        row["commands"] = _command_mask(row.get("commands", []))
    return np.array([_record(UnitType, row) for row in rows])


@cache
def _rules() -> NDArray[np.void]:
    figures = _figures(_read("rules.toml"))
    turn = math.radians(figures.pop("turn_degrees"))
    return _record(Rules, figures | {"turn_cos": math.cos(turn), "turn_sin": math.sin(turn)})


@cache
def uncertain_rules() -> dict[str, float]:
    """Those that are estimated, or measured on few recordings."""
    by_source = _read("rules.toml")
    rules: dict[str, float] = by_source["estimate"] | by_source["measured"]
    del rules["supply_limit"]  # In no data file, but in no doubt.
    return rules


def _setup(scenario: Scenario) -> NDArray[np.void]:
    layout = {key: value for key, value in scenario.layout.items() if key != "commands"}
    fixtures = layout.pop("fixtures", [])
    x, y = layout["camera_x"], layout["camera_y"] = layout.pop("camera")
    layout.setdefault("camera_limits", [x, x, y, y])
    layout.setdefault("first_field", NOBODY)
    clearing = layout.pop("clearing", [0, 0, 0])
    layout["clearing_x"], layout["clearing_y"], layout["clearing_radius"] = clearing
    layout["script"] = Script[layout["script"].upper()]
    layout["loops"] = scenario.time_limit * LOOPS_PER_SECOND
    layout["fixture_count"] = len(fixtures)
    setup = _record(Setup, layout | scenario.numbers)
    for index, (kind, x, y) in enumerate(fixtures):
        setup["fixtures"][index] = (Kind[kind], x, y)
    return setup


def configure(games: NDArray[np.void], scenario: Scenario) -> None:
    games["types"] = unit_types()
    games["rules"] = _rules()
    games["setup"] = _setup(scenario)
    for kind, commands in scenario.layout.get("commands", {}).items():
        games["types"]["commands"][:, Kind[kind]] = _command_mask(commands)
