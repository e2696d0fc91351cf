"""The learner's games and the script's, stepped together."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sc2agents.algorithms.learner import Learner
from sc2agents.algorithms.rollout import Rollout
from sc2agents.envs.vec_env import StepInfo, VecEnv
from sc2agents.networks.moments import Sums
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested, map_arrays, put, stack, take
from sc2agents.training.config import Config
from sc2agents.training.scaling import Scaling

_RECORDED = ("actions", "notes", "rewards", "terminated", "truncated")


class Episode(NamedTuple):
    score: float
    length: int
    scripted: bool


class Activity(NamedTuple):
    """What the games did for one update."""

    steps: int
    episodes: list[Episode]
    game_seconds: float
    sums: dict[str, Sums]  # For the model's normalisers, once the update is done.


class Pool:
    """The first `learners` games are the learner's, and the script plays the rest."""

    def __init__(
        self, config: Config, learner: Learner, env: VecEnv, script: Agent | None, learners: int
    ) -> None:
        self.env, self._learner, self._script, self._learners = env, learner, script, learners
        self._settings, self._scaling = config.settings, Scaling(config, learner.model)
        self._observation, self._first = env.reset(), np.ones(env.num_envs, bool)
        self._inputs = learner.inputs(self._observation)

    def collect(self, progress: float) -> tuple[Rollout, Activity]:
        learner, learners = self._learner, self._learners
        asks_script = learners < self.env.num_envs or self._settings.imitation(progress) > 0
        steps: dict[str, list[Any]] = defaultdict(list, inputs=[self._inputs], first=[self._first])
        cut_inputs, episodes, game_seconds = {}, [], 0.0
        for step in range(learner.rollout_steps):
            actions, notes = learner.act(self._inputs, self._observation, self._first, progress)
            if self._script and asks_script:
                steps["labels"].append(self._script.act(self._observation, self._first))
                actions = np.concatenate([actions[:learners], steps["labels"][-1][learners:]])
            started = time.perf_counter()
            self._observation, rewards, self._first, info = self.env.step(actions)
            game_seconds += time.perf_counter() - started
            self._inputs = learner.inputs(self._observation)
            outcome = actions, notes, rewards, info.terminated, info.truncated
            for name, value in zip(_RECORDED, outcome, strict=True):
                steps[name].append(value)
            steps["inputs"].append(self._inputs)
            steps["first"].append(self._first)
            if info.final_observation is not None:
                episodes += self._finished(info)
                if info.truncated.any():
                    cut_inputs[step] = self._before_restart(info)
        arrays: dict[str, Any] = {name: stack(values) for name, values in steps.items()}
        arrays.setdefault("labels", None)
        rollout = Rollout(**arrays, cut_inputs=cut_inputs, learners=learners)
        rewards, sums = self._scaling.apply(rollout)
        return replace(rollout, rewards=rewards), Activity(
            rewards.size, episodes, game_seconds, sums
        )

    def _before_restart(self, info: StepInfo) -> Nested:
        inputs = map_arrays(np.copy, self._inputs)
        cut = take(info.final_observation, info.truncated)
        put(inputs, info.truncated, self._learner.inputs(cut))
        return inputs

    def _finished(self, info: StepInfo) -> list[Episode]:
        games = np.flatnonzero(info.scored)
        return [
            Episode(float(info.scores[game]), int(info.lengths[game]), bool(game >= self._learners))
            for game in games
        ]
