"""Plays the learner's games and the teacher's together, and gathers their steps into rollouts."""

import statistics
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms.configs import Config
from sc2agents.envs.vec_env import StepInfo, VecEnv
from sc2agents.errors import warn
from sc2agents.networks.graphs import Compiled, Variables
from sc2agents.rl.normalization import Sums, running_returns, scaled_rewards, sums_of
from sc2agents.rl.returns import order_rewards, potential_shaping
from sc2agents.rl.rollouts import Rollout, Steps
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, map_arrays, prefixed, put, section, take
from sc2agents.spec.interface import Interface
from sc2agents.spec.units import enemy_wounds
from sc2agents.spec.view import Moment

Act = Callable[[Arrays, Nested, NDArray[np.bool_]], tuple[NDArray[Any], Arrays]]


class Episode(NamedTuple):
    score: float
    length: int
    by_teacher: bool
    won: bool | None = None  # In a team task.


class Activity(NamedTuple):
    """What the games did for one update."""

    steps: int
    episodes: list[Episode]
    game_seconds: float
    sums: dict[str, Sums]  # For the normalisers, once the update is done.
    functions: Counter[str]  # How often the learner chose each, on a map.
    moments: list[Moment]  # Of the game that is watched, if there is one.
    compiled: bool = False  # The time went into starting up.

    @classmethod
    def merged(cls, parts: Sequence["Activity"]) -> "Activity":
        steps, episodes, seconds, sums, functions, moments, compiled = zip(*parts, strict=True)
        return cls(
            sum(steps),
            [episode for each in episodes for episode in each],
            sum(seconds),
            map_arrays(lambda *arrays: sum(arrays), *sums),
            sum(functions, Counter()),
            [moment for each in moments for moment in each],
            any(compiled),
        )


class RecentScores:
    """Keeps the learner's scores apart from the teacher's."""

    def __init__(self, games: int) -> None:
        self._scores = defaultdict[str, deque[float]](lambda: deque(maxlen=max(games, 32)))

    def after(self, episodes: list[Episode]) -> dict[str, float]:
        for score, _, by_teacher, won in episodes:
            self._scores["script_score" if by_teacher else "learner_score"].append(score)
            if won is not None:
                self._scores["learner_win_rate"].append(won)
        return {name: statistics.fmean(scores) for name, scores in self._scores.items()}


class Collector:
    def __init__(
        self,
        env: VecEnv,
        read: Callable[[Nested], Arrays],
        teacher: Agent | None,
        config: Config,
        statistics: Variables,
    ) -> None:
        self.env, self._read, self._teacher, self._config = env, read, teacher, config
        self._on_policy = np.arange(env.num_envs) < env.num_envs - config.num_scripts
        self._observation: Nested = None
        self._returns, self._foreign_functions, self._is_warm = np.zeros(1), set[str](), False
        self._normalized = Compiled(
            lambda rewards, sums, shaping: scaled_rewards(
                rewards, statistics["return_sums"] + sums, shaping
            )
        )

    def start(self) -> None:
        if self._observation is None:
            self._see(self.env.reset(), np.ones(self.env.num_envs, bool))

    def _see(self, observation: Nested, first: NDArray[np.bool_]) -> None:
        self._observation, self._first, self._inputs = observation, first, self._read(observation)

    def collect(self, act: Act, length: int, wants_labels: bool) -> tuple[Rollout, Activity]:
        self.start()
        own, steps, states = self._on_policy, Steps(length), Steps(length + 1)
        states.add({"inputs": self._inputs, "first": self._first})
        cut_inputs, episodes, moments, game_seconds = {}, list[Episode](), [], 0.0
        for step in range(length):
            actions, extras = act(self._inputs, self._observation, self._first)
            taught = {}
            if self._teacher and (wants_labels or not own.all()):  # DAgger.
                labels = np.asarray(
                    self._teacher.act(self._observation, self._first), actions.dtype
                )
                actions = np.where(own[:, None], actions, labels)
                taught = {"labels": labels, "labelled": np.ones_like(own)}
            started = time.perf_counter()
            observation, rewards, done, info = self.env.step(actions)
            game_seconds += time.perf_counter() - started
            if not (self._teacher or own.all()):  # Behaviour cloning.
                taught = self._demonstrations(actions, info)
            own_part = {"actions": actions, "extras": extras, "on_policy": own}
            steps.add(taught | own_part | self._outcome(observation, rewards, done, info))
            self._see(observation, done)
            states.add({"inputs": self._inputs, "first": done})
            moments += info.first_game(actions)
            for game in np.flatnonzero(info.scored) if info.final_observation is not None else ():
                score, steps_taken = float(info.scores[game]), int(info.lengths[game])
                won = None if info.wins is None else bool(info.wins[game])
                episodes.append(Episode(score, steps_taken, not own[game], won))
            if info.truncated.any():
                cut_inputs[step] = self._inputs_before_restart(info)
        arrays = steps.arrays | states.arrays
        arrays["rewards"], sums = self._scaled_rewards(arrays)
        functions = self._functions_in(arrays["actions"][:, own])
        played = int(arrays["durations"].sum()) if "durations" in arrays else length * len(own)
        activity = Activity(
            played, episodes, game_seconds, sums, functions, moments, not self._is_warm
        )
        self._is_warm = True
        return Rollout(**arrays, cut_inputs=cut_inputs), activity

    def _outcome(self, after: Nested, rewards: Any, done: Any, info: StepInfo) -> dict[str, Any]:
        """A step's `rewards` are discounted within an order, and its `shaping` is kept apart."""
        config = self._config
        outcome: dict[str, Any] = {"terminated": info.terminated, "truncated": info.truncated}
        if info.durations is not None and info.step_rewards is not None:
            rewards = order_rewards(rewards, info.step_rewards, config.gamma)
            outcome["durations"] = info.durations
        if config.wound_reward or config.worth_reward:
            potential = self._potential(after)
            if done.any():
                potential[done] = self._potential(take(info.final_observation, done))
            discounts = config.gamma ** outcome.get("durations", 1)
            outcome["shaping"] = potential_shaping(
                self._potential(self._observation), potential, info.terminated, discounts
            ).astype(np.float32)
        return outcome | {"rewards": rewards}

    def _potential(self, observation: Nested) -> NDArray[np.float64]:
        config, potential = self._config, np.zeros(len(observation["units"]))
        if config.wound_reward:
            potential += config.wound_reward * enemy_wounds(observation["units"])
        if config.worth_reward:
            potential += config.worth_reward * observation["worth"][:, 0]
        return potential

    def _functions_in(self, actions: NDArray[Any]) -> Counter[str]:
        interface = self.env.interface
        if not isinstance(interface, Interface):
            return Counter()
        counts, orders = np.bincount(actions[..., 0].ravel()), interface.orders
        return Counter(
            {
                (orders.verbs[n] if orders else FUNCTIONS[interface.functions[n]]).name: int(
                    counts[n]
                )
                for n in counts.nonzero()[0]
            }
        )

    def _inputs_before_restart(self, info: StepInfo) -> Arrays:
        inputs: Arrays = map_arrays(np.copy, self._inputs)
        put(inputs, info.truncated, self._read(take(info.final_observation, info.truncated)))
        return inputs

    def _demonstrations(self, actions: NDArray[Any], info: StepInfo) -> Arrays:
        labels, labelled = np.zeros_like(actions), np.zeros(len(actions), bool)
        for game in np.flatnonzero(~self._on_policy).tolist():
            extras = info.extras[game]
            if "played" in extras:
                labels[game], labelled[game] = extras["played"], True
            elif (name := extras.get("foreign_function")) and name not in self._foreign_functions:
                self._foreign_functions.add(name)
                warn(f"The teacher calls {name}, which the learner lacks. Add it to --functions.")
        return {"labels": labels, "labelled": labelled}

    def _scaled_rewards(self, steps: dict[str, Any]) -> tuple[NDArray[Any], dict[str, Sums]]:
        """Clips, shapes, normalises and scales, in that order. Also gives the new sums."""
        config, rewards, sums = self._config, steps["rewards"], {}
        shaping = steps.pop("shaping", np.zeros_like(rewards))
        if config.clip_reward:
            rewards = rewards.clip(-1, 1)
        if config.normalize_reward:
            discounts = config.gamma ** steps.get("durations", 1)
            returns = running_returns(rewards + shaping, steps["first"], self._returns, discounts)
            self._returns, sums["return_sums"] = returns[-1], sums_of(returns)
            rewards = self._normalized(rewards, sums["return_sums"], shaping)
        else:
            rewards = rewards + shaping
        if config.normalize_obs:
            sums["observation_sums"] = sums_of(steps["inputs"]["observation"][:-1])
        return rewards * np.float32(config.reward_scale), sums

    def snapshot(self) -> Arrays:
        games = {} if self._observation is None else self.env.snapshot()
        if not games:
            return {}
        return prefixed("games", games) | {"first": self._first, "returns": self._returns}

    def resume(self, snapshot: Arrays) -> bool:
        """Whether the games go on from where they were."""
        if not snapshot or len(snapshot["first"]) != self.env.num_envs:
            return False
        self.start()
        if (observation := self.env.resume(section("games", snapshot))) is None:
            return False
        self._see(observation, snapshot["first"])
        self._returns = snapshot["returns"]
        return True

    def close(self) -> None:
        self._observation = None
        self.env.close()
