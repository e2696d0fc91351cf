"""Format 1: a mini-game with other values for its file's parameters."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any

from sc2agents.errors import UsageError
from sc2agents.sim.scenarios.reading import Section, read_toml
from sc2agents.sim.scenarios.scenario import Scenario
from sc2agents.sim.scenarios.tasks import MAX_MINERALS, read_task
from sc2agents.sim.scenarios.triggers import MAX_SECONDS
from sc2agents.sim.state import MAX_UNITS
from sc2agents.spec.minigames import MINI_GAMES

_ENEMIES = ("zerglings", "banelings", "roaches")
_AT_LEAST_ONE = ("marines", "scvs", "shards")
_REWARDS = (
    "beacon_reached", "shard_collected", "enemy_killed", "marine_lost", "resource_delivered",
    "marine_trained",
)  # fmt: skip
# The tables, with the range of each of their keys.
_TABLES: dict[str, Mapping[str, tuple[float, float]]] = {
    "units": dict.fromkeys(_AT_LEAST_ONE, (1, 100))
    | dict.fromkeys((*_ENEMIES, "reinforcements"), (0, 100)),
    "bank": {"minerals": (0, MAX_MINERALS)},
    "rewards": dict.fromkeys(_REWARDS, (-1000.0, 1000.0)),
}


@cache
def _built_in(name: str) -> dict[str, Any]:
    return read_toml(resources.files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def read_variation(typed: dict[str, Any], name: str, text: str) -> Scenario:
    file = Section("", typed, ("format", "base", "time_limit", *_TABLES))
    base = file.word("base", MINI_GAMES)
    built_in = _built_in(base)
    values = dict(built_in["parameters"])
    for table, ranges in _TABLES.items():
        keys = [key for key in values if key in ranges]
        if file.get(table, None) and not keys:
            raise UsageError(f"{base} has no [{table}]. Remove that table.")
        section = file.section(table, keys)
        values |= {key: section.number(key, *ranges[key]) for key in section.values}
    enemies = [key for key in _ENEMIES if key in values]
    if enemies and not any(values[key] for key in enemies):
        raise UsageError(f"There is no enemy. Set units.{' or units.'.join(enemies)} to 1 or more.")
    time_limit = file.number("time_limit", 1, MAX_SECONDS, built_in["time_limit"])
    scenario = read_task(built_in | {"parameters": values, "time_limit": time_limit}, name, text)

    # The released checkpoints were trained on these, so they are kept as they are.
    needs = MINI_GAMES[base]
    if name != base:
        added = sum(values.get(key, 0) for key in _TABLES["units"])
        needs = replace(needs, max_units=min(needs.max_units + added, MAX_UNITS))
    return replace(scenario, base=base, needs=needs)
