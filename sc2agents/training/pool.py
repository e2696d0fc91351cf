"""The learner's games and the script's, stepped together."""

import time
from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sc2agents.algorithms.rollout import Rollout
from sc2agents.envs.vec_env import StepInfo, VecEnv
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import stack

if TYPE_CHECKING:
    from sc2agents.algorithms.learner import Learner


class Episode(NamedTuple):
    score: float
    length: int
    scripted: bool


class Activity(NamedTuple):
    """What the games did for one update."""

    steps: int
    episodes: list[Episode]
    game_seconds: float


class Pool:
    def __init__(
        self, env: VecEnv, script: Agent | None, learners: int, reward_scale: float
    ) -> None:
        self.env, self._script, self._learners, self._reward_scale = (
            env,
            script,
            learners,
            reward_scale,
        )
        self._observation, self._first = env.reset(), np.ones(env.num_envs, bool)

    def collect(self, learner: "Learner", progress: float) -> tuple[Rollout, Activity]:
        script = (
            self._script
            if learner.uses_labels(progress) or self._learners < self.env.num_envs
            else None
        )
        steps: dict[str, list[Any]] = defaultdict(list)
        inputs, first = [learner.model.inputs(self._observation)], [self._first]
        cut_inputs, episodes, game_seconds = {}, [], 0.0
        for step in range(learner.rollout_steps):
            actions, notes = learner.act(inputs[-1], self._observation, self._first, progress)
            if script:
                steps["labels"].append(script.act(self._observation, self._first))
                actions = np.concatenate(
                    [actions[: self._learners], steps["labels"][-1][self._learners :]]
                )
            started = time.perf_counter()
            self._observation, reward, self._first, info = self.env.step(actions)
            game_seconds += time.perf_counter() - started
            inputs.append(learner.model.inputs(self._observation))
            first.append(self._first)
            for name, value in zip(
                _RECORDED, (actions, notes, reward, info.terminated, info.truncated), strict=True
            ):
                steps[name].append(value)
            if info.final_observation is not None:
                episodes += self._finished(info)
                if info.truncated.any():
                    cut_inputs[step] = learner.model.inputs(info.final_observation)
        arrays: dict[str, Any] = {"labels": None} | {
            name: stack(values) for name, values in steps.items()
        }
        arrays["rewards"] *= self._reward_scale
        rollout = Rollout(
            stack(inputs), stack(first), cut_inputs=cut_inputs, learners=self._learners, **arrays
        )
        return rollout, Activity(rollout.rewards.size, episodes, game_seconds)

    def _finished(self, info: StepInfo) -> list[Episode]:
        games = np.flatnonzero(info.terminated | info.truncated)
        return [
            Episode(float(info.scores[game]), int(info.lengths[game]), bool(game >= self._learners))
            for game in games
        ]


_RECORDED = ("actions", "notes", "rewards", "terminated", "truncated")
