"""Our batched envs as a vec-env for Stable-Baselines3, which has to be installed."""

from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from sc2agents.envs.gym_adapters import Envs, GymnasiumVecEnv, autoreset_mode_of
from sc2agents.errors import UsageError

__all__ = ["SB3VecEnv"]


class SB3VecEnv(VecEnv):  # type: ignore[misc]
    """Takes what `gymnasium.make_vec` gives for one of our maps, wrapped or not.

    The episode rewards that Stable-Baselines3 logs and evaluates are the map's own scores.
    """

    def __init__(self, envs: Envs) -> None:
        if autoreset_mode_of(envs) is AutoresetMode.NEXT_STEP:
            raise UsageError(
                "Stable-Baselines3 has no step that only resets. Make the envs with the default "
                "autoreset_mode, or with 'Disabled' if they are to have observation wrappers. "
                "Gymnasium's NormalizeObservation takes neither: use VecNormalize in its place."
            )
        self.envs, self._batch = envs, GymnasiumVecEnv(envs)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        options, *others = self._options
        if not all(data_equivalence(options, other) for other in others):
            raise UsageError("These envs are one batch, so give set_options one dict for all.")
        self._batch.seed = self._seeds[0]  # The others count up from it.
        self._reset_seeds()
        self._reset_options()
        observation = self._batch.reset(options or None)
        self.reset_infos = [_info_of(self._batch.last_info, env) for env in range(self.num_envs)]
        return observation

    def step_async(self, actions: Any) -> None:
        self._batch.step_async(actions)

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        observation, reward, done, endings = self._batch.step_wait()
        infos = []
        for env, ending in enumerate(endings):
            info = _info_of(self._batch.last_info, env)
            # Where an episode ended, Stable-Baselines3 expects the info of its last step.
            final = info.pop("final_info", {})
            info.pop("final_obs", None)
            infos.append(info | final | ending)
        return observation, reward, done, infos

    def close(self) -> None:
        self._batch.close()

    def get_images(self) -> Any:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._holder_of(attr_name), attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._refuse_some(indices)
        setattr(self._holder_of(attr_name), attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Calls it once, on the batch. Each env gets its own row of an array, or else the whole."""
        self._refuse_some(indices)
        result = getattr(self._holder_of(method_name), method_name)(*args, **kwargs)
        return list(result) if isinstance(result, np.ndarray) else [result] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """Infos hold each episode's score, as a `Monitor`'s do."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _holder_of(self, name: str) -> Any:
        envs: Any = self.envs
        while not hasattr(envs, name) and envs is not envs.unwrapped:
            envs = envs.env
        return envs

    def _refuse_some(self, indices: Any) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise UsageError("These envs are one batch, so leave out indices.")


def _info_of(infos: dict[str, Any], env: int) -> dict[str, Any]:
    """One env's part of a vector env's info, in which `_key` marks the envs that have `key`."""
    return {
        key: _info_of(value, env) if isinstance(value, dict) else value[env]
        for key, value in infos.items()
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][env])
    }
