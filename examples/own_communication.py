"""Agents that talk: CommNet (arXiv 1605.07736), on any team's map and under any team's algorithm.

python run_agents.py --map 3m --network examples.own_communication.CommNet

In each round, every agent hears the mean of its living allies' features, and updates its own. The
messages are learned with the rest of the network, and are needed in play as in training.
"""

import keras
import tensorflow as tf

import sc2agents

WIDTH = 64
ROUNDS = 2


class CommNet(sc2agents.Network):
    """A row is one agent. The algorithm adds the head, the mask, and any mixer or critic."""

    fits = ("teams",)
    communicates = True  # Its runs and results are labelled so. Without this, it is refused.

    def __init__(self, interface):
        super().__init__(interface)
        self.encoder = keras.layers.Dense(WIDTH, activation="relu")
        self.rounds = [keras.layers.Dense(WIDTH, activation="relu") for _ in range(ROUNDS)]

    def call(self, inputs):
        # From [team * agent, ...] to [team, agent, ...]: a team's rows always come together.
        encoded = self.by_team(self.encoder(inputs["vector"]))
        alive = self.by_team(inputs["alive"])[..., None]
        allies = tf.reduce_sum(alive, axis=1, keepdims=True) - alive

        hidden = encoded
        for layer in self.rounds:
            sent = hidden * alive  # The dead say nothing.
            heard = (tf.reduce_sum(sent, axis=1, keepdims=True) - sent) / tf.maximum(allies, 1.0)
            hidden = layer(tf.concat([hidden, heard, encoded], axis=2))
        return tf.reshape(hidden, [-1, WIDTH])
