"""A network's forward pass and greedy choice, as an ONNX model."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.networks.base import Network, inputs_for
from sc2agents.networks.distributions import Greedy
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.heads import Policy
from sc2agents.networks.marl import run_agents
from sc2agents.networks.q_heads import FunctionsAndPixels, QNetwork
from sc2agents.spec.batches import Arrays, Nested, map_arrays
from sc2agents.spec.interface import TeamInterface


def model_inputs(
    network: Network,
    observation: Nested,
    first: NDArray[np.bool_],
    hidden_state: NDArray[np.float32] | None = None,
) -> Arrays:
    """Returns what the model takes for a batch of observations. A team's never takes the state."""
    inputs = inputs_for(network, observation)
    if isinstance(network.interface, TeamInterface):
        inputs.pop("state", None)
    return network.with_hidden_state(inputs, first, hidden_state)


def greedy_model(network: Network, heads: object, num_envs: int) -> Any:
    """Returns the ONNX model from `model_inputs` to `actions` and any `next_hidden_state`.

    `heads` are the network's `Policy` or `QNetwork`. A team's network needs none.
    """
    from sc2agents.compat.onnx_conversion import to_onnx  # Playing needs no converter.

    def decide(inputs: Tensors) -> Tensors:
        actions, hidden_state = _greedy(network, heads, inputs)
        if hidden_state is None:
            return {"actions": actions}
        return {"actions": actions, "next_hidden_state": hidden_state}

    blank = map_arrays(np.ones_like, network.interface.empty_observation(num_envs))
    example = model_inputs(network, blank, np.ones(num_envs, bool))
    specs = {name: tf.TensorSpec(each.shape, each.dtype, name) for name, each in example.items()}
    return to_onnx(tf.function(decide, autograph=False), [specs])


def _greedy(network: Network, heads: object, inputs: Tensors) -> tuple[tf.Tensor, tf.Tensor | None]:
    """Returns the actions, [env, column] or [env, agent], and the next hidden state."""
    if isinstance(network.interface, TeamInterface):
        output = run_agents(network, inputs)
        return output.greedy_actions, output.hidden_state
    if isinstance(heads, Policy):
        result = heads.act(inputs, Greedy())
        return result["actions"], result.get("hidden_state")
    if not isinstance(heads, QNetwork):
        raise UsageError(
            "This algorithm has neither our policy nor our Q-values, so its greedy action is "
            "unknown. To export it, subclass one of ours, such as sc2agents.PPO."
        )
    q_values = heads.q_values(inputs)
    choices = tf.argmax(q_values, axis=1, output_type=tf.int32)
    if isinstance(heads.action_set, FunctionsAndPixels):
        every_action = heads.action_set.actions(np.arange(q_values.shape[1], dtype=np.int32), None)
        return tf.gather(every_action.astype(np.int32), choices), None
    return choices[:, None], None
