"""An agent that reads allies and enemies as sets, and scores a target from that unit's own row.

What it learns about one enemy then holds for all of them (compare HPN, arXiv 2203.05285).
"""

import numpy as np
import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.network import OUTPUT_GAIN, Encoding, Network
from sc2agents.networks.teams.flat import gru

_ROW_GAIN = 2.0


class SetNetwork(Network):
    fits = ("teams",)
    width, enemy_width, ally_width = 64, 32, 16

    def call(self, inputs: dict[str, Tensor]) -> Encoding:
        interface, recent = self.interface, inputs["recent_actions"]
        counts = 1, interface.n_enemies, interface.n_agents - 1, 1
        sizes = np.multiply(interface.observation_blocks, counts).tolist()
        moves, enemies, allies, own = tf.split(inputs["observation"], sizes, axis=1)
        was_target = tf.one_hot(recent[:, 0] - interface.first_target, interface.n_enemies)
        sets = {"enemies": self._embedded("enemies", enemies, self.enemy_width, was_target)}
        if interface.n_agents > 1:
            nothing = tf.zeros([allies.shape[0], interface.n_agents - 1])
            sets["allies"] = self._embedded("allies", allies, self.ally_width, nothing)
        pooled = [tf.add_n(rows) / len(rows) ** 0.5 for rows in sets.values()]
        doings = tf.one_hot(tf.minimum(recent, interface.first_target), interface.first_target + 1)
        doings = tf.reshape(doings, [recent.shape[0], -1])
        features = tf.concat([*pooled, moves, own, doings, inputs["agent"]], axis=1)
        hidden = tf.nn.relu(self.named_dense("hidden", features, self.width))
        if self.memory_shape:
            state, memory = gru(self, hidden, inputs)
            return Encoding(state + hidden, memory=memory, extras=sets)
        return Encoding(tf.nn.relu(self.named_dense("state", hidden, self.width)), extras=sets)

    def _embedded(self, name: str, units: Tensor, width: int, marks: Tensor) -> list[Tensor]:
        """[agent, width] for each unit: 0 for one out of sight, whose row is all zeros."""
        units = tf.reshape(units, [*marks.shape, -1])
        seen = tf.cast(
            units[..., :1] + units[..., 1:2] > 0, tf.float32
        )  # In reach, or at a distance.
        units = tf.concat([units, marks[..., None] * seen, seen], axis=2)
        kernel = self.named_dense(name, tf.eye(units.shape[2]), width, _ROW_GAIN)
        return [tf.nn.relu(unit @ kernel) for unit in tf.unstack(units, axis=1)]

    def action_values(self, encoding: Encoding, inputs: dict[str, Tensor]) -> Tensor:
        interface = self.interface
        plain = self.named_dense("actions", encoding.state, interface.first_target + 1, OUTPUT_GAIN)
        targets = self._scores("enemies", encoding)
        if interface.healers and interface.n_agents > 1:
            # An agent's list of allies skips itself, and its actions do not.
            allies, number = self._scores("allies", encoding), inputs["agent"]
            is_later = tf.cumsum(number, axis=1, exclusive=True) > 0
            is_later = tf.pad(is_later, [[0, 0], [0, targets.shape[1] - interface.n_agents]])
            patients = tf.where(is_later, tf.roll(allies, 1, axis=1), allies)
            heals = tf.reduce_sum(tf.gather(number, interface.healers, axis=1), 1, keepdims=True)
            targets = tf.where(heals > 0, patients, targets)
        return tf.concat([plain[:, :-1], plain[:, -1:] + targets], axis=1)

    def _scores(self, name: str, encoding: Encoding) -> Tensor:
        """[agent, target], filled up with zeros."""
        rows = encoding.extras[name]
        query = self.named_dense(f"{name}_query", encoding.state, rows[0].shape[1], OUTPUT_GAIN)
        scores = tf.stack([tf.reduce_sum(row * query, axis=1) for row in rows], axis=1)
        return tf.pad(
            scores,
            [[0, 0], [0, self.interface.n_actions - self.interface.first_target - len(rows)]],
        )


class RecurrentSetNetwork(SetNetwork):
    """With a GRU, for tasks in which units must be remembered once they are out of sight."""

    memory_shape = (SetNetwork.width,)
