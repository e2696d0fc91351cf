"""Finds any Gymnasium env by its id, and wraps it the way that our learners read it."""

import importlib
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import gymnasium
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec

from sc2agents.envs.gym.translation import translated
from sc2agents.envs.vec_env import Traits
from sc2agents.errors import UsageError
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface

Env = gymnasium.Env[Any, Any]

ATARI_ACTION_REPEAT = 4
NSTACKS = (1, 64)
_STEP_LIMIT = 10_000  # For an env with none of its own: an evaluation has to end.
_ATARI_EXTRA = 'Atari needs an extra: in the checkout, pip install -e ".[atari]".'


def find_env(typed: str) -> EnvSpec:
    """`typed` is an id in any letter case, or `module:id` to import the module that has it."""
    module, _, name = str(typed).strip().rpartition(":")
    try:
        if module:
            importlib.import_module(module)
    except (ImportError, ValueError, TypeError) as error:
        raise UsageError(f"Cannot import {module!r}, for the env {name!r}: {error}.") from None
    if not _registered(name) and find_spec("ale_py"):
        importlib.import_module("ale_py")
    try:
        return gymnasium.spec(_registered(name) or name[:200])
    except gymnasium.error.Error as error:
        hint = "" if find_spec("ale_py") else f" {_ATARI_EXTRA}"
        raise UsageError(f"Unknown env {name!r}. {error}{hint}") from None


def _registered(name: str) -> str | None:
    return next((known for known in gymnasium.registry if known.lower() == name.lower()), None)


def is_atari(spec: EnvSpec) -> bool:
    return str(spec.entry_point).startswith("ale_py")


def make_env(spec: EnvSpec, action_repeat: int) -> Env:
    try:
        if is_atari(spec):
            import ale_py

            ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # No banner for each game.
            env = gymnasium.make(spec, frameskip=1)
            return wrappers.AtariPreprocessing(env, frame_skip=action_repeat)
        env = gymnasium.make(spec)
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        raise UsageError(_ATARI_EXTRA if is_atari(spec) else f"{spec.id}: {error}") from None
    return wrappers.RepeatAction(env, action_repeat) if action_repeat > 1 else env


def learners_view(spec: EnvSpec, nstack: int, action_repeat: int, as_arrays: bool = False) -> Env:
    """The env with an `interface` that describes its observations and actions.

    One of our games keeps its own, unless frames are stacked or it is wanted `as_arrays`.
    """
    env = make_env(spec, action_repeat)
    if Traits.of_env(env).interface and nstack == 1 and not as_arrays:
        return env
    if spec.max_episode_steps is None and not is_atari(spec):
        env = wrappers.TimeLimit(env, _STEP_LIMIT)
    return translated(env, nstack)


def interface_of(
    spec: EnvSpec, nstack: int, action_repeat: int, as_arrays: bool = False
) -> Interface | GymInterface:
    with closing(learners_view(spec, nstack, action_repeat, as_arrays)) as env:
        interface: Interface | GymInterface = env.get_wrapper_attr("interface")
    return interface
