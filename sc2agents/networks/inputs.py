"""Turns the contract's integer arrays into numbers that a network can take."""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from pysc2.lib import features
from pysc2.lib.features import PlayerRelative, UnitLayer

from sc2agents.networks.graphs import Tensor
from sc2agents.spec.interface import Interface, Observation

_CATEGORIES = {
    "player_relative": (PlayerRelative.SELF, PlayerRelative.NEUTRAL, PlayerRelative.ENEMY),
    "player_id": (1, 2, 16),
    "visibility_map": (1, 2),
    "buffs": (271, 273),  # Carrying minerals, and gas.
}
PLAYER_FIGURES = slice(0, 1 + len(features.Player))  # Of `vector_of`, with the clock.
_LOG_SCALE = 0.25  # Brings the logarithms of counts and banks near 1.


def image_keys(interface: Interface) -> list[str]:
    return [key for key in ("screen", "minimap") if getattr(interface, f"{key}_layers")]


def pixel_inputs(observation: Observation, interface: Interface) -> dict[str, NDArray[Any]]:
    """The images and one vector, since each array costs time to hand to TensorFlow."""
    images = {key: observation[key] for key in image_keys(interface)}
    return images | {"vector": vector_of(observation, interface)}


def vector_of(observation: Observation, interface: Interface) -> NDArray[np.float32]:
    """Has the clock, which makes the time limit a true ending. Ends with `available`."""
    selected_types = observation["selection"][:, None, :, UnitLayer.unit_type]
    queue = observation["build_queue"]
    parts = [
        observation["game_loop"] / interface.episode_loops,
        np.log1p(observation["player"]) * _LOG_SCALE,
        np.log1p(observation["control_groups"][..., 1]) * _LOG_SCALE,
        np.log1p((selected_types == np.array(interface.unit_types)[:, None]).sum(axis=2)),
        queue[..., UnitLayer.unit_type] > 0,
        queue[:, :1, UnitLayer.build_progress] / 100,
        observation["last_function"] == interface.functions,
        observation["available"],
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def available_functions(inputs: dict[str, Tensor], interface: Interface) -> Tensor:
    return inputs["vector"][..., -len(interface.functions) :] > 0


class Plane(NamedTuple):
    """One input channel: where a layer has some category, or else the layer in about 0..1."""

    layer: str
    category: int | None
    scale: int


def planes_of(key: str, interface: Interface) -> list[Plane]:
    described = features.SCREEN_FEATURES if key == "screen" else features.MINIMAP_FEATURES
    planes = []
    for name in getattr(interface, f"{key}_layers"):
        feature = getattr(described, name)
        if feature.type is features.FeatureType.CATEGORICAL:
            listed = interface.unit_types if name == "unit_type" else _CATEGORIES.get(name, (1,))
            planes += [Plane(name, int(category), feature.scale) for category in listed]
        else:
            planes.append(Plane(name, None, feature.scale))
    return planes


def image_planes(inputs: dict[str, Tensor], key: str, interface: Interface) -> Tensor:
    """[batch, plane, row, column], in one pass: XLA is slow to concatenate."""
    planes, names = planes_of(key, interface), getattr(interface, f"{key}_layers")

    def per_plane(values: list[Any], dtype: Any = np.float32) -> Tensor:
        return np.array(values, dtype)[:, None, None]

    layers = tf.cast(
        tf.gather(inputs[key], [names.index(plane.layer) for plane in planes], axis=1), tf.float32
    )
    categorical = [plane.category is not None for plane in planes]
    image = tf.cast(
        tf.equal(layers, per_plane([plane.category or 0 for plane in planes])), tf.float32
    )
    if all(categorical):
        return image
    linear = layers / per_plane([plane.scale - 1 for plane in planes])
    logarithmic = tf.math.log1p(layers) / per_plane([math.log(plane.scale) for plane in planes])
    scalar = tf.where(
        per_plane([plane.layer.endswith("_ratio") for plane in planes], bool), linear, logarithmic
    )
    return tf.where(per_plane(categorical, bool), image, scalar)


def flatten(values: Tensor) -> Tensor:
    return tf.reshape(values, [-1, math.prod(values.shape[1:])])
