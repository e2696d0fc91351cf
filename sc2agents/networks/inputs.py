"""Turns a map's observations into a network's inputs, and places orders among them."""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, DTypeLike, NDArray
from pysc2.lib import features
from pysc2.lib.features import PlayerRelative, UnitLayer

from sc2agents.networks.graphs import Tensors
from sc2agents.spec.batches import Arrays
from sc2agents.spec.coordinates import CAMERA_WIDTH, Size
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.orders import DIRECTIONS, POINTS, REACHES

_CATEGORIES = {
    "player_relative": (PlayerRelative.SELF, PlayerRelative.NEUTRAL, PlayerRelative.ENEMY),
    "player_id": (1, 2, 16),
    "visibility_map": (1, 2),
    "buffs": (271, 273),  # Carrying minerals, and gas.
}
PLAYER_FEATURES = slice(0, 1 + len(features.Player))  # Of `vector_of`, with the clock.
_LOG_SCALE = 0.25  # Brings the logarithms of counts and banks near 1.
_FAR = 1e3
_IS_FLAT = np.abs(DIRECTIONS) < 1e-6
_PER_UNIT = np.where(_IS_FLAT, 0, 1 / np.where(_IS_FLAT, 1, DIRECTIONS)).astype(np.float32)


def image_keys(interface: Interface) -> list[str]:
    """Returns those of "screen" and "minimap" that have any layers."""
    return [key for key in ("screen", "minimap") if getattr(interface, f"{key}_layers")]


def pixel_inputs(observation: Observation, interface: Interface) -> Arrays:
    """Returns the images and one `vector`, since each array costs time to hand to TensorFlow."""
    images = {key: observation[key] for key in image_keys(interface)}
    return images | {"vector": vector_of(observation, interface)}


def vector_of(observation: Observation, interface: Interface) -> NDArray[np.float32]:
    """Returns all that is not an image or a unit, as [batch, features].

    It starts with the clock, which makes the time limit a true ending, and ends with `available`.
    """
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


def available_functions(inputs: Tensors, interface: Interface) -> tf.Tensor:
    """Returns the mask of functions, [..., function], from the end of `vector`."""
    return inputs["vector"][..., -len(interface.functions) :] > 0


class Plane(NamedTuple):
    """One input channel: where a layer has some category, or else the layer in about 0..1."""

    layer: str
    category: int | None
    scale: int


def planes_of(key: str, interface: Interface) -> list[Plane]:
    """Returns the channels of the "screen" or "minimap", with one for each category."""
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


def image_planes(inputs: Tensors, key: str, interface: Interface) -> tf.Tensor:
    """Returns an image as [batch, plane, row, column], in one pass: XLA is slow to concatenate."""
    planes, names = planes_of(key, interface), getattr(interface, f"{key}_layers")

    def per_plane(values: ArrayLike, dtype: DTypeLike = np.float32) -> tf.Tensor:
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


def flatten(values: tf.Tensor) -> tf.Tensor:
    """Reshapes [batch, ...] to [batch, features]."""
    return tf.reshape(values, [-1, math.prod(values.shape[1:])])


# The geometry of orders, in TensorFlow. `spec/orders.py` defines it.


def room_around(origins: tf.Tensor, field: tf.Tensor) -> tf.Tensor:
    """Returns the distance to the field's edge, [batch, heading].

    `origins` are [batch, (x, y)], and `field` is its two corners, [batch, 2, (x, y)].
    """
    rooms = []
    for axis in range(2):
        gaps = field[:, :, axis] - origins[:, axis, None]
        weights = np.stack([np.minimum(_PER_UNIT[:, axis], 0), np.maximum(_PER_UNIT[:, axis], 0)])
        rooms.append(gaps @ weights + np.float32(_FAR) * _IS_FLAT[:, axis])
    return tf.nn.relu(tf.minimum(*rooms))


def points_around(origins: tf.Tensor, field: tf.Tensor) -> tf.Tensor:
    """Returns the points that an order can name around `origins`, [batch, point, (x, y)]."""
    lengths = tf.minimum(
        np.array(REACHES, np.float32)[:, None], room_around(origins, field)[:, None]
    )
    return origins[:, None] + tf.reshape(lengths[..., None] * DIRECTIONS, [-1, POINTS, 2])


def to_pixels(places: tf.Tensor, screen: Size) -> tf.Tensor:
    """Converts `places`, [..., (x, y)], to pixels, whose centres are whole numbers."""
    return places * (screen.width / CAMERA_WIDTH) + (np.array(screen, np.float32) - 1) / 2


def at_places(logits: tf.Tensor, places: tf.Tensor, screen: Size) -> tf.Tensor:
    """Reads [batch, pixel] at `places`, giving [batch, place]. Off the screen, at its edge."""
    pixels = tf.clip_by_value(
        tf.round(to_pixels(places, screen)), 0.0, np.array(screen, np.float32) - 1
    )
    x, y = tf.unstack(tf.cast(pixels, tf.int32), axis=-1)
    return tf.gather(logits, screen.flatten(x, y), batch_dims=1)
