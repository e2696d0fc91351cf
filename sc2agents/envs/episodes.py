"""Runs single Gymnasium envs episode after episode, and batches what they return."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cloudpickle
import gymnasium
import numpy as np

from sc2agents.envs.vec_env import GYMNASIUM, ORDER_KEYS, Step, StepInfo
from sc2agents.errors import UsageError
from sc2agents.spec.batches import Nested, map_arrays, put

EnvFactory = Callable[[], gymnasium.Env[Any, Any]]


def with_seeds(
    factories: Sequence[EnvFactory], seeds: Sequence[int] | None
) -> list[tuple[EnvFactory, int | None]]:
    if not factories:
        raise UsageError("Give at least one function that makes an env.")
    if seeds is None:
        return [(factory, None) for factory in factories]
    return list(zip(factories, seeds, strict=True))


class Outcome(NamedTuple):
    """One env's step, but for its observation."""

    reward: float
    terminated: bool
    truncated: bool
    score: float
    length: int
    final_observation: Nested | None
    info: dict[str, Any]


class EpisodeRunner:
    def __init__(self, factory: EnvFactory, seed: int | None) -> None:
        self.env, self._seed = factory(), seed
        self._score, self._length = 0.0, 0

    def reset(self) -> tuple[Nested, str]:
        """The first observation, and the name of what produces the scores."""
        observation, info = self.env.reset(seed=self._seed)
        self._seed, self._score, self._length = None, 0.0, 0
        return observation, info.get("game", GYMNASIUM)

    def step(self, action: Any) -> tuple[Nested, Outcome]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        # A mini-game's score can differ from the sum of its rewards, so it reports its own.
        self._score = float(info.get("map_score", self._score + float(reward)))
        self._length += info["steps"] if {*ORDER_KEYS, "map_score"} <= info.keys() else 1
        outcome = Outcome(
            float(reward), terminated, truncated, self._score, self._length, None, info
        )
        if terminated or truncated:
            outcome = outcome._replace(final_observation=map_arrays(np.array, observation))
            observation, _ = self.reset()
        return observation, outcome


def pickled(env: object) -> bytes | UsageError:
    """A worker's answer when its env is copied. A refusal is returned, so that the worker lives."""
    try:
        return bytes(cloudpickle.dumps(env))
    except Exception as error:
        return UsageError(f"A worker's env cannot be copied: {error}")


def checked_pickles(answers: list[bytes | UsageError]) -> list[bytes]:
    """Raises the first refusal among `pickled`'s answers."""
    pickles = []
    for answer in answers:
        if isinstance(answer, UsageError):
            raise answer
        pickles.append(answer)
    return pickles


def batch_step(observation: Nested, outcomes: Sequence[Outcome]) -> Step:
    rewards, terminated, truncated, scores, lengths, finals, infos = zip(*outcomes, strict=True)
    done = np.logical_or(terminated, truncated)
    final = map_arrays(np.copy, observation) if done.any() else None
    for row in np.flatnonzero(done):
        put(final, row, finals[row])
    ended = np.array(terminated, bool)
    info = StepInfo(ended, done & ~ended, np.array(scores), np.array(lengths), final, infos)
    if "step_rewards" in infos[0] and "map_score" in infos[0]:
        durations, by_step = (np.array([each[key] for each in infos]) for key in ORDER_KEYS)
        info = replace(info, durations=durations, step_rewards=by_step)
    return Step(observation, np.array(rewards, np.float32), done, info)
