"""Whom an algorithm imitates."""

import pkgutil
from typing import Any

from sc2agents.envs.factory import MAX_PROCESSES
from sc2agents.envs.sc2.real_maps import GameMap, needs_of
from sc2agents.envs.tasks import TaskEnv
from sc2agents.envs.vec_env import VecEnv
from sc2agents.errors import UsageError
from sc2agents.options import class_path
from sc2agents.scripted import ORDER_TEACHERS, make_expert
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.agent import Agent
from sc2agents.spec.interface import Interface


def is_pysc2_agent(teacher: Any) -> bool:
    return isinstance(teacher, str | type) and teacher != "script"


def script_for(game_map: GameMap, interface: Interface, clicks_units: bool = True) -> Agent:
    if not game_map.base:
        raise UsageError(f"Only the seven mini-games have a script, not {game_map.name}.")
    needs = needs_of(game_map)
    lacking = [
        FUNCTIONS[each].name for each in needs.script_functions if each not in interface.functions
    ]
    lacking += [
        f"minimap.{each}" for each in needs.minimap_layers if each not in interface.minimap_layers
    ]
    if lacking:
        raise UsageError(f"The script needs {', '.join(lacking)}. Add them to functions or layers.")
    if not interface.orders:
        return make_expert(game_map.base, interface, clicks_units)
    from sc2agents.envs.orders.teaching import ScriptInOrders

    assert isinstance(game_map, Scenario)
    return ScriptInOrders(make_expert(game_map.base, interface.in_functions), game_map, interface)


def with_teacher(
    env: VecEnv, teacher: Any, games: int, clicks_units: bool
) -> tuple[VecEnv, Agent | None]:
    """A batched teacher labels every game. A PySC2 agent may keep state, so it plays its own."""
    if not isinstance(teacher, str | type):
        return env, teacher
    if not (isinstance(env, TaskEnv) and env.game_map):
        raise UsageError("This teacher needs a map from make_env. Give one with an act method.")
    if teacher == "script":
        script = script_for(env.game_map, env.interface, clicks_units)  # Refuses what it lacks.
        if env.interface.orders and (path := ORDER_TEACHERS.get(env.game_map.base or "")):
            script = pkgutil.resolve_name(path)(env.interface)
        return env, script
    if env.interface.orders:
        raise UsageError("A PySC2 agent teaches in functions. Use --actions functions.")
    if not 0 < games <= MAX_PROCESSES or env.rows_per_game > 1:
        raise UsageError(
            f"A PySC2 agent teaches only in games of its own: set num_scripts to between 1 and "
            f"{MAX_PROCESSES}, and do not use self-play."
        )
    return env.but(demonstrator=class_path(teacher), demonstrations=games), None
