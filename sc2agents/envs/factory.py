"""Builds the games for a map."""

from collections.abc import Sequence
from functools import partial

from sc2agents.envs.conditions import PLAIN, Conditions
from sc2agents.envs.dummy_vec_env import DummyVecEnv
from sc2agents.envs.sc2.installation import prepare_backend
from sc2agents.envs.sc2.pysc2_env import PySC2Env
from sc2agents.envs.sc2.real_maps import GameMap, needs_of
from sc2agents.envs.subproc_vec_env import SubprocVecEnv
from sc2agents.envs.vec_env import VecEnv
from sc2agents.errors import check_range, choose
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.state import LOOPS_PER_SECOND, MAX_UNITS
from sc2agents.spec.actions import ALL_FUNCTIONS
from sc2agents.spec.coordinates import parse_resolution
from sc2agents.spec.interface import ALL_MINIMAP_LAYERS, ALL_SCREEN_LAYERS, Interface

MAX_GAMES = 4096
MAX_PROCESSES = 256
VEC_ENVS = ("subproc", "dummy")
LAYER_SETS = ("map", "all")
FUNCTION_SETS = ("map", "all", "script")
STEP_MULS = (1, 1024)


def make_interface(
    scenario: GameMap,
    resolution: int | str = 32,
    step_mul: int = 8,
    functions: str = "map",
    layers: str = "map",
) -> Interface:
    check_range("step_mul", step_mul, *STEP_MULS)
    game, size = needs_of(scenario), parse_resolution(resolution)
    all_layers = choose("layers", layers, LAYER_SETS) == "all"
    function_sets = {"map": game.functions, "all": ALL_FUNCTIONS, "script": game.script_functions}
    return Interface(
        screen_size=size,
        minimap_size=size,
        screen_layers=ALL_SCREEN_LAYERS if all_layers else game.screen_layers,
        minimap_layers=ALL_MINIMAP_LAYERS if all_layers else game.minimap_layers,
        functions=function_sets[choose("functions", functions, FUNCTION_SETS)],
        unit_types=game.unit_types,
        max_units=min(game.max_units + scenario.starting_units * scenario.is_variation, MAX_UNITS),
        step_mul=step_mul,
        episode_loops=scenario.time_limit * LOOPS_PER_SECOND,
    )


def open_games(
    scenario: GameMap,
    interface: Interface,
    backend: str,
    seeds: Sequence[int],
    *,
    in_process: bool = False,
    conditions: Conditions = PLAIN,
) -> VecEnv:
    """One game per seed. `backend` is "sim" or "sc2"; `in_process` keeps PySC2 in this process."""
    if backend == "sim":
        from sc2agents.envs.sim_vec_env import SimVecEnv  # PySC2's workers don't need Numba.

        assert isinstance(scenario, Scenario)
        return SimVecEnv(scenario, interface, seeds, conditions=conditions)
    if not in_process:
        prepare_backend(backend)
    each = [conditions, *[conditions.unwatched()] * (len(seeds) - 1)]
    factories = [partial(PySC2Env, scenario, interface, its) for its in each]
    return DummyVecEnv(factories, seeds) if in_process else SubprocVecEnv(factories, seeds)
