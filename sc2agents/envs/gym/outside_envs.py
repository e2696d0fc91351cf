"""Finds any Gymnasium env by its id, and wraps it the way that our learners read it."""

import importlib
import math
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec

from sc2agents.errors import UsageError
from sc2agents.spec.gym_interface import GymInterface

Env = gymnasium.Env[Any, Any]

ATARI_ACTION_REPEAT = 4
NSTACKS = (1, 64)
_STEP_LIMIT = 10_000  # For an env with none of its own: an evaluation has to end.
_ATARI_EXTRA = "Atari needs `pip install 'sc2agents[atari]'`."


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


def learners_view(spec: EnvSpec, nstack: int, action_repeat: int) -> Env:
    """Observations and actions as a `GymInterface` describes them."""
    env = make_env(spec, action_repeat)
    if spec.max_episode_steps is None and not is_atari(spec):
        env = wrappers.TimeLimit(env, _STEP_LIMIT)
    return _with_action_rows(_with_arrays(env, nstack))


def interface_of(spec: EnvSpec, nstack: int, action_repeat: int) -> GymInterface:
    with closing(learners_view(spec, nstack, action_repeat)) as env:
        shape, actions = tuple(env.observation_space.shape or ()), env.action_space
    if isinstance(actions, spaces.MultiDiscrete):
        return GymInterface(shape, tuple(actions.nvec.tolist()), 0)
    return GymInterface(shape, (), math.prod(actions.shape or ()))


def _is_image(space: gymnasium.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) in (2, 3)


def _with_arrays(env: Env, nstack: int) -> Env:
    is_image = _is_image(env.observation_space)
    if not env.observation_space.is_np_flattenable:
        raise UsageError(f"Observations must have a fixed size, not {env.observation_space}.")
    env = env if is_image else wrappers.FlattenObservation(env)
    frame = env.observation_space.shape or ()
    if nstack > 1:
        env = wrappers.FrameStackObservation(env, nstack)
    if not is_image:
        vector = spaces.Box(-np.inf, np.inf, (nstack * frame[0],))
        return wrappers.TransformObservation(env, _as_vector, vector)
    channels_first = len(frame) == 3 and frame[0] < frame[2]
    order = (2, 3, 0, 1) if channels_first else (1, 2, 0, 3)

    def as_image(frames: Any) -> Any:
        frames = np.reshape(frames, (nstack, *frame[:2], -1)).transpose(order)
        return frames.reshape(*frames.shape[:2], -1)

    image = spaces.Box(0, 255, as_image(np.empty((nstack, *frame))).shape, np.uint8)
    return wrappers.TransformObservation(env, as_image, image)


def _as_vector(values: Any) -> Any:
    return np.array(values, np.float32).ravel()


def _with_action_rows(env: Env) -> Env:
    space = env.action_space
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        rows: gymnasium.Space[Any] = spaces.MultiDiscrete([int(space.n)])
        return wrappers.TransformAction(env, lambda row: start + int(row[0]), rows)
    if isinstance(space, spaces.MultiDiscrete):
        shape, starts, rows = space.shape, space.start, spaces.MultiDiscrete(space.nvec.ravel())
        return wrappers.TransformAction(env, lambda row: starts + row.reshape(shape), rows)
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype or int, np.floating):
        return _with_controls(env, space)
    raise UsageError(f"Actions must be Discrete, MultiDiscrete or a Box of floats, not {space}.")


def _with_controls(env: Env, space: spaces.Box) -> Env:
    """-1 to 1 spans a control's bounds, where it has both."""
    bounded = space.bounded_below & space.bounded_above
    low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)

    def control(row: Any) -> Any:
        scaled = low + (row.reshape(space.shape) + 1) / 2 * (high - low)
        return scaled.clip(space.low, space.high).astype(space.dtype)

    return wrappers.TransformAction(env, control, spaces.Box(-np.inf, np.inf, (low.size,)))
