"""A map for Stable-Baselines3, as fast as we have it: batched, with our `mlp`'s inputs."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from sc2agents import make_vec_env
from sc2agents.networks.inputs import pixel_inputs
from sc2agents.networks.q_heads import FunctionsAndPixels


class SeparateAxes(torch.nn.Module):
    """Our `mlp`'s Q-values: one per function, and for the last one a sum over x and y."""

    def __init__(self, inputs: int, side: int = 32) -> None:
        super().__init__()
        self._sizes = [2, 1, side, side]
        self._layer = torch.nn.Linear(inputs, sum(self._sizes))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        others, move, x, y = self._layer(features).split(self._sizes, dim=1)
        return torch.cat([others, move + (y[:, :, None] + x[:, None, :]).flatten(1)], dim=1)


class BatchedMap(VecEnv):
    def __init__(self, name: str, games: int, algorithm: str) -> None:
        self._env: Any = make_vec_env(name, games, seed=0, backend="sim")
        self._interface = self._env.interface
        self._choices = FunctionsAndPixels(self._interface)
        choices = spaces.Discrete(2 + self._interface.screen_size.pixels)
        actions = self._env.action_space if algorithm == "ppo" else choices
        super().__init__(games, spaces.Box(0, np.inf, self.reset().shape[1:]), actions)

    def _features(self, observation: Any) -> Any:
        inputs = pixel_inputs(observation, self._interface)
        relations, selected = inputs["screen"].reshape(len(inputs["screen"]), 2, -1).swapaxes(0, 1)
        planes = [relations == 1, relations == 3, relations == 4, selected]
        return np.concatenate([*planes, inputs["vector"]], axis=1, dtype=np.float32)

    def reset(self) -> Any:
        return self._features(self._env.reset())

    def step_async(self, actions: Any) -> None:
        self._env.step_async(actions if actions.ndim == 2 else self._choices.actions(actions, None))

    def step_wait(self) -> Any:
        observation, rewards, dones, _ = self._env.step_wait()
        return self._features(observation), rewards, dones, [{} for _ in dones]

    def close(self) -> None:
        self._env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None] * self.num_envs  # Only `render_mode` is asked for.

    set_attr = env_method = env_is_wrapped = None
