"""The finite lists of choices that Q-learning ranks, and how each choice becomes an action."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.distributions import masked
from sc2agents.networks.heads.mixtures import dense_logits
from sc2agents.networks.inputs import available_functions
from sc2agents.networks.network import OUTPUT_GAIN, Encoding, Network
from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import Nested
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.units import unit_pixels

Choices = NDArray[np.int32]
NO_CHOICE = -1

# What a good click is worth over a poor one, when returns are near 1. The networks' point logits
# are in this unit, and imitation takes it as its softmax's temperature.
CLICK_VALUE = 0.05


def _centred(values: Tensor) -> Tensor:
    return values - tf.reduce_mean(values, axis=1, keepdims=True)


def _plain_q_values(network: Network, state: Tensor, count: int, dueling: bool) -> Tensor:
    values = network.named_dense("q_values", state, count, OUTPUT_GAIN)
    return (
        network.named_dense("value", state, 1, gain=0.1) + _centred(values) if dueling else values
    )


class ActionSet(ABC):
    def view(self, observation: Nested) -> Nested:
        return observation

    @abstractmethod
    def q_values(
        self, network: Network, encoding: Encoding, inputs: Nested, dueling: bool
    ) -> Tensor:
        """[batch, choice], minus infinity where a choice is not available."""

    @abstractmethod
    def draw(self, inputs: Nested, count: int, random: np.random.Generator) -> Choices: ...

    @abstractmethod
    def actions(self, choices: Choices, observation: Nested) -> Actions: ...

    @abstractmethod
    def choices(self, actions: Actions) -> Choices:
        """A teacher's actions as choices, or `NO_CHOICE` where no choice would do the same."""

    def explain(self, q_values: NDArray[np.float32], choice: int) -> Thought:
        raise NotImplementedError


class PlainChoices(ActionSet):
    def __init__(self, count: int) -> None:
        self._count = count

    def q_values(
        self, network: Network, encoding: Encoding, inputs: Nested, dueling: bool
    ) -> Tensor:
        return _plain_q_values(network, encoding.state, self._count, dueling)

    def draw(self, inputs: Nested, count: int, random: np.random.Generator) -> Choices:
        return random.integers(self._count, size=count, dtype=np.int32)

    def actions(self, choices: Choices, observation: Nested) -> Actions:
        return choices[:, None]

    def choices(self, actions: Actions) -> Choices:
        return np.array(actions[..., 0], np.int32)


class FunctionsAndPixels(ActionSet):
    """A choice per function, or per function and pixel. Other arguments are 0: "now", "select"."""

    def __init__(self, interface: Interface) -> None:
        self._interface, layout, size = interface, interface.actions, interface.screen_size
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
        self, network: Network, encoding: Encoding, inputs: Nested, dueling: bool
    ) -> Tensor:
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

    def draw(self, inputs: Nested, count: int, random: np.random.Generator) -> Choices:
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
        self._interface, self._size = interface, np.array(interface.screen_size)
        attacks = FUNCTIONS.Attack_screen.id in interface.functions
        self._order = "Attack_screen" if attacks else "Move_screen"

    def _centres(self, observation: Observation) -> NDArray[Any]:
        """[game, (x, y)] of the selection, or of the screen if none is in view."""
        units = observation["units"]  # In the layers, a beacon hides the Marine under it.
        selected = units[..., FeatureUnit.is_selected, None] > 0
        count, total = selected.sum(1), (unit_pixels(units, self._interface) * selected).sum(1)
        return np.array(
            np.rint(np.where(count, total / np.maximum(count, 1), self._size // 2)), int
        )

    def view(self, observation: Nested) -> Nested:
        """At half scale, so that the whole screen stays in view wherever the army stands."""
        screen, (width, height) = observation["screen"], self._size
        wide = np.zeros((*screen.shape[:2], 2 * height, 2 * width), screen.dtype)
        for game, (left, top) in enumerate(self._size - self._centres(observation)):
            wide[game, :, top : top + height, left : left + width] = screen[game]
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
