"""Between any Gymnasium env's spaces and the arrays that a `GymInterface` describes."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space, spaces, wrappers
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.spec.gym_interface import GymInterface


class Translation:
    """Observations become vectors of floats or [row, column, channel] images, and actions rows."""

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
        if not self._is_image:
            return np.array(spaces.flatten(self._observations, observation), np.float32)
        image = np.atleast_3d(observation)
        channels_first = image.shape[0] < image.shape[2]
        return image.transpose(1, 2, 0) if channels_first else image

    def action(self, row: NDArray[Any]) -> Any:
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


def translated(env: gymnasium.Env[Any, Any], nstack: int = 1) -> gymnasium.Env[Any, Any]:
    """It has an `interface`. Stacked frames lie side by side on the last axis, oldest first."""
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
