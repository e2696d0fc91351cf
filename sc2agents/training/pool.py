"""The learner's games and the script's, stepped together."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms.learner import Learner
from sc2agents.algorithms.rollout import Rollout
from sc2agents.envs.vec_env import StepInfo, VecEnv
from sc2agents.errors import warn
from sc2agents.networks.moments import Sums
from sc2agents.networks.variables import Arrays
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested, map_arrays, prefixed, put, section, stack, take
from sc2agents.spec.interface import Interface
from sc2agents.spec.view import Moment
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
    functions: Counter[str]  # How often the learner chose each.
    moments: list[Moment]  # Of the game that is watched, if there is one.

    @classmethod
    def merged(cls, parts: Sequence["Activity"]) -> "Activity":
        steps, episodes, seconds, sums, functions, moments = zip(*parts, strict=True)
        return cls(
            sum(steps),
            [episode for each in episodes for episode in each],
            sum(seconds),
            map_arrays(lambda *arrays: sum(arrays), *sums),
            sum(functions, Counter()),
            [moment for each in moments for moment in each],
        )


class Pool:
    """The first `learners` games are the learner's.

    The map's `script` plays the rest, and labels all. Or else a user's agent plays the rest by
    itself, and only its own steps have labels.
    """

    def __init__(
        self, config: Config, learner: Learner, env: VecEnv, script: Agent | None, learners: int
    ) -> None:
        self.env, self._learner, self._script, self._learners = env, learner, script, learners
        self._settings, self._scaling = config.settings, Scaling(config, learner.model)
        self._has_demonstrator, self._foreign_functions = bool(config.script), set[str]()
        self._see(env.reset(), np.ones(env.num_envs, bool))

    def _see(self, observation: Nested, first: NDArray[np.bool_]) -> None:
        self._observation, self._first = observation, first
        self._inputs = self._learner.inputs(observation)

    def snapshot(self) -> Arrays:
        games = self.env.snapshot()
        own = {"first": self._first, "returns": self._scaling.returns}
        return prefixed("games", games) | own if games else {}

    def resume(self, snapshot: Arrays) -> bool:
        """Whether the games go on from where they were."""
        observation = self.env.resume(section("games", snapshot))
        if observation is not None:
            self._see(observation, snapshot["first"])
            self._scaling.returns = snapshot["returns"]
        return observation is not None

    def collect(self, progress: float) -> tuple[Rollout, Activity]:
        learner, learners = self._learner, self._learners
        asks_script = learners < self.env.num_envs or self._settings.imitation(progress) > 0
        steps: dict[str, list[Any]] = defaultdict(list, inputs=[self._inputs], first=[self._first])
        cut_inputs, episodes, moments, game_seconds = {}, [], [], 0.0
        for step in range(learner.rollout_steps):
            actions, notes = learner.act(self._inputs, self._observation, self._first, progress)
            if self._script and asks_script:
                steps["labels"].append(self._script.act(self._observation, self._first))
                actions = np.concatenate([actions[:learners], steps["labels"][-1][learners:]])
            started = time.perf_counter()
            observation, rewards, done, info = self.env.step(actions)
            game_seconds += time.perf_counter() - started
            self._see(observation, done)
            outcome = actions, notes, rewards, info.terminated, info.truncated
            recorded = dict(zip(_RECORDED, outcome, strict=True), inputs=self._inputs, first=done)
            for name, value in (recorded | self._demonstrations(actions, info)).items():
                steps[name].append(value)
            moments += info.first_game(actions)
            if info.final_observation is not None:
                episodes += self._finished(info)
                if info.truncated.any():
                    cut_inputs[step] = self._before_restart(info)
        arrays: dict[str, Any] = {name: stack(values) for name, values in steps.items()}
        arrays.setdefault("labels", None)
        rollout = Rollout(**arrays, cut_inputs=cut_inputs, learners=learners)
        rewards, sums = self._scaling.apply(rollout)
        activity = Activity(
            rewards.size, episodes, game_seconds, sums, self._used(rollout), moments
        )
        return replace(rollout, rewards=rewards), activity

    def _demonstrations(self, actions: NDArray[Any], info: StepInfo) -> Arrays:
        if not self._has_demonstrator:
            return {}
        labels, labelled = np.zeros_like(actions), np.zeros(len(actions), bool)
        for game in range(self._learners, len(actions)):
            extras = info.extras[game]
            if "played" in extras:
                labels[game], labelled[game] = extras["played"], True
            elif (name := extras.get("foreign_function")) and name not in self._foreign_functions:
                self._foreign_functions.add(name)
                warn(
                    f"The script calls {name}, which the learner cannot copy "
                    "without --functions all."
                )
        return {"labels": labels, "labelled": labelled}

    def _before_restart(self, info: StepInfo) -> Nested:
        inputs = map_arrays(np.copy, self._inputs)
        cut = take(info.final_observation, info.truncated)
        put(inputs, info.truncated, self._learner.inputs(cut))
        return inputs

    def _finished(self, info: StepInfo) -> list[Episode]:
        return [
            Episode(float(info.scores[game]), int(info.lengths[game]), bool(game >= self._learners))
            for game in np.flatnonzero(info.scored)
        ]

    def _used(self, rollout: Rollout) -> Counter[str]:
        interface = self._learner.model.interface
        if not isinstance(interface, Interface):
            return Counter()
        counts = np.bincount(rollout.actions[:, : self._learners, 0].ravel())
        used = np.flatnonzero(counts)
        return Counter(
            {FUNCTIONS[interface.functions[each]].name: int(counts[each]) for each in used}
        )
