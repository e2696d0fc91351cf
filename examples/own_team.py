"""A team's network and mixer of your own.

python run_agents.py --map 3m --network examples.own_team.MyAgent
python run_agents.py --map 3m --algorithm examples.own_team.WeightedVDN
"""

import keras

import sc2agents


class MyAgent(sc2agents.Network):
    """A row is one agent. The algorithm adds the head, the mask and any mixer or critic."""

    def __init__(self, interface):
        super().__init__(interface)
        self.hidden = keras.layers.Dense(64, activation="relu")
        self.features = keras.layers.Dense(64, activation="relu")

    def call(self, inputs):
        return self.features(self.hidden(inputs["vector"]))


class WeightedVDN(sc2agents.VDN):
    """The state says how much each agent's Q-value counts. No weight is negative."""

    def values(self, network, q_values, alive, state):
        weights = keras.ops.softplus(network.named_dense("shares", state, q_values.shape[1], 0.1))
        baseline = network.named_dense("baseline", state, 1, 0.1)
        return keras.ops.sum(weights * q_values, axis=1, keepdims=True) + baseline
