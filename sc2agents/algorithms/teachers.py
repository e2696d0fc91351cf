"""Whom an algorithm imitates, and noise on that teacher's labels."""

import pkgutil

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.make import TaskEnv
from sc2agents.envs.sc2.maps import GameMap, needs_of
from sc2agents.envs.vector import VecEnv
from sc2agents.envs.workers import MAX_PROCESSES
from sc2agents.errors import UsageError
from sc2agents.options import class_path
from sc2agents.scripted import ORDER_TEACHERS, make_expert
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.actions import FUNCTIONS, ActionLayout, Actions
from sc2agents.spec.agent import Agent
from sc2agents.spec.interface import Interface

# "script", a PySC2 agent's class or its path, or an object that acts on a batch.
Teacher = str | type | Agent

_CLICK_DEVIATION = 1.5 / 32  # Of a moved click, in image widths.
_FUNCTION_SHARE = 0.2  # Functions are swapped this much less often than clicks are moved.


def is_pysc2_agent(teacher: Teacher | None) -> bool:
    """Whether the teacher is a PySC2 agent, which plays envs of its own."""
    return isinstance(teacher, str | type) and teacher != "script"


def script_for(game_map: GameMap, interface: Interface, clicks_units: bool = True) -> Agent:
    """Returns our script for a mini-game, or refuses an interface that lacks what it needs."""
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


def labeller_for(env: VecEnv, teacher: Teacher | None, clicks_units: bool) -> Agent | None:
    """Returns the teacher that labels the states of `env`.

    A PySC2 agent may keep state, so it cannot label another's. See `with_demonstrations`.
    """
    if not isinstance(teacher, str | type):
        return teacher
    if not (isinstance(env, TaskEnv) and env.game_map):
        raise UsageError("This teacher needs a map from make_env. Give one with an act method.")
    if teacher != "script":
        return None
    script = script_for(env.game_map, env.interface, clicks_units)  # Refuses what it lacks.
    if env.interface.orders and (path := ORDER_TEACHERS.get(env.game_map.base or "")):
        script = pkgutil.resolve_name(path)(env.interface)
    return script


def with_demonstrations(env: VecEnv, teacher: Teacher | None, num_scripts: int) -> VecEnv:
    """Returns the env to learn in. A PySC2 agent plays inside its last `num_scripts` envs."""
    if not (is_pysc2_agent(teacher) and isinstance(env, TaskEnv) and env.game_map):
        return env
    if env.interface.orders:
        raise UsageError("A PySC2 agent teaches in functions. Use --actions functions.")
    if not 0 < num_scripts <= MAX_PROCESSES or env.envs_per_game > 1:
        raise UsageError(
            f"A PySC2 agent teaches only in envs of its own: set num_scripts to between 1 and "
            f"{MAX_PROCESSES}, and do not use self-play."
        )
    return env.but(demonstrator=class_path(teacher), demonstrations=num_scripts)


def add_label_noise(
    labels: Actions,
    available: NDArray[np.bool_],
    layout: ActionLayout,
    share: float,
    random: np.random.Generator,
) -> Actions:
    """Returns `labels`, [..., column], with `share` of the clicks moved and some functions swapped.

    A script never wavers, so a policy that imitates it well has nothing left to explore with: its
    other choices become too unlikely for an entropy bonus to revive. Noise keeps nearby ones alive.
    """
    labels, shape = labels.copy(), labels.shape[:-1]
    moved = random.random((*shape, 1)) < share
    for argument in layout.arguments.values():
        if len(argument.sizes) == 2:
            offsets = np.rint(random.normal(0, _CLICK_DEVIATION * argument.sizes[0], (*shape, 2)))
            points = labels[..., argument.columns] + moved * offsets
            labels[..., argument.columns] = points.clip(0, np.subtract(argument.sizes, 1))
    swapped = random.random(shape) < _FUNCTION_SHARE * share
    # The new function may take arguments that the teacher's did not. Left at 0, they would teach
    # a click in the corner.
    missing = swapped[..., None] & ~layout.used_columns[labels[..., 0]]
    labels[missing] = random.integers(layout.sizes, size=labels.shape)[missing]
    labels[swapped, 0] = (random.random(available.shape) + available).argmax(axis=-1)[swapped]
    return labels
