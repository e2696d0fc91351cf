"""Your own mixer: QPLEX (arXiv 2008.01062), on any team's map.

python run_agents.py --map 3m --algorithm examples.own_mixer.QPLEX

The team's Q-value is a value plus an advantage. Each agent's advantage is at most 0, and gets a
positive weight that depends on the state and on all actions. So the agents' own best actions are
still the team's best, but the mix need not be monotonic, as QMIX's is.

This is the paper's plainer form, with no attention over the agents in its first step.
"""

from dataclasses import dataclass

import tensorflow as tf

import sc2agents


@dataclass(frozen=True)
class QPLEXConfig(sc2agents.TeamQConfig):
    """Each field becomes a flag."""

    heads: int = sc2agents.option(4, "Attention heads that weigh the advantages.", limits=(1, 64))


class QPLEX(sc2agents.VDN):
    """Duplex dueling multi-agent Q-learning."""

    config_class = QPLEXConfig

    def joint_values(self, network, output, actions, state):
        """Returns the team's Q-value, [sample, 1], of `actions`, [sample, agent].

        It is called with the online network and with the target network. Each has its own layers.
        """
        _, agents, n_actions = output.action_values.shape
        heads = self.config.heads

        def mlp(name, inputs, units):
            hidden = tf.nn.relu(network.named_dense(f"{name}_hidden", inputs, 64, gain=0.6))
            return network.named_dense(name, hidden, units, gain=0.6)

        # The state scales and shifts each agent's Q-values. All of these are [sample, agent].
        scales = tf.abs(mlp("scales", state, agents))
        chosen = output.chosen_values(actions)
        q_values = scales * chosen + mlp("shifts", state, agents)
        advantages = scales * (chosen - output.max_values)

        # Each head gives each advantage a positive weight. These are [sample, head, agent].
        joint_action = tf.reshape(tf.one_hot(actions, n_actions), [-1, agents * n_actions])
        with_actions = tf.concat([state, joint_action], axis=1)
        by_head = [-1, heads, agents]
        keys = tf.abs(mlp("keys", state, heads))[..., None]
        by_state = tf.sigmoid(tf.reshape(mlp("by_state", state, heads * agents), by_head))
        by_action = tf.sigmoid(tf.reshape(mlp("by_action", with_actions, heads * agents), by_head))
        weights = tf.reduce_sum(keys * by_state * by_action, axis=1)

        # This equals value + weights * advantage. As in QPLEX's own code, the agents learn
        # through the plain sum alone, which spares them the gradient of a maximum.
        correction = (weights - 1) * tf.stop_gradient(advantages)
        return tf.reduce_sum(q_values + correction, axis=1, keepdims=True)
