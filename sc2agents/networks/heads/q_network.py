"""A network with a Q-value for each choice of an action set."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.action_sets import ActionSet, Choices
from sc2agents.networks.network import Encoding, Network
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import Arrays, Nested


class QNetwork:
    def __init__(self, network: Network, action_set: ActionSet, dueling: bool) -> None:
        self.network, self.action_set, self._dueling = network, action_set, dueling
        self.best = network.as_graph(self.argmax)

    def read(self, observation: Nested) -> Arrays:
        return self.network.read(self.action_set.view(observation))

    def q_values(self, inputs: Nested, encoding: Encoding | None = None) -> Tensor:
        encoding = encoding or self.network.encode(inputs)
        return self.action_set.q_values(self.network, encoding, inputs, self._dueling)

    def argmax(self, inputs: Nested) -> Tensor:
        return tf.argmax(self.q_values(inputs), axis=1, output_type=tf.int32)

    def epsilon_greedy(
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
        network, inputs = self._network, self._network.read(observation)
        self._choices = network.epsilon_greedy(
            self._best(inputs), inputs, self._epsilon, self._random
        )
        return network.action_set.actions(self._choices, observation)

    def _best(self, inputs: Nested) -> Any:
        return self._network.best(inputs)


class ExplainingQAgent(QAgent):
    def __init__(self, network: QNetwork, seed: int, epsilon: float) -> None:
        super().__init__(network, seed, epsilon)
        self._q_values = network.network.as_graph(network.q_values, xla=False)

    def _best(self, inputs: Nested) -> Any:
        self._last = self._q_values(inputs)
        return self._last.argmax(axis=1)

    def explain(self) -> Thought:
        return self._network.action_set.explain(self._last[0], int(self._choices[0]))
