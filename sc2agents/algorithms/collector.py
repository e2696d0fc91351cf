"""Steps the learner's envs and any teacher's together, and gathers the steps into rollouts."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.configs import Config
from sc2agents.envs.vector import Step, StepInfo, VecEnv
from sc2agents.errors import UsageError, warn
from sc2agents.networks.graphs import Compiled, Variables
from sc2agents.rl.normalization import Sums, running_returns, scaled_rewards, sums_of
from sc2agents.rl.returns import Flags, order_rewards, potential_shaping
from sc2agents.rl.rollouts import Batch, Rollout, RolloutBuffer
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, concatenate, map_arrays, prefixed, section, take
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.observations import enemy_wounds
from sc2agents.spec.view import Moment

Read = Callable[[Nested], Arrays]  # As `Algorithm.read`.
Act = Callable[[Arrays, Nested, Flags], tuple[NDArray[Any], Arrays]]  # As `Algorithm.act`.


class Episode(NamedTuple):
    """A finished episode. Its score is the env's own, with no shaping or scaling."""

    score: float
    length: int
    by_teacher: bool
    won: bool | None = None  # In a team task.


class Activity(NamedTuple):
    """What happened in the envs during one rollout, for counters, normalisers and logs."""

    steps: int  # Of all envs together. With orders, the game's steps.
    episodes: list[Episode]
    game_seconds: float  # Spent in the envs' `step`.
    sums: dict[str, Sums]  # To add to the normalisers, once the update is done.
    functions: Counter[str]  # How often the learner chose each function or verb, on a map.
    moments: list[Moment]  # Of the env that is watched, if there is one.
    compiled: bool = False  # The time went into starting up.

    @classmethod
    def merged(cls, parts: Sequence["Activity"]) -> "Activity":
        """Returns the sum of several workers' activities."""
        return cls(
            sum(part.steps for part in parts),
            [episode for part in parts for episode in part.episodes],
            sum(part.game_seconds for part in parts),
            map_arrays(lambda *arrays: sum(arrays), *(part.sums for part in parts)),
            sum((part.functions for part in parts), Counter()),
            [moment for part in parts for moment in part.moments],
            any(part.compiled for part in parts),
        )


class RecentScores:
    """Moving means of the latest episodes' scores, the learner's apart from the teacher's."""

    def __init__(self, num_envs: int) -> None:
        self._scores = defaultdict[str, deque[float]](lambda: deque(maxlen=max(num_envs, 32)))

    def update(self, episodes: list[Episode]) -> dict[str, float]:
        """Takes in new episodes, and returns the means as metrics."""
        for score, _, by_teacher, won in episodes:
            self._scores["script_score" if by_teacher else "learner_score"].append(score)
            if won is not None:
                self._scores["learner_win_rate"].append(won)
        return {name: fmean(scores) for name, scores in self._scores.items()}


class Collector:
    """Collects rollouts from `env`, whose last `num_scripts` envs are the teacher's.

    A `teacher` labels every env's state, as in DAgger. Without one, a PySC2 agent plays inside
    those last envs, and reports what it did. It holds no network, so it can go to another process.
    """

    def __init__(
        self, env: VecEnv, teacher: Agent | None, num_scripts: int, config: Config
    ) -> None:
        self.env = env
        self.config = config
        self.observation: Nested = None  # The latest, once the envs are open.
        self._first: Flags = np.ones(env.num_envs, bool)
        self._inputs: Arrays = {}  # What the network reads of it, once that has been asked for.
        self._teacher = teacher
        self._on_policy = np.arange(env.num_envs) < env.num_envs - num_scripts
        self._foreign_functions: set[str] = set()
        self._is_warm = False

    def start(self) -> None:
        """Opens and resets the envs, unless they are running."""
        if self.observation is None:
            self._observe(self.env.reset(), np.ones(self.env.num_envs, bool))

    def close(self) -> None:
        """Closes the envs."""
        self.observation = None
        self.env.close()

    def collect(
        self, read: Read, act: Act, length: int, wants_labels: bool
    ) -> tuple[Rollout, Activity]:
        """Plays `length` steps in every env. The rewards are still the task's own.

        `read` turns observations into the network's inputs, and `act` those into actions.
        """
        self.start()
        self._inputs = self._inputs or read(self.observation)
        on_policy, has_teacher_envs = self._on_policy, not self._on_policy.all()
        steps, states = RolloutBuffer(length), RolloutBuffer(length + 1)
        states.add({"inputs": self._inputs, "first": self._first})
        final_inputs = [take(self._inputs, slice(0))]
        episodes: list[Episode] = []
        moments: list[Moment] = []
        env_seconds = 0.0
        for _ in range(length):
            actions, extras = act(self._inputs, self.observation, self._first)
            taught: Arrays = {}
            if self._teacher and wants_labels:
                labels = _shaped_like(actions, self._teacher.act(self.observation, self._first))
                actions = np.where(on_policy[:, None], actions, labels)
                taught = {"labels": labels, "labelled": np.ones_like(on_policy)}

            started = time.perf_counter()
            step = self.env.step(actions)
            env_seconds += time.perf_counter() - started
            observation, _, done, info = step

            if has_teacher_envs and not self._teacher:
                taught = self._demonstrations(actions, info)
            played = {"actions": actions, "extras": extras, "on_policy": on_policy}
            steps.add(taught | played | self._outcome(step))
            self.observation, self._first, self._inputs = observation, done, read(observation)
            states.add({"inputs": self._inputs, "first": done})
            if info.truncated.any():
                final_inputs.append(read(take(info.final_observation, info.truncated)))
            episodes += self._finished_episodes(info)
            moments += info.first_game(actions)

        arrays = steps.arrays | states.arrays
        sums = {}
        if self.config.normalize_obs:
            sums["observation_sums"] = sums_of(arrays["inputs"]["observation"][:-1])
        rollout = Rollout(**arrays, final_inputs=concatenate(final_inputs))
        count = rollout.rewards.size if rollout.durations is None else int(rollout.durations.sum())
        functions = self._function_counts(rollout.actions[:, on_policy])
        activity = Activity(
            count, episodes, env_seconds, sums, functions, moments, not self._is_warm
        )
        self._is_warm = True
        return rollout, activity

    def _observe(self, observation: Nested, first: Flags) -> None:
        self.observation = observation
        self._first = first
        self._inputs = {}

    # Rewards.

    def rewards_of(self, step: Step) -> NDArray[np.float32]:
        """Returns the task's rewards, [env], for a step that started from `observation`."""
        _, rewards, _, _ = step
        return rewards

    def _outcome(self, step: Step) -> Batch:
        """Returns a step's endings, its `rewards`, and any `durations` and `shaping`, all [env]."""
        (observation, _, done, info), config = step, self.config
        outcome: Batch = {"terminated": info.terminated, "truncated": info.truncated}
        outcome["rewards"] = self.rewards_of(step)
        if info.durations is not None and info.step_rewards is not None:
            outcome["rewards"] = order_rewards(outcome["rewards"], info.step_rewards, config.gamma)
            outcome["durations"] = info.durations
        if config.wound_reward or config.worth_reward:
            after = self._potential(observation)
            if done.any():
                after[done] = self._potential(take(info.final_observation, done))
            discounts = config.gamma ** outcome.get("durations", 1)
            before = self._potential(self.observation)
            shaping = potential_shaping(before, after, info.terminated, discounts)
            outcome["shaping"] = shaping.astype(np.float32)
        return outcome

    def _potential(self, observation: Observation) -> NDArray[np.float64]:
        potential = np.zeros(len(observation["units"]))
        if self.config.wound_reward:
            potential += self.config.wound_reward * enemy_wounds(observation["units"])
        if self.config.worth_reward:
            potential += self.config.worth_reward * observation["worth"][:, 0]
        return potential

    # What else a step tells.

    def _finished_episodes(self, info: StepInfo) -> Iterator[Episode]:
        if info.final_observation is None:
            return
        for env in np.flatnonzero(info.scored):
            won = None if info.wins is None else bool(info.wins[env])
            by_teacher = not self._on_policy[env]
            yield Episode(float(info.scores[env]), int(info.lengths[env]), by_teacher, won)

    def _function_counts(self, actions: NDArray[Any]) -> Counter[str]:
        interface = self.env.interface
        if not isinstance(interface, Interface):
            return Counter()
        counts = Counter[str]()
        for index, count in zip(*np.unique(actions[..., 0], return_counts=True), strict=True):
            if interface.orders:
                counts[interface.orders.verbs[index].name] = int(count)
            else:
                counts[FUNCTIONS[interface.functions[index]].name] = int(count)
        return counts

    def _demonstrations(self, actions: NDArray[Any], info: StepInfo) -> Arrays:
        """Returns as `labels` what a PySC2 agent played in its own envs."""
        labels = np.zeros_like(actions)
        labelled = np.zeros(len(actions), bool)
        for env in np.flatnonzero(~self._on_policy).tolist():
            extras = info.extras[env]
            if "played" in extras:
                labels[env], labelled[env] = extras["played"], True
            elif (name := extras.get("foreign_function")) and name not in self._foreign_functions:
                self._foreign_functions.add(name)
                warn(f"The teacher calls {name}, which the learner lacks. Add it to --functions.")
        return {"labels": labels, "labelled": labelled}

    # Saving.

    def state(self) -> Arrays:
        """Returns all that `restore` needs, or nothing if the envs cannot be saved."""
        envs = {} if self.observation is None else self.env.snapshot()
        if not envs:
            return {}
        return prefixed("games", envs) | {"first": self._first}

    def restore(self, state: Arrays) -> bool:
        """Takes what `state` gave. Returns whether the episodes go on from where they were."""
        if len(state.get("first", ())) != self.env.num_envs:
            return False
        self.start()
        observation = self.env.resume(section("games", state))
        if observation is None:
            return False
        self._observe(observation, state["first"])
        return True


def _shaped_like(actions: NDArray[Any], labels: Any) -> NDArray[Any]:
    """Returns a teacher's `labels` as [env, column]. With one column it may give [env]."""
    if np.size(labels) != actions.size:
        raise UsageError(
            f"The teacher's act must return the shape {actions.shape}, not {np.shape(labels)}."
        )
    return np.asarray(labels, actions.dtype).reshape(actions.shape)


class RewardScaler:
    """Turns a task's rewards into those to learn from. `statistics` has the returns' sums."""

    def __init__(self, config: Config, statistics: Variables) -> None:
        self._config = config
        self.returns = np.zeros(1)  # Each env's running return, for `normalize_reward`.

        def normalized(rewards: tf.Tensor, new_sums: tf.Tensor, shaping: tf.Tensor) -> tf.Tensor:
            return scaled_rewards(rewards, statistics["return_sums"] + new_sums, shaping)

        self._normalized = Compiled(normalized)

    def __call__(self, rollout: Rollout) -> tuple[Rollout, dict[str, Sums]]:
        """Clips, shapes, normalises and scales, in that order. Also returns the returns' sums."""
        config, rewards, sums = self._config, rollout.rewards, {}
        shaping = np.zeros_like(rewards) if rollout.shaping is None else rollout.shaping
        if config.clip_reward:
            rewards = rewards.clip(-1, 1)
        if config.normalize_reward:
            discounts = rollout.discounts(config.gamma)
            returns = running_returns(rewards + shaping, rollout.first, self.returns, discounts)
            self.returns = returns[-1]
            sums["return_sums"] = sums_of(returns)
            rewards = self._normalized(rewards, sums["return_sums"], shaping)
        else:
            rewards = rewards + shaping
        return replace(rollout, rewards=rewards * np.float32(config.reward_scale)), sums
