"""A network with its weights and inputs. Algorithms put their heads on it."""

import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from sc2agents.networks import NETWORKS
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.inputs import pixel_inputs
from sc2agents.networks.layers import Encoding, Layers
from sc2agents.spec.batches import Nested, map_arrays
from sc2agents.spec.interface import Interface


class Model:
    def __init__(self, interface: Interface, network: str, seed: int) -> None:
        self.interface, self.layers = interface, Layers(seed)
        self._network = NETWORKS[network]
        self._encode: Callable[..., Encoding] = pkgutil.resolve_name(self._network.function)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return self.layers.variables

    def inputs(self, observation: Nested) -> Nested:
        """What the network reads of a batch of observations, still as NumPy arrays."""
        return pixel_inputs(observation, self.interface)

    def encode(self, inputs: Nested) -> Encoding:
        return self._encode(self.layers, inputs, self.interface)

    def build(self, forward: Callable[[Nested], Any]) -> None:
        """Makes the weights of every layer that `forward` uses, by tracing it once."""
        example = self.inputs(map_arrays(np.ones_like, self.interface.empty_observation(1)))
        tf.function(forward, autograph=False).get_concrete_function(example)

    @property
    def uses_xla(self) -> bool:
        return not self._network.large_convolutions

    def compile(self, function: Callable[..., Any]) -> Compiled:
        return Compiled(function, self.uses_xla)
