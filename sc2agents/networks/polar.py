"""The `polar` network: one for every task, over the unit list.

1. Each unit's features go through two layers. Their means and maxima by side make the state.
2. `who` points at a unit: each has a logit from its features and the state.
3. The others are encoded again as seen from there, and summed by their bearing into one cell for
   each heading. Every heading goes through the same layers, so what is learned for one holds for
   all. `where` is a heading's cell, or points at a unit.

The units of a batch are packed into one list, so the time goes with the units that are there.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.networks.base import OUTPUT_GAIN, Encoding, Network
from sc2agents.networks.distributions import Axis, Mixture
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.inputs import points_around, room_around, to_pixels
from sc2agents.networks.polar_features import ENEMY, SCALE, SIDES
from sc2agents.networks.polar_inputs import Reader
from sc2agents.spec.batches import Arrays
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.orders import DIRECTIONS, GROUPS, HEADINGS, POINTS, REACHES, Group

STATE_WIDTH = 64

# How much a distance belongs to each of eight rings, by its square root in small steps.
PER_ROOT = 32
_ROOTS = np.arange(5 * PER_ROOT)[:, None] / PER_ROOT
_RING_ROOTS = np.sqrt([0.5, 1.5, 3, 4.5, 6, 9, 13, 21])
RINGS = np.maximum(1 - np.abs(_ROOTS - _RING_ROOTS) / 0.6, 0, dtype=np.float32)

# What a heading reads of the other headings' cells. Each is the same to the left and the right.
_TURNS = np.subtract.outer(range(HEADINGS), range(HEADINGS)) % HEADINGS
_APART = np.minimum(_TURNS, HEADINGS - _TURNS)
MIXES = {
    "beside": (_APART == 1).astype(np.float32),
    "wide": np.interp(_APART, [1, 2, 3, 5], [0, 1, 0.7, 0]).astype(np.float32),
    "facing": np.cos(2 * np.pi * _APART / HEADINGS, dtype=np.float32) / 3,
}
# An enemy's logit as a target starts from that of all points together, plus these, or
# sharper headings would crowd it out untried. Beyond sight it starts far below, or it would win
# before any approach had been learned.
NEAR_ENEMY, FAR_ENEMY, SIGHT = -1.0, -18.0, 8.0
_CLICK_SCALE = 0.15  # Pixels, at first.

# The ground is probed at these distances along each heading, in world units.
_PROBES = np.array([1, 2, 3, 4.5, 6.5, 9, 12, 16, 21, 28], np.float32)
_SIDEWAYS = DIRECTIONS[:, ::-1] * np.array([1, -1], np.float32)


class Packed(NamedTuple):
    """The units of all envs of a batch, in one list."""

    features: tf.Tensor  # [unit, feature]
    envs: tf.Tensor  # [unit]
    slots: tf.Tensor  # [unit]: env * rows + row.
    sides: tf.Tensor  # [unit]
    summary: tf.Tensor  # [env, feature]: all that the state was made from.
    inputs: Tensors

    @property
    def rows(self) -> int:
        """The length of each env's unit list, which a larger scenario may have raised."""
        return int(self.inputs["figures"].shape[1])


class PolarNetwork(Network):
    """Points at units, and at places around the doer. The module's docstring has its steps."""

    fits = ("maps",)
    interface: Interface
    use_xla = False  # XLA would compile again for each number of units.
    plans_routes = False
    unit_width = 32
    view_width = 16

    def __init__(self, interface: Interface) -> None:
        super().__init__(interface)
        self.reader = Reader(interface, self.plans_routes)

    def read(self, observation: Observation) -> Arrays:
        return self.reader(observation)

    def describe_inputs(self) -> str:
        interface = self.interface
        if interface.orders and interface.minimap_layers:
            read = "pathable", "height_map", "visibility_map", "player_relative", "camera"
            layers = [f"minimap.{name}" for name in interface.minimap_layers if name in read]
        else:
            layers = [
                name for name in interface.screen_layers if name in ("pathable", "height_map")
            ]
        ground = f", what {', '.join(layers)} add," if layers else ""
        units = f"the unit list at resolution {interface.screen_size}"
        return f"{units}{ground} and the player's statistics"

    def _hidden(self, name: str, inputs: tf.Tensor, width: int) -> tf.Tensor:
        return tf.nn.relu(self.named_dense(name, inputs, width))

    def call(self, inputs: Tensors) -> Encoding:
        batch, rows, width = inputs["figures"].shape
        listed = tf.reshape(inputs["listed"], [-1])
        filled = tf.cast(tf.where(listed > 0)[:, 0], tf.int32)
        envs, listed = filled // rows, tf.gather(listed, filled) - 1
        units = tf.gather(tf.reshape(inputs["figures"], [-1, width]), filled)
        units = self._hidden("unit_1", tf.cast(units, tf.float32) * (1 / SCALE), self.unit_width)
        units = self._hidden("unit_2", units, self.unit_width)

        pools, count = envs * SIDES + listed % SIDES, batch * SIDES
        sizes = segment_sums(tf.ones_like(pools, tf.float32), pools, count)
        means = segment_sums(units, pools, count) * (1 / tf.maximum(sizes, 1))[:, None]
        pooled = (
            tf.reshape(each, [batch, -1]) for each in (means, segment_maxima(units, pools, count))
        )
        summary = tf.concat([*pooled, inputs["vector"]], axis=1)
        packed = Packed(units, envs, envs * rows + listed // SIDES, listed % SIDES, summary, inputs)
        return Encoding(self._hidden("state", summary, STATE_WIDTH), extras=packed)

    def critic_features(self, encoding: Encoding) -> tf.Tensor:
        features = self._hidden("critic_1", encoding.extras.summary, STATE_WIDTH)
        return self._hidden("critic_2", features, STATE_WIDTH)

    def who_logits(self, encoding: Encoding, inputs: Tensors, context: tf.Tensor) -> tf.Tensor:
        packed = encoding.extras
        groups = self.named_dense("groups", context, GROUPS, OUTPUT_GAIN)
        units = tf.nn.relu(self._in_context("who", packed, context))
        return tf.concat([groups, self._pointer("who", packed, units)], axis=1)

    def where_logits(
        self, encoding: Encoding, inputs: Tensors, context: tf.Tensor, who: tf.Tensor
    ) -> tf.Tensor:
        packed = encoding.extras
        is_other = tf.not_equal(packed.slots % packed.rows, tf.gather(who - GROUPS, packed.envs))
        only_the_doer = tf.cast(is_other, tf.int32), packed.envs, (1, who.shape[0])
        doer = binned_sums(packed.features, *only_the_doer)
        context = tf.concat([context, doer, tf.one_hot(who, GROUPS)], axis=1)
        origins = tf.gather(inputs["places"], who, batch_dims=1)
        return self._around("where", packed, context, origins, is_other)

    def point_logits(
        self, encoding: Encoding, name: str, context: tf.Tensor
    ) -> tf.Tensor | Mixture:
        """With functions, a click falls near a unit, or near a point around the selection."""
        if name.endswith("minimap"):
            return super().point_logits(encoding, name, context)
        packed, size = encoding.extras, self.interface.screen_size
        places, every = packed.inputs["places"], tf.ones_like(packed.slots, tf.float32)
        logits = self._around(name, packed, context, places[:, Group.ARMY], every > 0)
        is_there = tf.pad(self._by_row(packed, every), [[0, 0], [POINTS, 0]], constant_values=1) > 0
        anywhere = self.named_dense(f"{name}_anywhere", context, 1, OUTPUT_GAIN)
        weights = tf.nn.softmax(tf.concat([tf.where(is_there, logits, -1e9), anywhere], axis=1))
        points = points_around(places[:, Group.ARMY], packed.inputs["areas"][:, 0])
        centres = to_pixels(tf.concat([points, places[:, GROUPS:]], axis=1), size)
        axes = (
            Axis(centre, tf.nn.softmax(self.axis_logits(f"{name}_{axis}", context, pixels)))
            for axis, centre, pixels in zip("xy", tf.unstack(centres, axis=2), size, strict=True)
        )
        scale = _CLICK_SCALE * tf.exp(self.named_dense(f"{name}_scale", context, 1, OUTPUT_GAIN))
        return Mixture(weights, scale * tf.ones_like(logits), *axes)

    def _in_context(self, name: str, packed: Packed, context: tf.Tensor) -> tf.Tensor:
        """Returns each unit's features shifted by its env's `context`, [unit, view_width]."""
        shifts = self.named_dense(f"{name}_shift", context, self.view_width, 0.5)
        units = self.named_dense(f"{name}_unit", packed.features, self.view_width, 1.0)
        return units + segment_spread(shifts, packed.envs)

    def _pointer(
        self, name: str, packed: Packed, features: tf.Tensor, prior: tf.Tensor = 0.0
    ) -> tf.Tensor:
        """Returns a logit for each row of the unit list, [env, row], from [unit, features]."""
        logits = self.named_dense(f"{name}_pointer", features, 1, OUTPUT_GAIN)
        return self._by_row(packed, tf.reshape(logits, [-1]) + prior)

    def _by_row(self, packed: Packed, values: tf.Tensor) -> tf.Tensor:
        """Unpacks a number for each unit into [env, row]."""
        shape = packed.summary.shape[0], packed.rows
        return tf.reshape(
            tf.math.unsorted_segment_sum(values, packed.slots, math.prod(shape)), shape
        )

    def _around(
        self, name: str, packed: Packed, context: tf.Tensor, origins: tf.Tensor, is_other: tf.Tensor
    ) -> tf.Tensor:
        """Returns the logits of `where`, [env, point + row], as seen from `origins`, [env, (x, y)].

        `is_other`, [unit], is false for the doer itself.
        """
        shape, inputs, envs = (HEADINGS, context.shape[0]), packed.inputs, packed.envs
        context = self._hidden(f"{name}_context", context, STATE_WIDTH)
        places = tf.gather(tf.reshape(inputs["places"][:, GROUPS:], [-1, 2]), packed.slots)
        right, down = tf.unstack(places - tf.gather(origins, envs), axis=1)
        distances = tf.sqrt(right * right + down * down)
        roots = tf.minimum(tf.sqrt(distances) * PER_ROOT, len(RINGS) - 1)
        rings = tf.gather(RINGS, tf.cast(roots, tf.int32))
        seen = self.named_dense(f"{name}_rings", rings, self.view_width, 2.0)
        seen = tf.nn.relu(seen + self._in_context(name, packed, context))

        # A unit counts twice: for its own heading, or once each for two that it lies between.
        turn = tf.atan2(-down, right) * (HEADINGS / math.tau) + HEADINGS
        bins = (tf.cast(turn + shift, tf.int32) % HEADINGS for shift in (0.25, 0.75))
        bins = (tf.where(is_other, each, HEADINGS) for each in bins)
        cells = tf.add_n([binned_sums(seen, each, envs, shape) for each in bins])
        points = self._points(name, cells, _along_headings(inputs, origins), context)
        prior = tf.clip_by_value(NEAR_ENEMY - 4 * (distances - SIGHT), FAR_ENEMY, NEAR_ENEMY)
        prior += segment_spread(tf.reduce_logsumexp(points, axis=1), envs)
        prior = tf.where(tf.equal(packed.sides, ENEMY), prior, 0.0)
        return tf.concat([points, self._pointer(name, packed, seen, prior)], axis=1)

    def _points(
        self, name: str, cells: tf.Tensor, ground: tf.Tensor, context: tf.Tensor
    ) -> tf.Tensor:
        """Returns logits, [env, point], from `cells` and `ground` of [heading * env, feature]."""
        by_heading = tf.reshape(cells, [HEADINGS, -1])
        mixed = {key: tf.reshape(mix @ by_heading, cells.shape) for key, mix in MIXES.items()}
        parts = [self.named_dense(f"{name}_ground", ground, self.view_width, 1.0)] + [
            self.named_dense(f"{name}_{key}", each, self.view_width, 0.35)
            for key, each in (mixed | {"ahead": cells}).items()
        ]
        headings = tf.reshape(tf.add_n(parts), [HEADINGS, -1, self.view_width])
        headings += self.named_dense(f"{name}_heading", context, self.view_width, 0.5)
        headings = self._hidden(
            f"{name}_2", tf.reshape(tf.nn.relu(headings), cells.shape), self.view_width
        )
        points = self.named_dense(f"{name}_points", headings, len(REACHES), OUTPUT_GAIN)
        points = tf.transpose(tf.reshape(points, [HEADINGS, -1, len(REACHES)]), [1, 2, 0])
        reaches = self.named_dense(f"{name}_reach", context, len(REACHES), OUTPUT_GAIN)
        return tf.reshape(points + reaches[..., None], [-1, POINTS])


class PolarWithRoutes(PolarNetwork):
    """For tasks of collecting. It is wider, and also reads the routes of `polar_routes`."""

    plans_routes = True
    unit_width = 48
    view_width = 24

    def describe_inputs(self) -> str:
        return f"{super().describe_inputs()}, with routes that a search plans through the list"


def _along_headings(inputs: Tensors, origins: tf.Tensor) -> tf.Tensor:
    """Returns [heading * env, feature]: the room, angles to the field and last goal, the ground."""
    field = inputs["areas"][:, 0]
    room = tf.transpose(room_around(origins, field))
    outward = 2 * _shares(origins, field) - 1
    features = [tf.minimum(room / 8, 2), tf.nn.relu(1 - room / 4)]
    features += [tf.matmul(each, outward, transpose_b=True) for each in (DIRECTIONS, _SIDEWAYS)]
    onward = tf.math.l2_normalize(inputs["places"][:, Group.QUEUED] - origins, axis=1, epsilon=1.0)
    features.append(tf.matmul(DIRECTIONS, onward, transpose_b=True))
    features = tf.stack(features, axis=2)
    if "ground" in inputs:
        features = tf.concat(
            [features, _probed(inputs["ground"], inputs["ground_area"], origins)], 2
        )
    return tf.reshape(features, [-1, features.shape[2]])


def _shares(places: tf.Tensor, area: tf.Tensor) -> tf.Tensor:
    """Returns `places`, [env, (x, y)], as shares of the width and height of `area`."""
    return tf.math.divide_no_nan(places - area[:, 0], area[:, 1] - area[:, 0])


def _probed(ground: tf.Tensor, area: tf.Tensor, origins: tf.Tensor) -> tf.Tensor:
    """Returns the ground at `_PROBES` along each heading, [heading, env, probe * layer]."""
    batch, height, width, layers = ground.shape
    starts, per_unit = _shares(origins, area), _shares(area[:, 0] + 1, area)
    pixels = tf.range(batch)[:, None]
    for axis, side in ((1, height), (0, width)):
        # start + step * per_unit for each heading and probe, as a product, which is quicker.
        steps = np.outer(DIRECTIONS[:, axis], _PROBES).ravel()
        terms = tf.stack([starts[:, axis], per_unit[:, axis]], axis=1) * side
        places = terms @ np.stack([np.ones_like(steps), steps])
        pixels = pixels * side + tf.cast(tf.clip_by_value(places, 0, side - 1), tf.int32)
    probed = tf.gather(tf.reshape(ground, [-1, layers]), pixels)
    probed = tf.transpose(tf.reshape(probed, [batch, HEADINGS, -1]), [1, 0, 2])
    return tf.cast(probed, tf.float32) * (1 / 255)


# Sums and maxima over stretches of a packed list. On a CPU, TensorFlow's operations for sorted
# segments are ten times as fast as the unsorted ones, which its own gradients use. So these keep to
# the sorted ones in both directions.

_WithGradient = tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]


def _padded(reduced: tf.Tensor, count: int) -> tf.Tensor:
    """With the empty segments at the end, which TensorFlow leaves out."""
    padding = [[0, count - tf.shape(reduced)[0]], *[[0, 0]] * (reduced.shape.rank - 1)]
    return tf.ensure_shape(tf.pad(reduced, padding), [count, *reduced.shape[1:]])


def _sorted_sums(values: tf.Tensor, segments: tf.Tensor, count: int) -> tf.Tensor:
    return _padded(tf.math.segment_sum(values, segments), count)


def segment_sums(values: tf.Tensor, segments: tf.Tensor, count: int) -> tf.Tensor:
    """Sums [unit, ...] into [count, ...]. `segments`, [unit], must be sorted, here and below."""

    def with_gradient(values: tf.Tensor) -> _WithGradient:
        return _sorted_sums(values, segments, count), lambda upstream: tf.gather(upstream, segments)

    return tf.custom_gradient(with_gradient)(values)


def segment_spread(values: tf.Tensor, segments: tf.Tensor) -> tf.Tensor:
    """Gives each entry of the list its segment's row of `values`."""

    def with_gradient(values: tf.Tensor) -> _WithGradient:
        count = values.shape[0]
        return tf.gather(values, segments), lambda upstream: _sorted_sums(upstream, segments, count)

    return tf.custom_gradient(with_gradient)(values)


def segment_maxima(values: tf.Tensor, segments: tf.Tensor, count: int) -> tf.Tensor:
    """Returns the maxima, [count, ...], of values from 0 up. An empty segment has 0."""

    def with_gradient(values: tf.Tensor) -> _WithGradient:
        found = _padded(tf.math.segment_max(values, segments), count)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            # This lets through what comes from above wherever its second argument is positive.
            is_greatest = values - tf.gather(found * (1 - 1e-6), segments)
            return tf.raw_ops.ReluGrad(
                gradients=tf.gather(upstream, segments), features=is_greatest
            )

        return found, gradient

    return tf.custom_gradient(with_gradient)(values)


def binned_sums(
    values: tf.Tensor, bins: tf.Tensor, envs: tf.Tensor, shape: tuple[int, int]
) -> tf.Tensor:
    """Sums into [bin * env, feature]. `envs` are sorted, and a bin past the last is dropped."""
    cells, count = bins * shape[1] + envs, shape[0] * shape[1]

    def with_gradient(values: tf.Tensor) -> _WithGradient:
        parts = tf.dynamic_partition(tf.range(tf.size(bins)), bins, shape[0] + 1)
        order = tf.concat(parts[:-1], axis=0)
        summed = tf.sparse.segment_sum(values, order, tf.gather(cells, order), count)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.pad(upstream, [[0, 1], [0, 0]]), tf.minimum(cells, count))

        return summed, gradient

    return tf.custom_gradient(with_gradient)(values)
