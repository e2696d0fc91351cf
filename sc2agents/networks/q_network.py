"""A model with a Q-value for each choice of an action set."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.networks.action_sets import ActionSet, Choices
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.layers import Tensor
from sc2agents.networks.model import Model
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import Nested


class QNetwork:
    def __init__(self, model: Model, action_set: ActionSet, dueling: bool) -> None:
        self.model, self.action_set, self._dueling = model, action_set, dueling
        model.build(self.q_values)
        self._best = model.compile(self.best)

    def inputs(self, observation: Nested) -> Nested:
        return self.model.inputs(self.action_set.view(observation))

    def q_values(self, inputs: Nested) -> Tensor:
        encoding = self.model.encode(inputs)
        return self.action_set.q_values(self.model.layers, encoding, inputs, self._dueling)

    def best(self, inputs: Nested) -> Tensor:
        return tf.argmax(self.q_values(inputs), axis=1, output_type=tf.int32)

    def choose(self, inputs: Nested, epsilon: float, random: np.random.Generator) -> Choices:
        return self.explored(self._best(inputs), inputs, epsilon, random)

    def explored(
        self, best: Choices, inputs: Nested, epsilon: float, random: np.random.Generator
    ) -> Choices:
        explores = random.random(len(best)) < epsilon
        if explores.any():
            return np.where(explores, self.action_set.draw(inputs, len(best), random), best)
        return np.asarray(best)


class QAgent:
    def __init__(self, network: QNetwork, seed: int, epsilon: float) -> None:
        self._network, self._random, self._epsilon = network, np.random.default_rng(seed), epsilon

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        network = self._network
        choices = network.choose(network.inputs(observation), self._epsilon, self._random)
        return network.action_set.actions(choices, observation)


class ExplainingQAgent(QAgent):
    def __init__(self, network: QNetwork, seed: int, epsilon: float) -> None:
        super().__init__(network, seed, epsilon)
        self._q_values = Compiled(network.q_values, use_xla=False)

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        action_set, inputs = self._network.action_set, self._network.inputs(observation)
        q_values = self._q_values(inputs)
        choices = self._network.explored(
            q_values.argmax(axis=1), inputs, self._epsilon, self._random
        )
        self._last = q_values[0], int(choices[0])
        return action_set.actions(choices, observation)

    def explain(self) -> Thought:
        return self._network.action_set.explain(*self._last)
