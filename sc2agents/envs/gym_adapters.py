"""Any Gymnasium env or vector env, as the arrays and the vec-env that our learners read."""

import importlib
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space, spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from sc2agents.envs.vector import (
    GYMNASIUM,
    ORDER_KEYS,
    DummyVecEnv,
    Env,
    Spaces,
    Step,
    StepInfo,
    VecEnv,
    VecEnvWrapper,
)
from sc2agents.errors import UsageError
from sc2agents.spec.batches import Nested, map_arrays, put, stack, take
from sc2agents.spec.interface import GymInterface, Interface

ATARI_OPTIONS = {"nstack": 4, "action_repeat": 4}
_STEP_LIMIT = 10_000  # For an env with none of its own: an evaluation has to end.
_ATARI_EXTRA = 'Atari needs an extra: in the checkout, pip install -e ".[atari]".'


def find_env(typed: str) -> EnvSpec:
    """Returns the spec of an id in any letter case, or of `module:id`, whose module it imports."""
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
    """Whether the env is one of the Arcade Learning Environment's."""
    return str(spec.entry_point).startswith("ale_py")


def plain_env(spec: EnvSpec, action_repeat: int) -> Env:
    """Returns the env with its own spaces. An Atari game gets the usual preprocessing."""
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


def learner_env(spec: EnvSpec, nstack: int, action_repeat: int, as_arrays: bool = False) -> Env:
    """Returns the env with an `interface` that describes its observations and actions.

    One of our games keeps its own, unless frames are stacked or it is wanted `as_arrays`.
    """
    env = plain_env(spec, action_repeat)
    if Spaces.of_env(env).interface and nstack == 1 and not as_arrays:
        return env
    if spec.max_episode_steps is None and not is_atari(spec):
        env = wrappers.TimeLimit(env, _STEP_LIMIT)
    return translated(env, nstack)


def interface_of(
    spec: EnvSpec, nstack: int, action_repeat: int, as_arrays: bool = False
) -> Interface | GymInterface:
    """Returns the interface that `learner_env` would have. It opens one env to find out."""
    with closing(learner_env(spec, nstack, action_repeat, as_arrays)) as env:
        interface: Interface | GymInterface = env.get_wrapper_attr("interface")
    return interface


class Translation:
    """Turns observations into vectors or [row, column, channel] images, and rows into actions."""

    def __init__(self, observations: Space[Any], actions: Space[Any]) -> None:
        if not observations.is_np_flattenable:
            raise UsageError(f"Observations must have a fixed size, not {observations}.")
        self._observations, self._actions = observations, actions
        shape = observations.shape or ()
        self._is_image = (
            isinstance(observations, spaces.Box)
            and observations.dtype == np.uint8
            and len(shape) in (2, 3)
        )
        if self._is_image:
            shape = self.observation(np.empty(shape)).shape
        else:
            shape = (spaces.flatdim(observations),)
        self.interface = GymInterface(shape, *_choices_and_controls(actions))

    def observation(self, observation: Any) -> NDArray[Any]:
        """Returns one env's observation as the interface's array."""
        if not self._is_image:
            return np.array(spaces.flatten(self._observations, observation), np.float32)
        image = np.atleast_3d(observation)
        channels_first = image.shape[0] < image.shape[2]
        return image.transpose(1, 2, 0) if channels_first else image

    def action(self, row: NDArray[Any]) -> Any:
        """Returns the env's own action for one of the interface's rows."""
        space = self._actions
        if isinstance(space, spaces.Discrete):
            return int(space.start) + int(row[0])
        if isinstance(space, spaces.MultiDiscrete):
            return space.start + row.reshape(space.shape)
        assert isinstance(space, spaces.Box)
        # -1 to 1 spans a control's bounds, where it has both.
        bounded = space.bounded_below & space.bounded_above
        low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
        scaled = low + (row.reshape(space.shape) + 1) / 2 * (high - low)
        return scaled.clip(space.low, space.high).astype(space.dtype)


def _choices_and_controls(space: Space[Any]) -> tuple[tuple[int, ...], int]:
    if isinstance(space, spaces.Discrete):
        return (int(space.n),), 0
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist()), 0
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype or int, np.floating):
        return (), space.low.size
    raise UsageError(f"Actions must be Discrete, MultiDiscrete or a Box of floats, not {space}.")


def translated(env: Env, nstack: int = 1) -> Env:
    """Wraps `env` so that it has a `GymInterface`.

    Stacked frames lie side by side on the last axis, oldest first.
    """
    translation = Translation(env.observation_space, env.action_space)
    interface = translation.interface
    env = wrappers.TransformObservation(env, translation.observation, interface.observation_space())
    if nstack > 1:
        interface = replace(interface, shape=(*interface.shape[:-1], nstack * interface.shape[-1]))
        env = wrappers.TransformObservation(
            wrappers.FrameStackObservation(env, nstack),
            lambda frames: np.concatenate(frames, -1),
            interface.observation_space(),
        )
    env = wrappers.TransformAction(env, translation.action, interface.action_space())
    env.interface = interface  # type: ignore[attr-defined]
    return env


Envs = VectorEnv[Any, Any, Any]


def autoreset_mode_of(envs: Envs) -> AutoresetMode:
    """Returns a Gymnasium vector env's autoreset mode."""
    # In Gymnasium 1.3, all vector envs of one class of env share their metadata.
    declared = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(envs.unwrapped, "autoreset_mode", declared))


def spaces_of(envs: Envs) -> Spaces:
    """Returns a Gymnasium vector env's single spaces, with our interface if it still holds."""
    base = envs.unwrapped
    claimed = getattr(base, "interface", None)
    if hasattr(base, "call") and base.call("has_wrapper_attr", "interface")[0]:
        claimed = base.call("interface")[0]
    return Spaces.of(envs.single_observation_space, envs.single_action_space, claimed)


class GymnasiumVecEnv(VecEnv):
    """A Gymnasium vector env, in any autoreset mode, as one of our vec-envs.

    Scores are a map's own, whatever a wrapper does to the rewards. `seed` is the next reset's.

    In next-step mode, the step that only resets an env is an episode of its own, with no score. It
    leads from the final observation to itself and is cut short, so it teaches next to nothing. It
    cannot be skipped: many vector envs and wrappers cannot reset just some of their envs.
    """

    def __init__(
        self, envs: Envs, seed: int | None = None, translation: Translation | None = None
    ) -> None:
        self.envs, self.seed, self._translation = envs, seed, translation
        self.num_envs, self._mode = envs.num_envs, autoreset_mode_of(envs)
        self.spaces = Spaces.of_interface(translation.interface) if translation else spaces_of(envs)
        self.game = getattr(envs.unwrapped, "game", GYMNASIUM)

    def reset(self, options: dict[str, Any] | None = None) -> Nested:
        observations, info = self.envs.reset(seed=self.seed, options=options)
        self.last_info = info  # The vector env's own, of the last reset or step.
        self.seed, self.game = None, info.get("game", [self.game])[0]
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._resetting = np.zeros(self.num_envs, bool)
        self._seen = self._read(observations)
        return self._seen

    def step_async(self, actions: Any) -> None:
        self._actions = actions
        if self._translation:
            space, each = self.envs.single_action_space, map(self._translation.action, actions)
            batch: Any = create_empty_array(space, self.num_envs)
            self._actions = concatenate(space, list(each), batch)

    def step_wait(self) -> Step:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self.last_info, terminated = info, np.array(terminated, bool)
        ended = terminated | truncated
        done = ended | self._resetting
        returns, lengths = self._returns + rewards, self._lengths + 1
        scores = _map_scores(info.get("final_info", {}), _map_scores(info, returns))
        scores = np.where(self._resetting, np.nan, scores)
        self._returns, self._lengths = np.where(done, 0, returns), np.where(done, 0, lengths)
        rewards, observation, final = np.array(rewards, np.float32), self._read(observations), None
        if done.any():
            observation, final = self._next_and_final(observation, ended, info)
        self._seen = observation
        details = StepInfo(terminated, done & ~terminated, scores, lengths, final)
        if most_steps := getattr(self.spaces.interface, "most_order_steps", 0):
            durations, by_step = _order_info(info, self.num_envs, most_steps)
            details = replace(details, durations=durations, step_rewards=by_step)
        return Step(observation, rewards, done, details)

    def _next_and_final(
        self, observation: Nested, ended: NDArray[np.bool_], info: dict[str, Any]
    ) -> tuple[Nested, Nested]:
        """Returns the next episodes' first observations, and the ended ones' last."""
        if self._mode is AutoresetMode.DISABLED:
            return self._read(self.envs.reset(options={"reset_mask": ended})[0]), observation
        final = map_arrays(np.copy, observation)
        if self._mode is AutoresetMode.NEXT_STEP:
            put(final, self._resetting, take(self._seen, self._resetting))
            self._resetting = ended
            return observation, final
        for row in np.flatnonzero(ended):
            last = info["final_obs"][row]
            put(final, row, self._translation.observation(last) if self._translation else last)
        return observation, final

    def _read(self, observations: Any) -> Nested:
        if not self._translation:
            return map_arrays(np.array, observations)
        each = iterate(self.envs.observation_space, observations)
        return stack(list(map(self._translation.observation, each)))

    def close(self) -> None:
        self.envs.close()


def _map_scores(info: dict[str, Any], otherwise: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(info.get("_map_score", False), info.get("map_score", 0), otherwise)


def _order_info(info: dict[str, Any], num_envs: int, most_steps: int) -> list[NDArray[Any]]:
    """Returns the orders' durations, [env], and step rewards, [env, step].

    An env that has just been reset has its info in `final_info`, or has none.
    """
    found: list[NDArray[Any]] = [
        np.ones(num_envs, np.int64),
        np.zeros((num_envs, most_steps), np.float32),
    ]
    for source in (info, info.get("final_info", {})):
        for key, array in zip(ORDER_KEYS, found, strict=True):
            if key in source:
                array[source[f"_{key}"]] = source[key][source[f"_{key}"]]
    return found


AnyEnv = VecEnv | Envs | Env


def as_vec_env(env: AnyEnv, seed: int | None = None) -> VecEnv:
    """Returns `env` as a vec-env with an `interface`. Closing that closes `env`.

    One of our games keeps its own `Interface` under wrappers that keep its spaces. Any other env
    gets a `GymInterface`. `seed` is for a Gymnasium env's first reset; a vec-env has its own.
    """
    if isinstance(env, VecEnv):
        return env if env.spaces.interface else _TranslatedVecEnv(env)
    if isinstance(env, VectorEnv):
        observations, actions, interface = spaces_of(env)
        return GymnasiumVecEnv(env, seed, None if interface else Translation(observations, actions))
    if isinstance(env, gymnasium.Env):
        single = env if Spaces.of_env(env).interface else translated(env)
        return DummyVecEnv([lambda: single], None if seed is None else [seed])
    raise UsageError(
        f"env must be a Gymnasium env or vector env, or one of our vec-envs, not {env!r}. "
        "Make one with sc2agents.make_env or gymnasium.make."
    )


class _TranslatedVecEnv(VecEnvWrapper):
    """Gives a vec-env of Gymnasium envs a `GymInterface`."""

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self._translation = Translation(venv.observation_space, venv.action_space)
        self.spaces = Spaces.of_interface(self._translation.interface)

    def reset(self) -> Nested:
        return self._read(super().reset())

    def step_async(self, actions: Any) -> None:
        super().step_async(list(map(self._translation.action, actions)))

    def step_wait(self) -> Step:
        observation, reward, done, info = super().step_wait()
        if info.final_observation is not None:
            info = replace(info, final_observation=self._read(info.final_observation))
        return Step(self._read(observation), reward, done, info)

    def _read(self, batch: Nested) -> Nested:
        rows = (take(batch, row) for row in range(self.num_envs))
        return stack(list(map(self._translation.observation, rows)))
