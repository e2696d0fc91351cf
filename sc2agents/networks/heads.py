"""An actor-critic's heads, for each kind of action, and the agents that play by them.

The heads' layers live in the network under their names, so they are trained and saved with it.
"""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.networks.base import OUTPUT_GAIN, Encoding, Network, inputs_for
from sc2agents.networks.distributions import (
    Chooser,
    Decision,
    Greedy,
    KeepingLogits,
    Sampling,
    categorical,
    gaussian,
    joint,
    masked,
    point,
)
from sc2agents.networks.graphs import Tensors
from sc2agents.networks.inputs import available_functions
from sc2agents.spec.actions import FUNCTIONS, Argument
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import Arrays, Nested, map_arrays, take
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import GymInterface, Interface, Observation
from sc2agents.spec.orders import GROUPS, OrderLayout, points_around

# A click has hundreds of choices to a function's few. At full weight, a bonus strong enough to
# keep every function in use would keep the clicks random.
POINT_ENTROPY = 0.1
_HEAT_CELL = 2  # Pixels a side. A single one would be hard to see.


def draw_seed(random: np.random.Generator) -> NDArray[np.int32]:
    """Returns a seed for TensorFlow's stateless draws, so that `random` holds all of the state."""
    return random.integers(2**30, size=2, dtype=np.int32)


class Policy:
    """A network with action heads and a value head.

    `sample`, `explore` (which adds `epsilon`) and `most_likely` are compiled. Each takes inputs and
    a seed, and returns what `act` does as NumPy arrays.
    """

    def __init__(self, network: Network, autoregressive: bool, epsilon: float = 0.0) -> None:
        self.network = network
        self._autoregressive = autoregressive
        self.sample = network.as_graph(self._sample)
        explore = network.as_graph(partial(self._sample, epsilon=epsilon))
        self.explore = explore if epsilon else self.sample  # Each takes seconds to compile.
        self.most_likely = network.as_graph(lambda inputs, _seed: self.act(inputs, Greedy()))

    def act(self, inputs: Tensors, choose: Chooser) -> Tensors:
        """Returns `actions`, `log_probs`, `values` and any `hidden_state`, each [batch, ...]."""
        encoding = self.network.encode(inputs)
        decision = self.decide(encoding, inputs, choose)
        result = {
            "actions": decision.actions,
            "log_probs": decision.log_prob,
            "values": self.value(encoding),
        }
        if encoding.memory is not None:
            result["hidden_state"] = encoding.memory
        return result

    def value(self, encoding: Encoding) -> tf.Tensor:
        """Returns the critic's values, [batch]."""
        features = self.network.critic_features(encoding)
        return self.network.named_dense("value", features, 1, gain=0.1)[:, 0]

    def decide(self, encoding: Encoding, inputs: Tensors, choose: Chooser) -> Decision:
        """Runs the action heads that the env's interface calls for."""
        interface = self.network.interface
        if isinstance(interface, GymInterface):
            return self._gymnasium_action(interface, encoding.state, choose)
        assert isinstance(interface, Interface)
        if interface.orders:
            return self._order(interface.orders, encoding, inputs, choose)
        return self._function_call(interface, encoding, inputs, choose)

    def _sample(self, inputs: Tensors, seed: tf.Tensor, epsilon: float = 0.0) -> Tensors:
        return self.act(inputs, Sampling(seed, epsilon))

    def _gymnasium_action(
        self, interface: GymInterface, features: tf.Tensor, choose: Chooser
    ) -> Decision:
        """Independent categoricals, or Gaussians whose deviations don't depend on the state."""
        dense = self.network.named_dense
        if interface.controls:
            means = dense("means", features, interface.controls, OUTPUT_GAIN)
            # Just a layer's bias. As a layer, checkpoints and K-FAC need no special case for it.
            zeros = tf.zeros_like(features[:, :1])
            return gaussian(means, dense("log_deviations", zeros, interface.controls), choose)
        decisions = []
        for column, size in enumerate(interface.choices):
            logits = dense(f"logits_{column}", features, size, OUTPUT_GAIN)
            decisions.append(categorical(logits, Argument("choice", column, (size,)), choose))
        return joint(decisions)

    def _order(
        self, layout: OrderLayout, encoding: Encoding, inputs: Tensors, choose: Chooser
    ) -> Decision:
        """What, then who, then where. A part that the verb lacks has one legal value."""
        network, features = self.network, encoding.state
        logits = network.named_dense("what_logits", features, len(layout.verbs), OUTPUT_GAIN)
        what = categorical(masked(logits, inputs["legal_what"]), layout.what, choose)
        verb = tf.one_hot(what.actions, len(layout.verbs))
        embedding = network.named_dense("what_embedding", verb, features.shape[1], 1.0)
        context = tf.nn.relu(features + embedding)

        def legal(name: str) -> tf.Tensor:
            return tf.gather(inputs[name], what.actions, batch_dims=1) > 0

        logits = network.who_logits(encoding, inputs, context)
        who = categorical(masked(logits, legal("legal_who")), layout.who, choose)
        logits = network.where_logits(encoding, inputs, context, who.actions)
        where = categorical(masked(logits, legal("legal_where")), layout.where, choose)

        heads = {"what": what, "who": who, "where": where}
        entropies = {name: tf.reduce_mean(head.entropy) for name, head in heads.items()}
        return joint([what, who, where])._replace(head_entropies=entropies)

    def _function_call(
        self, interface: Interface, encoding: Encoding, inputs: Tensors, choose: Chooser
    ) -> Decision:
        """A PySC2 function, then its arguments. Any that it doesn't take add nothing, and are 0."""
        layout, context = interface.actions, encoding.state
        head = Argument("function", 0, (len(interface.functions),))
        logits = masked(self._logits(head, context), available_functions(inputs, interface))
        function, log_prob, entropy, barrier, _ = categorical(logits, head, choose)
        context += self._embedding(head, [function], context)
        columns = [function]
        entropies = {"function": tf.reduce_mean(entropy)}
        for index, head in enumerate(layout.arguments.values()):
            used = tf.gather(layout.uses[:, index], function)
            is_point = len(head.sizes) == 2
            features = tf.nn.relu(context)
            if is_point:
                clicks = self.network.point_logits(encoding, head.name, features)
                decision = point(clicks, head, choose)
            else:
                decision = categorical(self._logits(head, features), head, choose)
            log_prob += tf.where(used, decision.log_prob, 0.0)
            entropy += tf.where(used, decision.entropy, 0.0) * (POINT_ENTROPY if is_point else 1)
            barrier += tf.where(used, decision.barrier, 0.0)
            users = tf.cast(used, tf.float32)
            entropies[head.name] = tf.math.divide_no_nan(
                tf.reduce_sum(users * decision.entropy), tf.reduce_sum(users)
            )
            value = tf.where(used, decision.actions, 0)
            values = list(Size(*head.sizes).unflatten(value)) if is_point else [value]
            columns += values
            if layout.uses[layout.uses[:, index], index + 1 :].any():  # Some later head needs it.
                context += tf.where(used[:, None], self._embedding(head, values, context), 0.0)
        return Decision(tf.stack(columns, axis=1), log_prob, entropy, barrier, entropies)

    def _logits(self, head: Argument, context: tf.Tensor) -> tf.Tensor:
        return self.network.named_dense(f"{head.name}_logits", context, head.sizes[0], OUTPUT_GAIN)

    def _embedding(self, head: Argument, values: list[tf.Tensor], context: tf.Tensor) -> tf.Tensor:
        """What a head's choice adds to the `context`, [batch, features], of the later heads."""
        if not self._autoregressive:
            return tf.zeros_like(context)
        coded = tf.concat(list(map(tf.one_hot, values, head.sizes)), axis=1)
        return self.network.named_dense(f"{head.name}_embedding", coded, context.shape[1], gain=1.0)


class PolicyAgent:
    """Plays by a policy's current weights."""

    def __init__(self, policy: Policy, seed: int, greedy: bool) -> None:
        self._network, self.interface = policy.network, policy.network.interface
        self._random = np.random.default_rng(seed)
        self._decide = policy.most_likely if greedy else policy.sample
        self.hidden_state: NDArray[np.float32] | None = None

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        """Returns an action for each env. `first`, [env], marks the starts of episodes."""
        self._observation = observation
        inputs = inputs_for(self._network, observation)
        inputs = self._network.with_hidden_state(inputs, first, self.hidden_state)
        self._result = self._decide(inputs, draw_seed(self._random))
        self.hidden_state = self._result.get("hidden_state")
        return np.array(self._result["actions"])


class ExplainingPolicyAgent(PolicyAgent):
    """Plays one env of a map for the viewer, and keeps each head's probabilities."""

    def __init__(self, policy: Policy, seed: int, greedy: bool) -> None:
        super().__init__(policy, seed, greedy)

        def decide(inputs: Tensors, seed: tf.Tensor) -> dict[str, tf.Tensor | Tensors]:
            chooser = KeepingLogits(Greedy() if greedy else Sampling(seed))
            result = policy.act(inputs, chooser)
            return result | {"probabilities": map_arrays(tf.nn.softmax, chooser.logits)}

        # XLA would take longer to compile this than an episode takes.
        self._decide = policy.network.as_graph(decide, xla=False)

    def explain(self) -> Thought:
        """Returns the probabilities and the value behind the last action."""
        interface, result = self._network.map_interface, take(self._result, 0)
        action, probabilities = result["actions"], result["probabilities"]
        if interface.orders:
            names = [verb.name for verb in interface.orders.verbs]
            heat = _order_heat(interface, take(self._observation, 0), action, probabilities)
            chosen = dict(zip(("what", "who", "where"), action, strict=True))
        else:
            names = [FUNCTIONS[function].name for function in interface.functions]
            heat = next((probabilities[name] for name in interface.actions.points_of(action)), None)
            chosen = _choices_by_head(interface, action)
        parts = {head: float(probabilities[head][index]) for head, index in chosen.items()}
        weights = probabilities["what" if interface.orders else "function"]
        return Thought("probability", names, weights, result["values"], heat, parts)


def _choices_by_head(interface: Interface, action: NDArray[np.int32]) -> dict[str, int]:
    """Returns the index that each head of a function call chose. A point is a flattened pixel."""
    layout, chosen = interface.actions, {"function": int(action[0])}
    for head, is_used in zip(layout.arguments.values(), layout.uses[action[0]], strict=True):
        if is_used:
            chosen[head.name] = int(
                np.ravel_multi_index(action[head.columns], head.sizes, order="F")
            )
    return chosen


def _order_heat(
    interface: Interface, observation: Observation, order: NDArray[np.int32], probabilities: Arrays
) -> NDArray[np.float32] | None:
    """Returns, by flattened pixel, how likely the same doer was to be sent there."""
    what, who, _ = order
    if not observation["legal_where"][what, 1:].any():
        return None
    size, places = interface.screen_size, observation["places"]
    x, y = np.vstack([points_around(places[who], observation["areas"][0]), places[GROUPS:]]).T
    (left, top), (right, bottom) = interface.screen_area
    cells = size.height // _HEAT_CELL or 1, size.width // _HEAT_CELL or 1
    area = [(top, bottom), (left, right)]
    coarse, *_ = np.histogram2d(y, x, cells, area, weights=probabilities["where"])
    rows, columns = (
        np.arange(side) * count // side for side, count in zip(size.shape, cells, strict=True)
    )
    return coarse[np.ix_(rows, columns)].ravel().astype(np.float32) if coarse.any() else None
