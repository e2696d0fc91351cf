"""A network with its weights and inputs. Algorithms put their heads on it."""

import copy
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.networks import NETWORKS, moments
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.layers import Encoding, Layers
from sc2agents.spec.batches import Nested, map_arrays
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface


class Model:
    def __init__(
        self,
        interface: Interface | GymInterface,
        network: str,
        seed: int,
        *,
        normalize_obs: bool = False,
        normalize_reward: bool = False,
    ) -> None:
        self.interface, self.layers = interface, Layers(seed)
        self._network = NETWORKS[network]
        self._encode: Callable[..., Encoding] = pkgutil.resolve_name(self._network.function)
        self._read = pkgutil.resolve_name(self._network.inputs)
        # The normalisers' sums. They change between updates, so a rollout has one policy.
        self.statistics: dict[str, tf.Variable] = {}
        if normalize_obs:
            assert isinstance(interface, GymInterface)
            self.statistics["observation_sums"] = moments.empty_sums(*interface.shape)
        if normalize_reward:
            self.statistics["return_sums"] = moments.empty_sums()

    def twin(self) -> "Model":
        """The same network and statistics with weights of its own, which start out equal."""
        twin = copy.copy(self)
        twin.layers = Layers(self.layers.seed)
        return twin

    @property
    def weights(self) -> dict[str, tf.Variable]:
        return self.layers.variables

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return self.weights | self.statistics

    def absorb(self, sums: dict[str, moments.Sums]) -> None:
        for name, addition in sums.items():
            if np.isfinite(addition).all():
                self.statistics[name].assign_add(addition)

    @property
    def is_recurrent(self) -> bool:
        return self._network.memory_channels > 0

    def inputs(self, observation: Nested) -> Nested:
        """What the network reads of a batch of observations, still as NumPy arrays."""
        if isinstance(self.interface, GymInterface):
            return {"observation": observation}
        return self._read(observation, self.interface)

    def with_memory(
        self, inputs: Nested, first: NDArray[np.bool_], memory: NDArray[np.float32] | None
    ) -> Nested:
        """Adds what a recurrent network needs. A `memory` of None is a blank one."""
        if not self.is_recurrent:
            return inputs
        if memory is None:
            pixels = inputs["screen"].shape[-2:]
            memory = np.zeros((len(first), *pixels, self._network.memory_channels), np.float32)
        return inputs | {"first": first, "memory": memory}

    def encode(self, inputs: Nested) -> Encoding:
        if isinstance(self.interface, GymInterface):
            seen = inputs["observation"]
            if self.interface.is_image:
                seen = tf.cast(seen, tf.float32) / 255
            elif "observation_sums" in self.statistics:
                seen = moments.normalized(seen, self.statistics["observation_sums"])
            inputs = {"observation": seen}
        return self._encode(self.layers, inputs, self.interface)

    def build(self, forward: Callable[[Nested], Any]) -> None:
        """Makes the weights of every layer that `forward` uses, by tracing it once."""
        inputs = self.inputs(map_arrays(np.ones_like, self.interface.empty_observation(1)))
        example = self.with_memory(inputs, np.ones(1, bool), None)
        tf.function(forward, autograph=False).get_concrete_function(example)

    @property
    def uses_xla(self) -> bool:
        return not self._network.large_convolutions

    def compile(self, function: Callable[..., Any]) -> Compiled:
        return Compiled(function, self.uses_xla)
