"""Vec-envs for programs that bring their own learner."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec

from sc2agents.envs.dummy_vec_env import DummyVecEnv
from sc2agents.envs.factory import MAX_GAMES, MAX_PROCESSES, VEC_ENVS, open_games
from sc2agents.envs.gym.outside_envs import (
    ATARI_ACTION_REPEAT,
    NSTACKS,
    Env,
    find_env,
    is_atari,
    make_env,
)
from sc2agents.envs.interfaces import known_options, make_interface
from sc2agents.envs.sc2.installation import resolve_backend
from sc2agents.envs.subproc_vec_env import SubprocVecEnv
from sc2agents.envs.vec_env import VecEnv
from sc2agents.errors import UsageError, check_range, choose
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.seeds import MAX_SEED
from sc2agents.spec.smac_maps import SMAC_MAPS

_OWN_OPTIONS = ("num_envs", "seed", "vec_env", "nstack", "wrapper", "backend")


def make_vec_env(
    env_id: str | Path,
    num_envs: int = 1,
    seed: int | None = None,
    *,
    vec_env: str = "subproc",
    nstack: int = 1,
    wrapper: Callable[[Env], Env] | None = None,
    backend: str | None = None,
    **map_options: Any,
) -> VecEnv:
    """`env_id` is a mini-game, a scenario file or a Gymnasium id. Env i gets `seed` + i.

    A map takes `backend`, and `resolution`, `step_mul`, `functions`, `layers`, `max_units`,
    `actions` and `order_steps`. A Gymnasium id takes `nstack`, and a `wrapper` for each env.
    """
    in_process = choose("vec_env", vec_env, VEC_ENVS) == "dummy"
    num_envs = check_range("num_envs", num_envs, 1, MAX_GAMES)
    seed = secrets.randbelow(10**6) if seed is None else seed
    seed = check_range("seed", seed, 0, MAX_SEED - num_envs)
    seeds, name = range(seed, seed + num_envs), str(env_id).strip()
    if name.lower() in map(str.lower, (*MINI_GAMES, *SMAC_MAPS)) or name.lower().endswith(".toml"):
        if nstack != 1 or wrapper:
            raise UsageError("nstack and wrapper need a Gymnasium id: sc2agents/MoveToBeacon-v0.")
        scenario = load_scenario(name)
        backend = resolve_backend(backend or "auto", scenario)
        check_range("num_envs", num_envs, 1, MAX_GAMES if backend == "sim" else MAX_PROCESSES)
        interface = make_interface(scenario, **known_options(map_options, *_OWN_OPTIONS))
        return open_games(scenario, interface, backend, seeds, in_process=in_process)
    spec = find_env(name)
    if backend or known_options(map_options, *_OWN_OPTIONS):
        raise UsageError(f"{next(iter(map_options), 'backend')} is for maps, not for {spec.id}.")
    nstack = check_range("nstack", nstack, *NSTACKS)
    check_range("num_envs", num_envs, 1, MAX_GAMES if in_process else MAX_PROCESSES)
    factories = [partial(_wrapped, spec, nstack, wrapper)] * num_envs
    return DummyVecEnv(factories, seeds) if in_process else SubprocVecEnv(factories, seeds)


def _wrapped(spec: EnvSpec, nstack: int, wrapper: Callable[[Env], Env] | None) -> Env:
    env = make_env(spec, ATARI_ACTION_REPEAT if is_atari(spec) else 1)
    env = wrapper(env) if wrapper else env
    return wrappers.FrameStackObservation(env, nstack) if nstack > 1 else env
