"""A model with action heads and a value head."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.networks.choosing import Chooser, Greedy, Noting, Sampling
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.heads import Decision, FunctionHeads, GymHeads
from sc2agents.networks.layers import Encoding, Tensor
from sc2agents.networks.model import Model
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import Nested, map_arrays, take
from sc2agents.spec.interface import Interface


def draw_seed(random: np.random.Generator) -> NDArray[np.int32]:
    """TensorFlow's draws are stateless, so a NumPy generator holds all of the random state."""
    return random.integers(2**30, size=2, dtype=np.int32)


class Policy:
    """`explore`, `sample` and `most_likely` give actions, log_probs, values and any memory."""

    def __init__(self, model: Model, autoregressive: bool, epsilon: float = 0.0) -> None:
        self.model, interface = model, model.interface
        self._heads = (
            FunctionHeads(interface, autoregressive)
            if isinstance(interface, Interface)
            else GymHeads(interface)
        )
        model.build(lambda inputs: self.act(inputs, Greedy()))
        self.sample = model.compile(lambda seen, seed: self.act(seen, Sampling(seed)))
        explore = model.compile(lambda seen, seed: self.act(seen, Sampling(seed, epsilon)))
        self.explore = explore if epsilon else self.sample  # Each takes seconds to compile.
        self.most_likely = model.compile(lambda seen, _seed: self.act(seen, Greedy()))

    def decide(self, encoding: Encoding, inputs: Nested, choose: Chooser) -> Decision:
        return self._heads.decide(self.model.layers, encoding, inputs, choose)

    def value(self, encoding: Encoding) -> Tensor:
        features = encoding.critic() if encoding.critic else encoding.state
        return self.model.layers.dense("value", features, 1, gain=0.1)[:, 0]

    def act(self, inputs: Nested, choose: Chooser) -> dict[str, Tensor]:
        encoding = self.model.encode(inputs)
        decision = self.decide(encoding, inputs, choose)
        result = {
            "actions": decision.actions,
            "log_probs": decision.log_prob,
            "values": self.value(encoding),
        }
        return result | ({"memory": encoding.memory} if self.model.is_recurrent else {})


class PolicyAgent:
    def __init__(self, policy: Policy, seed: int, greedy: bool) -> None:
        self._model, self._random = policy.model, np.random.default_rng(seed)
        self._decide = policy.most_likely if greedy else policy.sample
        self._memory = None

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        inputs = self._model.with_memory(self._model.inputs(observation), first, self._memory)
        self._result = self._decide(inputs, draw_seed(self._random))
        self._memory = self._result.get("memory")
        return np.array(self._result["actions"])


class ExplainingPolicyAgent(PolicyAgent):
    """For one game of a map. XLA would take longer to compile this than an episode takes."""

    def __init__(self, policy: Policy, seed: int, greedy: bool) -> None:
        super().__init__(policy, seed, greedy)

        def decide(inputs: Nested, seed: Tensor) -> dict[str, Any]:
            noting = Noting(Greedy() if greedy else Sampling(seed))
            result = policy.act(inputs, noting)
            return result | {"chances": map_arrays(tf.nn.softmax, noting.logits)}

        self._decide = Compiled(decide, use_xla=False)

    def explain(self) -> Thought:
        interface, result = self._model.interface, take(self._result, 0)
        assert isinstance(interface, Interface)
        points = interface.actions.points_of(result["actions"])
        heat = next((result["chances"][name] for name in points), None)
        names = [FUNCTIONS[function].name for function in interface.functions]
        return Thought("probability", names, result["chances"]["function"], result["values"], heat)
