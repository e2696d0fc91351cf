"""Whatever env a user brings, as a vec-env that our learners can read."""

from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from sc2agents.envs.dummy_vec_env import DummyVecEnv
from sc2agents.envs.gym.translation import Translation, translated
from sc2agents.envs.gym.vector_adapter import Envs, GymnasiumVecEnv, traits_of
from sc2agents.envs.vec_env import Step, Traits, VecEnv
from sc2agents.errors import UsageError
from sc2agents.spec.batches import Nested, stack, take

AnyEnv = VecEnv | Envs | gymnasium.Env[Any, Any]


def as_vec_env(env: AnyEnv, seed: int | None = None) -> VecEnv:
    """`env` as a vec-env with an `interface`. Closing that closes `env`.

    One of our games keeps its own `Interface` under wrappers that keep its spaces. Any other env
    gets a `GymInterface`. `seed` is for a Gymnasium env's first reset; a vec-env has its own.
    """
    if isinstance(env, VecEnv):
        return env if env.traits.interface else _TranslatedVecEnv(env)
    if isinstance(env, VectorEnv):
        observations, actions, interface = traits_of(env)
        return GymnasiumVecEnv(env, seed, None if interface else Translation(observations, actions))
    if isinstance(env, gymnasium.Env):
        single = env if Traits.of_env(env).interface else translated(env)
        return DummyVecEnv([lambda: single], None if seed is None else [seed])
    raise UsageError(
        f"env must be a Gymnasium env or vector env, or one of our vec-envs, not {env!r}. "
        "Make one with sc2agents.make_env or gymnasium.make."
    )


class _TranslatedVecEnv(VecEnv):
    def __init__(self, env: VecEnv) -> None:
        self._env, self.num_envs = env, env.num_envs
        self._translation = Translation(env.observation_space, env.action_space)
        self.traits = Traits.of_interface(self._translation.interface)

    def reset(self) -> Nested:
        observation = self._env.reset()
        self.game = self._env.game
        return self._read(observation)

    def step_async(self, actions: Any) -> None:
        self._env.step_async(list(map(self._translation.action, actions)))

    def step_wait(self) -> Step:
        observation, reward, done, info = self._env.step_wait()
        if info.final_observation is not None:
            info = replace(info, final_observation=self._read(info.final_observation))
        return Step(self._read(observation), reward, done, info)

    def _read(self, batch: Nested) -> Nested:
        rows = (take(batch, row) for row in range(self.num_envs))
        return stack(list(map(self._translation.observation, rows)))

    def close(self) -> None:
        self._env.close()
