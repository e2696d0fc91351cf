"""Finds the `Task` that a user names, or that a run has stored."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sc2agents.envs.gym_adapters import find_env
from sc2agents.envs.sc2.maps import GameMap, RealMap, load_map
from sc2agents.envs.task import GymTask, MapTask, Task, TeamTask
from sc2agents.options import Values
from sc2agents.sim.scenarios import Scenario, load_team_scenario, parse_scenario
from sc2agents.spec.smac_maps import TEAM_MAPS


def map_task(game_map: GameMap) -> MapTask | TeamTask:
    """Returns the task that a map or scenario poses."""
    if isinstance(game_map, Scenario) and game_map.team:
        return TeamTask(game_map)
    return MapTask(game_map)


def load_map_task(name: str | Path, for_team: bool = False) -> MapTask | TeamTask:
    """Returns the task that `--map` names. `for_team`, a battle's file needs no `[team]` table."""
    is_file = str(name).strip().lower().endswith(".toml")
    return map_task(load_team_scenario(name) if for_team and is_file else load_map(name))


def load_task(name: str | Path) -> Task:
    """Returns the task of a map's name, a scenario's path or a Gymnasium id."""
    is_id = re.search(r"-v\d+$", str(name).strip(), re.IGNORECASE)
    return GymTask(canonical_env_id(str(name))) if is_id else load_map_task(name)


def canonical_env_id(typed: str) -> str:
    """Returns `id` or `module:id` in the letter case that Gymnasium has registered."""
    module, colon, _ = typed.strip().rpartition(":")
    return module + colon + find_env(typed).id


def task_from_json(stored: Values | None, options: Mapping[str, Any]) -> Task:
    """Undoes `Task.to_json`. `options` are the run's."""
    if stored is None:
        return GymTask(options["env"], options.get("normalize_obs", False))
    if "real_map" in stored:
        return MapTask(RealMap(**stored["real_map"]))
    scenario = parse_scenario(stored["text"].encode(), stored["name"])
    if scenario.name in TEAM_MAPS:
        scenario = replace(scenario, base=scenario.name)
    return map_task(scenario)
