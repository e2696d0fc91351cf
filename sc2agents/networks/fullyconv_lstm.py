"""FullyConv with a convolutional LSTM before its heads, as in the SC2LE paper."""

import tensorflow as tf

from sc2agents.networks.fullyconv import read_out, state_map
from sc2agents.networks.layers import Encoding, Layers, Tensor
from sc2agents.spec.interface import Interface


def fullyconv_lstm(layers: Layers, inputs: dict[str, Tensor], interface: Interface) -> Encoding:
    """`inputs["memory"]` has a row per game. The rest hold one or more steps of them all."""
    memory = inputs["memory"]
    games, channels = memory.shape[0], memory.shape[-1] // 2
    steps = inputs["first"].shape[0] // games
    drives = layers.conv("lstm_input", state_map(layers, inputs, interface), 4 * channels, 1)
    outputs = []
    for drive, first in zip(tf.split(drives, steps), tf.split(inputs["first"], steps), strict=True):
        output, cell = tf.split(tf.where(first[:, None, None, None], 0.0, memory), 2, axis=-1)
        gates = drive + layers.conv("lstm_recurrent", output, 4 * channels, 3, gain=0.5)
        admit, forget, reveal, content = tf.split(gates, 4, axis=-1)
        cell = tf.sigmoid(forget) * cell + tf.sigmoid(admit) * tf.tanh(content)
        outputs.append(tf.sigmoid(reveal) * tf.tanh(cell))
        memory = tf.concat([outputs[-1], cell], axis=-1)
    return read_out(layers, tf.concat(outputs, axis=0))._replace(memory=memory)
