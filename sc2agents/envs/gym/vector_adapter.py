"""A Gymnasium vector env, in any autoreset mode, as one of our vec-envs."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from sc2agents.envs.gym.translation import Translation
from sc2agents.envs.vec_env import GYMNASIUM, ORDER_KEYS, Step, StepInfo, Traits, VecEnv
from sc2agents.spec.batches import Nested, map_arrays, put, stack, take

Envs = VectorEnv[Any, Any, Any]


def autoreset_mode_of(envs: Envs) -> AutoresetMode:
    return AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


def traits_of(envs: Envs) -> Traits:
    base = envs.unwrapped
    claimed = getattr(base, "interface", None)
    if hasattr(base, "call") and base.call("has_wrapper_attr", "interface")[0]:
        claimed = base.call("interface")[0]
    return Traits.of(envs.single_observation_space, envs.single_action_space, claimed)


class GymnasiumVecEnv(VecEnv):
    """Scores are a map's own, whatever a wrapper does to the rewards. `seed` is the next reset's.

    In next-step mode, the step that only resets an env is an episode of its own, with no score.
    It leads from the final observation to itself and is cut short, so it teaches next to nothing.
    It cannot be skipped: many vector envs and wrappers cannot reset just some of their envs.
    """

    def __init__(
        self, envs: Envs, seed: int | None = None, translation: Translation | None = None
    ) -> None:
        self.envs, self.seed, self._translation = envs, seed, translation
        self.num_envs, self._mode = envs.num_envs, autoreset_mode_of(envs)
        self.traits = Traits.of_interface(translation.interface) if translation else traits_of(envs)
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
        if most_steps := getattr(self.interface, "most_order_steps", 0):
            durations, by_step = _order_info(info, self.num_envs, most_steps)
            details = replace(details, durations=durations, step_rewards=by_step)
        return Step(observation, rewards, done, details)

    def _next_and_final(
        self, observation: Nested, ended: NDArray[np.bool_], info: dict[str, Any]
    ) -> tuple[Nested, Nested]:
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


def _order_info(info: dict[str, Any], games: int, most_steps: int) -> list[NDArray[Any]]:
    """An env that has just been reset has its info in `final_info`, or has none."""
    found: list[NDArray[Any]] = [
        np.ones(games, np.int64),
        np.zeros((games, most_steps), np.float32),
    ]
    for source in (info, info.get("final_info", {})):
        for key, array in zip(ORDER_KEYS, found, strict=True):
            if key in source:
                array[source[f"_{key}"]] = source[key][source[f"_{key}"]]
    return found
