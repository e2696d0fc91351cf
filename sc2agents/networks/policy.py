"""A model with action heads and a value head."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.networks import heads
from sc2agents.networks.heads import Chooser, Decision, FunctionHeads
from sc2agents.networks.layers import Encoding, Tensor
from sc2agents.networks.model import Model
from sc2agents.spec.batches import Nested


def draw_seed(random: np.random.Generator) -> NDArray[np.int32]:
    """TensorFlow's draws are stateless, so a NumPy generator holds all of the random state."""
    return random.integers(2**30, size=2, dtype=np.int32)


class Policy:
    def __init__(self, model: Model, autoregressive: bool) -> None:
        self.model = model
        self._heads = FunctionHeads(model.interface, autoregressive)
        model.build(lambda inputs: self._act(inputs, heads.greedy))
        self.sample = model.compile(lambda inputs, seed: self._act(inputs, heads.sampling(seed)))
        self.most_likely = model.compile(lambda inputs: self._act(inputs, heads.greedy))

    def decide(self, encoding: Encoding, inputs: Nested, choose: Chooser) -> Decision:
        return self._heads.decide(self.model.layers, encoding, inputs, choose)

    def value(self, encoding: Encoding) -> Tensor:
        return self.model.layers.dense("value", encoding.state, 1, gain=0.1)[:, 0]

    def _act(self, inputs: Nested, choose: Chooser) -> dict[str, Tensor]:
        encoding = self.model.encode(inputs)
        return {
            "actions": self.decide(encoding, inputs, choose).actions,
            "values": self.value(encoding),
        }


class PolicyAgent:
    def __init__(self, policy: Policy, seed: int, greedy: bool) -> None:
        self._policy, self._random, self._greedy = policy, np.random.default_rng(seed), greedy

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        policy, inputs = self._policy, self._policy.model.inputs(observation)
        result = (
            policy.most_likely(inputs)
            if self._greedy
            else policy.sample(inputs, draw_seed(self._random))
        )
        return np.array(result["actions"])
