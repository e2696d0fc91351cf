"""The `entity` network: attention over the visible units, whose features are made by hand.

It reads a fixed number of rows of units, and one vector with the counts of units and a coarse plan
of the ground. A click is a mixture: on a unit, near one, or anywhere at all.
"""

from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player, PlayerRelative, UnitLayer

from sc2agents.errors import UsageError
from sc2agents.networks.base import OUTPUT_GAIN, Encoding, Network
from sc2agents.networks.distributions import Axis, Mixture
from sc2agents.networks.entity_features import (
    BUILD_ORDERS,
    KINDS,
    UNIT_FEATURES,
    Span,
    encode_sweeps,
    encode_units,
)
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.inputs import flatten, vector_of
from sc2agents.spec.batches import Arrays
from sc2agents.spec.coordinates import CAMERA_WIDTH, Size
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.minigames import BARRACKS, COMMAND_CENTER, DEPOT, REFINERY, SCV, SHARD
from sc2agents.spec.observations import unit_pixels, used_rows

_WIDTH = 32  # Of a unit's features.
_POOLS = 4
_FEATURES = 128
_CRITIC = 64
_ABSENT = -1e4  # The logit of a spare row.
_EXACT = 0.02  # The scale of a mixture component that stays within its pixel.
_SPREAD = 1 / 32  # In image widths: the scale with which a component near a unit starts,
_REACH = 3 / 32  # and its offset for an output of 1.
_SHARPNESS = 2.0  # Picking one of many like units calls for large logits.

_ROWS = 24
_MINIMAP_UNITS = 48
_MAP_WIDTH = 64.0  # World units across the minimap.
_PLAN = Size(16, 16)
_BUILDINGS = (COMMAND_CENTER, DEPOT, REFINERY, BARRACKS)


class EntityNetwork(Network):
    """Encodes each unit with two layers, and pools them by attention."""

    fits = ("maps",)
    interface: Interface

    def read(self, observation: Observation) -> Arrays:
        return entity_inputs(observation, self.interface)

    def describe_inputs(self) -> str:
        helped = not {SHARD, SCV}.isdisjoint(self.interface.unit_types)
        hints = ", with features that our scripts decide by" if helped else ""
        return f"the unit list and the player's statistics{hints}"

    def call(self, inputs: Tensors) -> Encoding:
        rows = inputs["units"]
        absence = _ABSENT * (1 - _column(rows, "present"))
        summary = tf.nn.relu(self.named_dense("summary", inputs["vector"], _FEATURES))
        setting = self.named_dense("setting", summary, _WIDTH, 0.5)[:, None]
        units = tf.nn.relu(self.named_dense("units_1", rows, _WIDTH) + setting)
        units = tf.nn.relu(self.named_dense("units_2", units, _WIDTH))
        queries = self.named_dense("heed", summary, _POOLS * _WIDTH, 0.3)  # Its stored name.
        attention = tf.nn.softmax(_attention_logits(queries, units) + absence[:, None])
        pooled = flatten(attention @ units)
        state = tf.nn.relu(summary + self.named_dense("pooled", pooled, _FEATURES, 0.7))
        state = tf.nn.relu(self.named_dense("state", state, _FEATURES))
        return Encoding(state, extras=inputs | {"features": units, "pooled": pooled})

    def critic_features(self, encoding: Encoding) -> tf.Tensor:
        """Gives the critic weights of its own, which the policy's gradients cannot drown."""
        hidden = self.named_dense("critic_summary", encoding.extras["vector"], _CRITIC)
        hidden += self.named_dense("critic_pooled", encoding.extras["pooled"], _CRITIC, 0.7)
        return tf.nn.relu(self.named_dense("critic", tf.nn.relu(hidden), _CRITIC))

    def point_logits(self, encoding: Encoding, name: str, context: tf.Tensor) -> Mixture:
        """Two components for each unit: one on it, and one offset as the selection sees it."""
        shares, size = rows_of(self.interface), self.interface.screen_size
        share = shares["minimap" if name.endswith("minimap") and "minimap" in shares else "screen"]
        rows, units = encoding.extras["units"][:, share], encoding.extras["features"][:, share]
        queries = self.named_dense(f"{name}_queries", context, 7 * _WIDTH, OUTPUT_GAIN)
        answers = _attention_logits(queries, units)
        on, near, ahead, beside, right, down, spread = tf.unstack(answers, axis=1)
        absence = _ABSENT * (1 - _column(rows, "present"))
        anywhere = self.named_dense(f"{name}_anywhere", context, 1, OUTPUT_GAIN)
        logits = [_SHARPNESS * on + absence, _SHARPNESS * near + absence, anywhere + 1]
        loose = _SPREAD * size.width * tf.exp(1.5 * tf.tanh(spread))
        along_x, along_y = _column(rows, "selection", 0), _column(rows, "selection", 1)

        def axis(field: str, pixels: int, offset: tf.Tensor) -> Axis:
            centres = (_column(rows, field) + 1) * pixels / 2 - 0.5
            return Axis(
                tf.concat([centres, centres + _REACH * size.width * offset], axis=1),
                tf.nn.softmax(self.axis_logits(f"{name}_{field}", context, pixels)),
            )

        return Mixture(
            tf.nn.softmax(tf.concat(logits, axis=1)),
            tf.concat([tf.fill(tf.shape(loose), _EXACT), loose], axis=1),
            axis("x", size.width, right + ahead * along_x - beside * along_y),
            axis("y", size.height, down + ahead * along_y + beside * along_x),
        )


def _column(rows: tf.Tensor, field: str, within: int = 0) -> tf.Tensor:
    """Returns one of `UNIT_FEATURES` as [batch, row]."""
    return rows[:, :, UNIT_FEATURES.fields[field][1] // 4 + within]  # type: ignore[index]


def _attention_logits(queries: tf.Tensor, units: tf.Tensor) -> tf.Tensor:
    """From [batch, query * width] and [batch, row, width] to [batch, query, row]."""
    queries = tf.reshape(queries, [-1, queries.shape[1] // _WIDTH, _WIDTH])
    return tf.matmul(queries, units, transpose_b=True) / _WIDTH**0.5


def rows_of(interface: Interface) -> dict[str, slice]:
    """Returns the rows for each image's units. Where the camera moves, the minimap has half."""
    if not interface.minimap_layers:
        return {"screen": slice(0, min(interface.max_units, _ROWS))}
    on_screen = _ROWS // 2 if "screen" in interface.actions.arguments else 0
    return {"screen": slice(0, on_screen), "minimap": slice(on_screen, on_screen + _ROWS // 2)}


def entity_inputs(observation: Observation, interface: Interface) -> Arrays:
    """Returns `units`, [batch, row, features], and `vector`, [batch, features]."""
    units = _on_screen(observation["units"], interface)
    kinds = _kinds(interface.unit_types)
    size, shares = interface.screen_size, rows_of(interface)
    rows, counts = encode_units(units, kinds, _span(size, CAMERA_WIDTH), shares["screen"].stop)
    parts = [np.log1p(counts.view(np.float32)), _stocks(observation)]
    if "minimap" in shares:
        dots = _on_minimap(_minimap(observation, "player_relative", interface))
        far_rows, _ = encode_units(dots, kinds, _span(size, _MAP_WIDTH), _ROWS // 2)
        rows = np.concatenate([rows, far_rows], axis=1)
    if "visibility_map" in interface.minimap_layers:
        parts.append(_explored(_minimap(observation, "visibility_map", interface)))
    if not set(_BUILDINGS).isdisjoint(interface.unit_types):
        parts += _building_work(units, size)
    vector = np.concatenate([*parts, vector_of(observation, interface)], axis=1, dtype=np.float32)
    features = rows[..., None].view(np.float32)
    if SHARD in interface.unit_types:
        features = np.concatenate([features, encode_sweeps(rows)], axis=2)
    return {"units": features, "vector": vector}


@cache
def _kinds(unit_types: tuple[int, ...]) -> NDArray[np.int8]:
    """Returns each type id's kind. The last kind stands for every other type."""
    unit_types = unit_types[: KINDS - 1]
    kinds = np.full(2**15, len(unit_types), np.int8)
    kinds[list(unit_types)] = range(len(unit_types))
    return kinds


def _span(size: Size, world_width: float) -> Span:
    return float(size.width), float(size.height), world_width / size.width


def _on_screen(units: NDArray[np.int16], interface: Interface) -> NDArray[np.int16]:
    units = used_rows(units).copy()
    units[..., FeatureUnit.x : FeatureUnit.y + 1] = unit_pixels(units, interface)
    return units


def _minimap(observation: Observation, layer: str, interface: Interface) -> NDArray[np.int16]:
    if layer not in interface.minimap_layers:
        raise UsageError(f"To read the minimap, entity needs minimap.{layer} among --layers.")
    return observation["minimap"][:, interface.minimap_layers.index(layer)]


def _on_minimap(sides: NDArray[np.int16]) -> NDArray[np.int16]:
    """Returns each own or hostile pixel as a feature unit. The army counts as selected."""
    envs, y, x = np.nonzero(
        (sides == PlayerRelative.SELF.value) | (sides == PlayerRelative.ENEMY.value)
    )
    rows = np.minimum(np.arange(len(envs)) - envs.searchsorted(envs), _MINIMAP_UNITS - 1)
    dots = np.zeros((len(sides), rows.max(initial=0) + 1, len(FeatureUnit)), np.int16)
    side = sides[envs, y, x]
    fields = {"unit_type": side, "alliance": side, "x": x, "y": y, "is_selected": 1}
    for name, values in fields.items():
        dots[envs, rows, FeatureUnit[name]] = values
    return dots


def _stocks(observation: Observation) -> NDArray[np.float64]:
    """Returns numbers whose small differences matter, which `vector_of`'s logarithms would blur."""
    player = observation["player"]
    spare_supply = player[:, Player.food_cap] - player[:, Player.food_used]
    return np.column_stack(
        [
            spare_supply.clip(-8, 24) / 4,
            player[:, Player.food_workers] / 8 - 2,
            player[:, Player.minerals].clip(0, 600) / 200,
            np.sqrt(observation["selection"][..., UnitLayer.health].sum(axis=1).clip(0, 4000)) / 16,
        ]
    )


def _explored(visibility: NDArray[np.int16]) -> NDArray[np.float32]:
    """Returns a coarse plan of what has been seen, [batch, cell]."""
    rows, columns = (
        np.arange(cells) * side // cells
        for cells, side in zip(_PLAN.shape, visibility.shape[1:], strict=True)
    )
    return 0.5 * (visibility[:, rows[:, None], columns] > 0).reshape(len(visibility), -1).astype(
        np.float32
    )


def _building_work(units: NDArray[np.int16], size: Size) -> list[NDArray[Any]]:
    """Returns where buildings stand, and how many workers have each order to build."""
    envs, rows = np.nonzero(np.isin(units[..., FeatureUnit.unit_type], _BUILDINGS))
    x, y = (units[envs, rows, axis] for axis in (FeatureUnit.x, FeatureUnit.y))
    plan = np.zeros((len(units), _PLAN.pixels), np.float32)
    plan[envs, _PLAN.flatten(x * _PLAN.width // size.width, y * _PLAN.height // size.height)] = 1
    orders = np.ascontiguousarray(units[..., FeatureUnit.order_id_0])
    return [plan, np.column_stack([(orders == order).sum(axis=1) for order in BUILD_ORDERS])]
