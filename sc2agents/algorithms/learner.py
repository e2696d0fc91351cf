"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.rollout import Rollout
from sc2agents.networks.model import Model
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested

Metrics = dict[str, float]
Notes = dict[str, NDArray[Any]]


class Learner(ABC):
    """Made from a `Model`, the algorithm's settings and a random generator.

    `progress` runs from 0 to 1 over a run, and drives every schedule.
    """

    model: Model
    rollout_steps: int
    metric_names: tuple[str, ...]

    @abstractmethod
    def act(
        self, inputs: Nested, observation: Nested, first: NDArray[np.bool_], progress: float
    ) -> tuple[NDArray[Any], Notes]:
        """Actions for training, and whatever `update` should get back in its rollout."""

    @abstractmethod
    def update(self, rollout: Rollout, progress: float) -> Metrics: ...

    @abstractmethod
    def agent(self, seed: int, greedy: bool) -> Agent:
        """Plays with the current weights and without exploring."""

    @abstractmethod
    def uses_labels(self, progress: float) -> bool: ...

    @property
    @abstractmethod
    def training_variables(self) -> dict[str, tf.Variable]:
        """What resuming needs besides the model's weights."""
