"""Scenario files: the mini-games, users' variations of them, SMAC's maps, and users' own tasks."""

from dataclasses import replace
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

from sc2agents.errors import UsageError
from sc2agents.files import typed_path
from sc2agents.sim.scenarios.reading import read_toml, shown, word
from sc2agents.sim.scenarios.scenario import Scenario
from sc2agents.sim.scenarios.smacv2 import smacv2_text
from sc2agents.sim.scenarios.tasks import read_task
from sc2agents.sim.scenarios.variations import read_variation
from sc2agents.sim.state import MAX_UNITS
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import SMAC_MAPS, SMACV2_MAPS, TEAM_MAPS

__all__ = [
    "Scenario",
    "built_in",
    "load_any_scenario",
    "load_scenario",
    "load_team_scenario",
    "parse_scenario",
]

MAX_FILE_BYTES = 131_072  # Twice a drawing of the largest ground.
_READERS = {1: read_variation, 2: read_task}


def built_in(name: str) -> Scenario:
    """A map or scenario of ours, by its exact name."""
    if name in MINI_GAMES:
        return parse_scenario(f'format = 1\nbase = "{name}"\n'.encode(), name)
    if name in SMAC_MAPS:
        content = resources.files(__name__).joinpath("smac", f"{name}.toml").read_bytes()
    else:
        content = smacv2_text(name).encode()
    return replace(parse_scenario(content, name), base=name)


def load_any_scenario(name_or_path: str | Path) -> Scenario:
    """One of the game's maps by name, in any letter case, or a scenario by its file's path."""
    typed = str(name_or_path).strip()
    if not typed.lower().endswith(".toml"):
        return built_in(word("map", typed, [*MINI_GAMES, *TEAM_MAPS]))
    path = typed_path(typed)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the scenario {path}: {error.strerror}.") from None
    return parse_scenario(content, str(path))


def load_scenario(name_or_path: str | Path) -> Scenario:
    """A task for a single agent."""
    scenario = load_any_scenario(name_or_path)
    if scenario.team:
        raise UsageError(
            f"{scenario.name} is a team task, with an agent for each unit. Train on it with mappo "
            "or qmix, or play it through sc2agents.smac: see docs/teams.md."
        )
    return scenario


def load_team_scenario(name_or_path: str | Path, capability_config: Any = None) -> Scenario:
    """One of SMAC's maps, or any battle's file, which need not have a `[team]` table.

    Where teams are drawn, a `capability_config` takes the place of the scenario's own.
    """
    typed = str(name_or_path).strip()
    if not typed.lower().endswith(".toml"):
        scenario = built_in(word("map", typed, [*TEAM_MAPS, *SMACV2_MAPS]))
    elif not (scenario := load_any_scenario(typed)).team:
        if scenario.base:
            raise UsageError(
                f"{typed} varies a mini-game. Write a team task as a file of format 2."
            )
        scenario = parse_scenario(f"{scenario.text}\n[team]\n".encode(), typed)
    return scenario if capability_config in (None, {}) else _drawn_by(scenario, capability_config)


def _drawn_by(scenario: Scenario, capability_config: Any) -> Scenario:
    if not (scenario.team and scenario.team.is_drawn):
        raise UsageError(
            f"{scenario.name} has fixed teams, so it takes no capability_config. Leave that out, "
            f"or choose one of the maps {', '.join(SMACV2_MAPS)}."
        )
    team = scenario.team.drawn_by(capability_config)
    more = sum(team.sizes.values()) - sum(scenario.team.sizes.values())
    return replace(scenario, team=team, capacity=min(scenario.capacity + more, MAX_UNITS))


@lru_cache(maxsize=32)
def parse_scenario(content: bytes, source: str) -> Scenario:
    """`source` is the file that errors name, or a mini-game's name."""
    try:
        if len(content) > MAX_FILE_BYTES:
            raise UsageError(f"A scenario file can have at most {MAX_FILE_BYTES:,} bytes.")
        text = content.decode("utf-8-sig")
        typed = read_toml(text)
        keys = {key.strip().casefold(): value for key, value in typed.items()}
        if not keys:
            raise UsageError("This file is empty. Start from a copy of one in maps/.")
        version = keys.get("format", 2 if keys.keys() & {"groups", "size", "ground"} else 1)
        if isinstance(version, bool) or version not in [*_READERS]:
            raise UsageError(
                f"format is {shown(version)}, but this release reads formats 1 and 2. "
                "Write format = 2, with no quotes, or upgrade sc2agents."
            )
        if version == 2 and "base" in keys:
            raise UsageError("Only format 1 has a base. Write format = 1, or remove base.")
        if version == 1 and "groups" in keys:
            raise UsageError("Only format 2 has groups. Write format = 2, or remove them.")
        return _READERS[version](typed, Path(source).name, text)
    except UnicodeDecodeError:
        raise UsageError(f"{source}: This is not UTF-8 text. Save it as UTF-8.") from None
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None
