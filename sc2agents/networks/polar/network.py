"""One network for every task, over the unit list.

1. Each unit's figures go through two layers. Their means and maxima by side make the state.
2. `who` points at a unit: each has a logit from its features and the state.
3. The others are described again as seen from there, and summed by their bearing into one cell for
   each heading. Every heading goes through the same layers, so what is learned for one holds for
   all. `where` is a heading's cell, or points at a unit.

The units of a batch are packed into one list, so the time goes with the units that are there.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.mixtures import Axis, Mixture
from sc2agents.networks.network import OUTPUT_GAIN, Encoding, Network
from sc2agents.networks.places import points_around, to_pixels
from sc2agents.networks.polar import segments
from sc2agents.networks.polar.figures import ENEMY, SCALE, SIDES
from sc2agents.networks.polar.ground import along_headings
from sc2agents.networks.polar.inputs import Reader
from sc2agents.spec.batches import Arrays, Nested
from sc2agents.spec.orders import GROUPS, HEADINGS, POINTS, REACHES, Group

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


class Packed(NamedTuple):
    """The units of all games of a batch, in one list."""

    features: Tensor  # [unit, feature]
    games: Tensor  # [unit]
    slots: Tensor  # [unit]: game * rows + row.
    sides: Tensor  # [unit]
    summary: Tensor  # [game, feature]: all that the state was made from.
    inputs: dict[str, Tensor]


class PolarNetwork(Network):
    fits, use_xla = ("maps",), False  # XLA would compile again for each number of units.
    splits_batches, plans_routes = True, False
    unit_width, view_width = 32, 16

    def __init__(self, interface: Any) -> None:
        super().__init__(interface)
        self.reader = Reader(interface, self.plans_routes)

    def read(self, observation: Nested) -> Arrays:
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
        ground = f", what {', '.join(layers)} add," * bool(layers)
        return (
            f"the unit list at resolution {interface.screen_size}{ground} and the player's figures"
        )

    def _hidden(self, name: str, inputs: Tensor, width: int) -> Tensor:
        return tf.nn.relu(self.named_dense(name, inputs, width))

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        batch, rows, figures = inputs["figures"].shape
        listed = tf.reshape(inputs["listed"], [-1])
        filled = tf.cast(tf.where(listed > 0)[:, 0], tf.int32)
        games, listed = filled // rows, tf.gather(listed, filled) - 1
        units = tf.gather(tf.reshape(inputs["figures"], [-1, figures]), filled)
        units = self._hidden("unit_1", tf.cast(units, tf.float32) * (1 / SCALE), self.unit_width)
        units = self._hidden("unit_2", units, self.unit_width)

        pools, count = games * SIDES + listed % SIDES, batch * SIDES
        sizes = segments.sums(tf.ones_like(pools, tf.float32), pools, count)
        means = segments.sums(units, pools, count) * (1 / tf.maximum(sizes, 1))[:, None]
        pooled = (
            tf.reshape(each, [batch, -1]) for each in (means, segments.maxima(units, pools, count))
        )
        summary = tf.concat([*pooled, inputs["vector"]], axis=1)
        packed = Packed(
            units, games, games * rows + listed // SIDES, listed % SIDES, summary, inputs
        )
        return Encoding(self._hidden("state", summary, STATE_WIDTH), extras=packed)

    def critic_features(self, encoding: Encoding) -> Tensor:
        features = self._hidden("critic_1", encoding.extras.summary, STATE_WIDTH)
        return self._hidden("critic_2", features, STATE_WIDTH)

    def who_logits(self, encoding: Encoding, inputs: dict[str, Tensor], context: Tensor) -> Tensor:
        packed = encoding.extras
        groups = self.named_dense("groups", context, GROUPS, OUTPUT_GAIN)
        units = tf.nn.relu(self._in_context("who", packed, context))
        return tf.concat([groups, self._pointer("who", packed, units)], axis=1)

    def where_logits(
        self, encoding: Encoding, inputs: dict[str, Tensor], context: Tensor, who: Tensor
    ) -> Tensor:
        packed, rows = encoding.extras, self.interface.max_units
        is_other = tf.not_equal(packed.slots % rows, tf.gather(who - GROUPS, packed.games))
        only_the_doer = tf.cast(is_other, tf.int32), packed.games, (1, who.shape[0])
        doer = segments.binned(packed.features, *only_the_doer)
        context = tf.concat([context, doer, tf.one_hot(who, GROUPS)], axis=1)
        origins = tf.gather(inputs["places"], who, batch_dims=1)
        return self._around("where", packed, context, origins, is_other)

    def point_logits(self, encoding: Encoding, name: str, context: Tensor) -> Tensor | Mixture:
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

    def _in_context(self, name: str, packed: Packed, context: Tensor) -> Tensor:
        shifts = self.named_dense(f"{name}_shift", context, self.view_width, 0.5)
        units = self.named_dense(f"{name}_unit", packed.features, self.view_width, 1.0)
        return units + segments.spread(shifts, packed.games)

    def _pointer(self, name: str, packed: Packed, features: Tensor, prior: Tensor = 0.0) -> Tensor:
        logits = self.named_dense(f"{name}_pointer", features, 1, OUTPUT_GAIN)
        return self._by_row(packed, tf.reshape(logits, [-1]) + prior)

    def _by_row(self, packed: Packed, values: Tensor) -> Tensor:
        """Unpacks a number for each unit into [game, row]."""
        shape = packed.summary.shape[0], self.interface.max_units
        return tf.reshape(
            tf.math.unsorted_segment_sum(values, packed.slots, math.prod(shape)), shape
        )

    def _around(
        self, name: str, packed: Packed, context: Tensor, origins: Tensor, is_other: Tensor
    ) -> Tensor:
        """[game, where], as seen from `origins`."""
        shape, inputs, games = (HEADINGS, context.shape[0]), packed.inputs, packed.games
        context = self._hidden(f"{name}_context", context, STATE_WIDTH)
        places = tf.gather(tf.reshape(inputs["places"][:, GROUPS:], [-1, 2]), packed.slots)
        right, down = tf.unstack(places - tf.gather(origins, games), axis=1)
        distances = tf.sqrt(right * right + down * down)
        roots = tf.minimum(tf.sqrt(distances) * PER_ROOT, len(RINGS) - 1)
        rings = tf.gather(RINGS, tf.cast(roots, tf.int32))
        seen = self.named_dense(f"{name}_rings", rings, self.view_width, 2.0)
        seen = tf.nn.relu(seen + self._in_context(name, packed, context))

        # A unit counts twice: for its own heading, or once each for two that it lies between.
        turn = tf.atan2(-down, right) * (HEADINGS / math.tau) + HEADINGS
        bins = (tf.cast(turn + shift, tf.int32) % HEADINGS for shift in (0.25, 0.75))
        bins = (tf.where(is_other, each, HEADINGS) for each in bins)
        cells = tf.add_n([segments.binned(seen, each, games, shape) for each in bins])
        points = self._points(name, cells, along_headings(inputs, origins), context)
        prior = tf.clip_by_value(NEAR_ENEMY - 4 * (distances - SIGHT), FAR_ENEMY, NEAR_ENEMY)
        prior += segments.spread(tf.reduce_logsumexp(points, axis=1), games)
        prior = tf.where(tf.equal(packed.sides, ENEMY), prior, 0.0)
        return tf.concat([points, self._pointer(name, packed, seen, prior)], axis=1)

    def _points(self, name: str, cells: Tensor, ground: Tensor, context: Tensor) -> Tensor:
        """[game, point], from `cells` and `ground` of [heading * game, feature]."""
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
    """For tasks of collecting. See `routes`."""

    plans_routes = True
    unit_width, view_width = 48, 24

    def describe_inputs(self) -> str:
        return f"{super().describe_inputs()}, with routes that a search plans through the list"
