"""Attention over the visible units. A click is on a unit, near one, or anywhere at all."""

import tensorflow as tf

from sc2agents.networks.entity.inputs import entity_inputs, rows_of
from sc2agents.networks.entity.unit_rows import ROW
from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.mixtures import Axis, Mixture
from sc2agents.networks.inputs import flatten
from sc2agents.networks.network import OUTPUT_GAIN, Encoding, Network
from sc2agents.spec.batches import Arrays, Nested
from sc2agents.spec.minigames import SCV, SHARD

_WIDTH = 32  # Of a unit's features.
_POOLS = 4
_STATE = 128
_CRITIC = 64
_ABSENT = -1e4  # The logit of a spare row.
_EXACT = 0.02  # The scale of a mixture component that stays within its pixel.
_SPREAD = 1 / 32  # In image widths: the scale with which a component near a unit starts,
_REACH = 3 / 32  # and its offset for an output of 1.
_SHARPNESS = 2.0  # Picking one of many like units calls for large logits.


def _column(rows: Tensor, field: str, within: int = 0) -> Tensor:
    return rows[:, :, ROW.fields[field][1] // 4 + within]  # type: ignore[index]


def _attention_logits(queries: Tensor, units: Tensor) -> Tensor:
    queries = tf.reshape(queries, [-1, queries.shape[1] // _WIDTH, _WIDTH])
    return tf.matmul(queries, units, transpose_b=True) / _WIDTH**0.5


class EntityNetwork(Network):
    fits = ("maps",)

    def read(self, observation: Nested) -> Arrays:
        return entity_inputs(observation, self.interface)

    def describe_inputs(self) -> str:
        helped = not {SHARD, SCV}.isdisjoint(self.interface.unit_types)
        hints = ", with figures that our scripts decide by" * helped
        return f"the unit list and the player's figures{hints}"

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        rows = inputs["units"]
        absence = _ABSENT * (1 - _column(rows, "present"))
        summary = tf.nn.relu(self.named_dense("summary", inputs["vector"], _STATE))
        setting = self.named_dense("setting", summary, _WIDTH, 0.5)[:, None]
        units = tf.nn.relu(self.named_dense("units_1", rows, _WIDTH) + setting)
        units = tf.nn.relu(self.named_dense("units_2", units, _WIDTH))
        queries = self.named_dense("heed", summary, _POOLS * _WIDTH, 0.3)  # Its stored name.
        attention = tf.nn.softmax(_attention_logits(queries, units) + absence[:, None])
        pooled = flatten(attention @ units)
        state = tf.nn.relu(summary + self.named_dense("pooled", pooled, _STATE, 0.7))
        state = tf.nn.relu(self.named_dense("state", state, _STATE))
        return Encoding(state, extras=inputs | {"features": units, "pooled": pooled})

    def critic_features(self, encoding: Encoding) -> Tensor:
        """With weights of its own, which the policy's noisier gradients cannot drown."""
        hidden = self.named_dense("critic_summary", encoding.extras["vector"], _CRITIC)
        hidden += self.named_dense("critic_pooled", encoding.extras["pooled"], _CRITIC, 0.7)
        return tf.nn.relu(self.named_dense("critic", tf.nn.relu(hidden), _CRITIC))

    def point_logits(self, encoding: Encoding, name: str, context: Tensor) -> Mixture:
        """Two components for each unit: one on it, and one placed as seen from the selection."""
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

        def axis(field: str, pixels: int, offset: Tensor) -> Axis:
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
