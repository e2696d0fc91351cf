"""A network with its action heads and value head."""

import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.networks import NETWORKS, heads
from sc2agents.networks.heads import Chooser, Decision, FunctionHeads
from sc2agents.networks.inputs import pixel_inputs
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.layers import Encoding, Layers, Tensor
from sc2agents.spec.batches import Nested, map_arrays
from sc2agents.spec.interface import Interface

import os
class Policy:
    def __init__(self, interface: Interface, network: str, autoregressive: bool, seed: int) -> None:
        self.layers = Layers(seed)
        self._interface = interface
        self._network = pkgutil.resolve_name(NETWORKS[network])
        self._heads = FunctionHeads(interface, autoregressive)
        # XLA fuses the fast network's many small operations, but slows large convolutions.
        self._use_xla = network == "fullyconv-fast" and os.environ.get("XLA","1")=="1"
        example = self.inputs(map_arrays(np.ones_like, interface.empty_observation(1)))
        encoding = self.encode(map_arrays(tf.constant, example))
        self.decide(encoding, example, heads.greedy)
        self.value(encoding)

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return Compiled(function, self._use_xla)

    def inputs(self, observation: Nested) -> Nested:
        """The part of an observation that the network reads."""
        return pixel_inputs(observation, self._interface)

    def encode(self, inputs: Nested) -> Encoding:
        return self._network(self.layers, inputs, self._interface)  # type: ignore[no-any-return]

    def decide(self, encoding: Encoding, inputs: Nested, choose: Chooser) -> Decision:
        return self._heads.decide(self.layers, encoding, inputs, choose)

    def value(self, encoding: Encoding) -> Tensor:
        return self.layers.dense("value", encoding.state, 1, gain=0.1)[:, 0]
