"""DQN's heads: the finite lists of choices that it ranks, and the agents that play by them.

An env's action may have several columns, such as a function and a pixel. A choice is one integer
that stands for such an action.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.networks.base import OUTPUT_GAIN, Encoding, Network
from sc2agents.networks.distributions import dense_logits, masked
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.inputs import available_functions
from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import Arrays, Nested
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.observations import unit_pixels

Choices = NDArray[np.int32]
NO_CHOICE = -1

# What a good click is worth over a poor one, when returns are near 1. The networks' point logits
# are in this unit, and imitation takes it as its softmax's temperature.
CLICK_VALUE = 0.05


def _centred(values: tf.Tensor) -> tf.Tensor:
    return values - tf.reduce_mean(values, axis=1, keepdims=True)


def _plain_q_values(network: Network, features: tf.Tensor, count: int, dueling: bool) -> tf.Tensor:
    values = network.named_dense("q_values", features, count, OUTPUT_GAIN)
    if dueling:
        return network.named_dense("value", features, 1, gain=0.1) + _centred(values)
    return values


class ActionSet(ABC):
    """A finite list of choices, each of which stands for one of the env's actions."""

    def view(self, observation: Nested) -> Nested:
        """Returns the observation as the network should see it."""
        return observation

    @abstractmethod
    def q_values(
        self, network: Network, encoding: Encoding, inputs: Tensors, dueling: bool
    ) -> tf.Tensor:
        """Returns [batch, choice], with minus infinity where a choice is not available."""

    @abstractmethod
    def sample(self, inputs: Arrays, count: int, random: np.random.Generator) -> Choices:
        """Returns a random available choice for each of `count` envs."""

    @abstractmethod
    def actions(self, choices: Choices, observation: Nested) -> Actions:
        """Returns the actions, [env, column], that `choices`, [env], stand for."""

    @abstractmethod
    def choices(self, actions: Actions) -> Choices:
        """Returns a teacher's actions as choices, or `NO_CHOICE` where none does the same."""

    def explain(self, q_values: NDArray[np.float32], choice: int) -> Thought:
        """Returns what the viewer shows of one env's Q-values. Only maps have a viewer."""
        raise NotImplementedError


class PlainChoices(ActionSet):
    """The actions of a `Discrete` space."""

    def __init__(self, count: int) -> None:
        self._count = count

    def q_values(
        self, network: Network, encoding: Encoding, inputs: Tensors, dueling: bool
    ) -> tf.Tensor:
        return _plain_q_values(network, encoding.state, self._count, dueling)

    def sample(self, inputs: Arrays, count: int, random: np.random.Generator) -> Choices:
        return random.integers(self._count, size=count, dtype=np.int32)

    def actions(self, choices: Choices, observation: Nested) -> Actions:
        return choices[:, None]

    def choices(self, actions: Actions) -> Choices:
        return np.array(actions[..., 0], np.int32)


class FunctionsAndPixels(ActionSet):
    """A choice per function, or per function and pixel. Other arguments are 0: "now", "select"."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        layout, size = interface.actions, interface.screen_size
        self._points = [
            [argument.name for argument in FUNCTIONS[function].args if len(argument.sizes) == 2]
            for function in layout.functions
        ]
        self._counts = np.array([size.pixels if points else 1 for points in self._points])
        self._starts = self._counts.cumsum() - self._counts
        pixels = np.column_stack(size.unflatten(np.arange(size.pixels)))
        self._rows = np.concatenate(
            [
                layout.rows(count, FUNCTIONS[function].name, **dict.fromkeys(points, pixels))
                for function, points, count in zip(
                    layout.functions, self._points, self._counts, strict=True
                )
            ]
        )
        # From an action row to its pixel, by function.
        self._strides = np.zeros((len(layout.functions), len(layout.sizes)), np.int32)
        for strides, points in zip(self._strides, self._points, strict=True):
            if points:
                strides[layout.arguments[points[0]].columns] = 1, size.width

    def q_values(
        self, network: Network, encoding: Encoding, inputs: Tensors, dueling: bool
    ) -> tf.Tensor:
        by_function = masked(
            _plain_q_values(network, encoding.state, len(self._points), dueling),
            available_functions(inputs, self._interface),
        )
        parts = tf.split(by_function, len(self._points), axis=1)
        for index, points in enumerate(self._points):
            if points:
                name = f"{FUNCTIONS[self._interface.functions[index]].name}_{points[0]}"
                logits = dense_logits(network.point_logits(encoding, name, encoding.state))
                by_pixel = CLICK_VALUE * logits
                parts[index] += _centred(by_pixel) if dueling else by_pixel
        return tf.concat(parts, axis=1)

    def sample(self, inputs: Arrays, count: int, random: np.random.Generator) -> Choices:
        """A function first: drawn evenly, nearly every choice would be a click."""
        available = available_functions(inputs, self._interface)
        functions = (random.random(available.shape) + available).argmax(axis=1)
        return np.array(self._starts[functions] + random.integers(self._counts[functions]), "int32")

    def actions(self, choices: Choices, observation: Nested) -> Actions:
        return np.asarray(self._rows[choices])

    def choices(self, actions: Actions) -> Choices:
        functions = actions[..., 0]
        pixels = (actions * self._strides[functions]).sum(axis=-1)
        nearest = self._starts[functions] + pixels
        differs = self._interface.actions.used_columns[functions] & (self._rows[nearest] != actions)
        return np.array(np.where(differs.any(axis=-1), NO_CHOICE, nearest), np.int32)

    def explain(self, q_values: NDArray[np.float32], choice: int) -> Thought:
        by_function = np.split(q_values, self._starts[1:])
        chosen = by_function[self._rows[choice, 0]]
        heat = np.exp((chosen - chosen.max()) / CLICK_VALUE) if len(chosen) > 1 else None
        names = [FUNCTIONS[function].name for function in self._interface.functions]
        best_of_each = np.array(list(map(np.max, by_function)))
        return Thought("Q-value", names, best_of_each, float(q_values.max()), heat)


class FourWays(PlainChoices):
    """Up, down, left and right for the whole army, which is selected whenever it is not."""

    _DIRECTIONS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])
    _REACH = 1 / 6  # In screens: further than a unit walks in a step.

    def __init__(self, interface: Interface) -> None:
        super().__init__(len(self._DIRECTIONS))
        self._interface = interface
        self._size = np.array(interface.screen_size)
        attacks = FUNCTIONS.Attack_screen.id in interface.functions
        self._order = "Attack_screen" if attacks else "Move_screen"

    def _centres(self, observation: Observation) -> NDArray[np.int64]:
        """Returns the selection's centre, [env, (x, y)], or the screen's if none is in view."""
        units = observation["units"]  # In the layers, a beacon hides the Marine under it.
        selected = units[..., FeatureUnit.is_selected, None] > 0
        count, total = selected.sum(1), (unit_pixels(units, self._interface) * selected).sum(1)
        return np.array(
            np.rint(np.where(count, total / np.maximum(count, 1), self._size // 2)), int
        )

    def view(self, observation: Nested) -> Nested:
        """Centres the screen on the army, at half scale so that all of it stays in view."""
        screen, (width, height) = observation["screen"], self._size
        wide = np.zeros((*screen.shape[:2], 2 * height, 2 * width), screen.dtype)
        for env, (left, top) in enumerate(self._size - self._centres(observation)):
            wide[env, :, top : top + height, left : left + width] = screen[env]
        rows = np.maximum(wide[..., ::2, :], wide[..., 1::2, :])
        return observation | {"screen": np.maximum(rows[..., ::2], rows[..., 1::2])}

    def actions(self, choices: Choices, observation: Nested) -> Actions:
        layout, count = self._interface.actions, len(choices)
        stride = np.ceil(self._REACH * self._size).astype(int)
        points = self._centres(observation) + self._DIRECTIONS[choices] * stride
        moves = layout.rows(count, self._order, screen=points.clip(0, self._size - 1))
        selected = np.count_nonzero(observation["selection"][..., 0], axis=1)
        ready = selected >= observation["player"][:, Player.army_count]
        return np.where(ready[:, None], moves, layout.rows(count, "select_army"))

    def explain(self, q_values: NDArray[np.float32], choice: int) -> Thought:
        names = ["up", "down", "left", "right"]
        return Thought("Q-value", names, q_values, float(q_values.max()), None)


class QNetwork:
    """A network with a Q-value for each choice of an action set. `best` is `argmax`, compiled."""

    def __init__(self, network: Network, action_set: ActionSet, dueling: bool) -> None:
        self.network = network
        self.action_set = action_set
        self._dueling = dueling
        self.best = network.as_graph(self.argmax)

    def read(self, observation: Nested) -> Arrays:
        """Returns the network's inputs for a batch of observations."""
        return self.network.read(self.action_set.view(observation))

    def q_values(self, inputs: Tensors, encoding: Encoding | None = None) -> tf.Tensor:
        """Returns [batch, choice]. Give the `encoding` if the network has run already."""
        encoding = encoding or self.network.encode(inputs)
        return self.action_set.q_values(self.network, encoding, inputs, self._dueling)

    def argmax(self, inputs: Tensors) -> tf.Tensor:
        """Returns the best available choices, [batch]."""
        return tf.argmax(self.q_values(inputs), axis=1, output_type=tf.int32)

    def epsilon_greedy(
        self, best: Choices, inputs: Arrays, epsilon: float, random: np.random.Generator
    ) -> Choices:
        """Returns `best`, [env], with each replaced by a random choice with chance `epsilon`."""
        explores = random.random(len(best)) < epsilon
        if explores.any():
            return np.where(explores, self.action_set.sample(inputs, len(best), random), best)
        return np.asarray(best)


class QAgent:
    """Plays epsilon-greedily by a Q-network's current weights."""

    def __init__(self, network: QNetwork, seed: int, epsilon: float) -> None:
        self._network, self.interface = network, network.network.interface
        self._random = np.random.default_rng(seed)
        self._epsilon = epsilon

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        """Returns an action for each env."""
        network, inputs = self._network, self._network.read(observation)
        self._choices = network.epsilon_greedy(
            self._best(inputs), inputs, self._epsilon, self._random
        )
        return network.action_set.actions(self._choices, observation)

    def _best(self, inputs: Arrays) -> Choices:
        return np.asarray(self._network.best(inputs))


class ExplainingQAgent(QAgent):
    """Plays one env of a map for the viewer, and keeps its Q-values."""

    def __init__(self, network: QNetwork, seed: int, epsilon: float) -> None:
        super().__init__(network, seed, epsilon)
        self._q_values = network.network.as_graph(network.q_values, xla=False)

    def _best(self, inputs: Arrays) -> Choices:
        self._last = self._q_values(inputs)
        return np.asarray(self._last.argmax(axis=1))

    def explain(self) -> Thought:
        """Returns the Q-values behind the last action."""
        return self._network.action_set.explain(self._last[0], int(self._choices[0]))
