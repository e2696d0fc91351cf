"""What the training loop asks of an algorithm."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.rollout import Rollout
from sc2agents.networks.model import Model
from sc2agents.networks.variables import Arrays, assign, values_of
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested

Metrics = dict[str, float]
Gradients = list[NDArray[np.float32]]


def as_metrics(values: dict[str, Any]) -> Metrics:
    return {name: float(value) for name, value in values.items()}


def mean_metrics(steps: list[dict[str, Any]]) -> Metrics:
    return {name: sum(float(step[name]) for step in steps) / len(steps) for name in steps[0]}


class Learner(ABC):
    """Made from a `Model`, the algorithm's settings and a random generator.

    `progress` runs from 0 to 1 over a run, and drives every schedule.
    """

    model: Model
    rollout_steps: int
    metric_names: tuple[str, ...]

    def inputs(self, observation: Nested) -> Nested:
        return self.model.inputs(observation)

    @abstractmethod
    def act(
        self, inputs: Nested, observation: Nested, first: NDArray[np.bool_], progress: float
    ) -> tuple[NDArray[Any], Arrays]:
        """Actions for training, and the notes that `update` should get back in its rollout."""

    @abstractmethod
    def update(self, rollout: Rollout, progress: float) -> Metrics: ...

    @abstractmethod
    def agent(self, seed: int, greedy: bool) -> Agent:
        """Plays with the current weights."""

    @abstractmethod
    def explaining_agent(self, seed: int, greedy: bool) -> Agent:
        """The same for one game of a map, and `Explaining`."""

    @property
    @abstractmethod
    def training_variables(self) -> dict[str, tf.Variable]: ...

    def adopt(self, weights: Arrays) -> None:
        """Takes a checkpoint's model."""
        assign(self.model.variables, weights)

    def state(self) -> Arrays:
        """What resuming needs besides the model."""
        return values_of(self.training_variables)

    def restore(self, state: Arrays, games_go_on: bool = False) -> None:
        """Unless `games_go_on` from where they were, the next rollout begins new episodes."""
        assign(self.training_variables, state)


class WorkerLearner(Learner):
    """Copies of it play in workers. Each sends a contribution, and gets the newest weights back."""

    contributions_per_update = 1
    streams = False  # Whether a worker plays on without waiting for the update that it feeds.
    max_lag = math.inf  # Updates by which a contribution's weights may be out of date.

    @abstractmethod
    def contribute(self, rollout: Rollout, progress: float) -> Any: ...

    @abstractmethod
    def learn_from(self, contributions: list[Any], steps: int, progress: float) -> Metrics: ...

    def update(self, rollout: Rollout, progress: float) -> Metrics:
        return self.learn_from([self.contribute(rollout, progress)], rollout.rewards.size, progress)

    @property
    def shared_variables(self) -> list[tf.Variable]:
        """What a worker copies before each rollout."""
        return list(self.model.variables.values())

    def become_worker(self, index: int, count: int) -> None:
        """For workers that should differ from one another."""


class AsynchronousLearner(WorkerLearner):
    """An update in two halves: workers compute gradients, and one learner applies them."""

    @abstractmethod
    def gradients(self, rollout: Rollout, progress: float) -> tuple[Gradients, Metrics]: ...

    @abstractmethod
    def apply(self, gradients: Gradients, steps: int, progress: float) -> Metrics: ...

    def contribute(self, rollout: Rollout, progress: float) -> tuple[Gradients, Metrics]:
        return self.gradients(rollout, progress)

    def learn_from(self, contributions: list[Any], steps: int, progress: float) -> Metrics:
        ((gradients, metrics),) = contributions
        return dict(metrics) | self.apply(gradients, steps, progress)
