"""The usual networks for Gymnasium's envs."""

import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.inputs import flatten, image_keys, image_planes
from sc2agents.networks.network import Encoding, Network


class MLP(Network):
    """Two hidden layers over the flattened observation, and two more for a critic."""

    clicks_units, width = False, 128

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        if "observation" in inputs:
            features = flatten(inputs["observation"])
        else:
            keys = image_keys(self.interface)
            images = [flatten(image_planes(inputs, key, self.interface)) for key in keys]
            features = tf.concat([*images, inputs["vector"]], axis=1)
        return Encoding(self._tower("hidden", features), extras=features)

    def critic_features(self, encoding: Encoding) -> Tensor:
        return self._tower("critic", encoding.extras)

    def _tower(self, name: str, features: Tensor) -> Tensor:
        hidden = tf.nn.relu(self.named_dense(f"{name}_1", features, self.width))
        return tf.nn.relu(self.named_dense(f"{name}_2", hidden, self.width))


class NatureCNN(Network):
    """From "Human-level control through deep reinforcement learning" (Nature, 2015)."""

    fits, use_xla = ("images",), False

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        image = inputs["observation"]
        # Without padding, the three layers would leave nothing of a smaller image.
        padding = "valid" if min(self.interface.shape[:2]) >= 36 else "same"
        for number, shape in enumerate([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 1):
            image = tf.nn.relu(self.named_conv(f"conv{number}", image, *shape, padding=padding))
        return tf.nn.relu(self.named_dense("state", flatten(image), 512))
