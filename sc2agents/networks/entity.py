"""Attention over the visible units. A click is on a unit, near one, or anywhere at all."""

import tensorflow as tf

from sc2agents.networks.axes import axis_logits
from sc2agents.networks.entity_inputs import rows_of
from sc2agents.networks.inputs import flatten
from sc2agents.networks.layers import OUTPUT_GAIN, Encoding, Layers, Tensor
from sc2agents.networks.mixtures import Axis, Mixture
from sc2agents.networks.unit_rows import ROW
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface

_WIDTH = 32  # Of a unit's features.
_POOLS = 4
_STATE = 128
_CRITIC = 64
_ABSENT = -1e4  # The logit of a spare row.
_EXACT = 0.02  # The scale of a bump that stays within its pixel.
_SPREAD = 1 / 32  # In image widths: the scale with which a bump near a unit starts,
_REACH = 3 / 32  # and its offset for an output of 1.
_SHARPNESS = 2.0  # Picking one of many like units calls for large logits.


def _column(rows: Tensor, field: str, within: int = 0) -> Tensor:
    return rows[:, :, ROW.fields[field][1] // 4 + within]  # type: ignore[index]


def _pooled(layers: Layers, summary: Tensor, units: Tensor, absence: Tensor) -> Tensor:
    queries = tf.reshape(layers.dense("heed", summary, _POOLS * _WIDTH, 0.3), [-1, _POOLS, _WIDTH])
    heed = tf.matmul(queries, units, transpose_b=True) / _WIDTH**0.5 + absence[:, None]
    return flatten(tf.nn.softmax(heed) @ units)


def _click(
    layers: Layers, size: Size, rows: Tensor, units: Tensor, name: str, context: Tensor
) -> Mixture:
    """Two bumps for each unit: one on it, and one placed as seen from the selection."""
    queries = layers.dense(f"{name}_queries", context, 7 * _WIDTH, OUTPUT_GAIN)
    answers = tf.matmul(tf.reshape(queries, [-1, 7, _WIDTH]), units, transpose_b=True) / _WIDTH**0.5
    on, near, ahead, beside, right, down, spread = tf.unstack(answers, axis=1)
    absence = _ABSENT * (1 - _column(rows, "present"))
    anywhere = layers.dense(f"{name}_anywhere", context, 1, OUTPUT_GAIN)
    logits = [_SHARPNESS * on + absence, _SHARPNESS * near + absence, anywhere + 1]
    loose = _SPREAD * size.width * tf.exp(1.5 * tf.tanh(spread))
    along_x, along_y = _column(rows, "selection", 0), _column(rows, "selection", 1)

    def axis(field: str, pixels: int, offset: Tensor) -> Axis:
        centres = (_column(rows, field) + 1) * pixels / 2 - 0.5
        return Axis(
            tf.concat([centres, centres + _REACH * size.width * offset], axis=1),
            tf.nn.softmax(axis_logits(layers, f"{name}_{field}", context, pixels)),
        )

    return Mixture(
        tf.nn.softmax(tf.concat(logits, axis=1)),
        tf.concat([tf.fill(tf.shape(loose), _EXACT), loose], axis=1),
        axis("x", size.width, right + ahead * along_x - beside * along_y),
        axis("y", size.height, down + ahead * along_y + beside * along_x),
    )


def entity(layers: Layers, inputs: dict[str, Tensor], interface: Interface) -> Encoding:
    rows, shares = inputs["units"], rows_of(interface)
    absence = _ABSENT * (1 - _column(rows, "present"))
    summary = tf.nn.relu(layers.dense("summary", inputs["vector"], _STATE))
    setting = layers.dense("setting", summary, _WIDTH, 0.5)[:, None]
    units = tf.nn.relu(layers.dense("units_1", rows, _WIDTH) + setting)
    units = tf.nn.relu(layers.dense("units_2", units, _WIDTH))
    pooled = _pooled(layers, summary, units, absence)
    state = tf.nn.relu(summary + layers.dense("pooled", pooled, _STATE, 0.7))
    state = tf.nn.relu(layers.dense("state", state, _STATE))

    def click(name: str, context: Tensor) -> Mixture:
        share = shares["minimap" if name.endswith("minimap") and "minimap" in shares else "screen"]
        return _click(layers, interface.screen_size, rows[:, share], units[:, share], name, context)

    def critic() -> Tensor:
        """With weights of its own, which the policy's noisier gradients cannot drown."""
        hidden = layers.dense("critic_summary", inputs["vector"], _CRITIC)
        hidden += layers.dense("critic_pooled", pooled, _CRITIC, 0.7)
        return tf.nn.relu(layers.dense("critic", tf.nn.relu(hidden), _CRITIC))

    return Encoding(
        state, lambda name, context: click(name, context).logits(), critic, point_mixture=click
    )
