"""Random play, and the adapter that lets any batched agent play in an ordinary PySC2 loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.agents.base_agent import BaseAgent

from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import stack
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.observations import from_pysc2, interface_format
from sc2agents.spec.orders import legal_whats


class RandomOrders:
    """Draws a legal verb, and then one each of its legal doers and targets."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, observation: Observation, first: NDArray[np.bool_]) -> Actions:
        what = self._draw(legal_whats(observation["legal_who"]))
        legal = (
            observation[key][np.arange(len(what)), what] for key in ("legal_who", "legal_where")
        )
        return np.stack([what, *map(self._draw, legal)], axis=1).astype(np.int32)

    def _draw(self, legal: NDArray[Any]) -> NDArray[np.intp]:
        return np.asarray((self._random.random(legal.shape) + legal).argmax(axis=1))


class RandomAgent:
    """Draws an available function and then its arguments, as PySC2's `RandomAgent` does."""

    def __init__(self, interface: Interface, seed: int) -> None:
        self._sizes = np.array(interface.actions.sizes)
        self._random = np.random.default_rng(seed)

    def act(self, observation: Observation, first: NDArray[np.bool_]) -> Actions:
        envs, functions = np.nonzero(observation["available"])
        counts = np.bincount(envs)
        actions = self._random.integers(
            self._sizes, size=(len(counts), len(self._sizes)), dtype=np.int32
        )
        actions[:, 0] = functions[counts.cumsum() - counts + self._random.integers(counts)]
        return actions


class PySC2Agent(BaseAgent):  # type: ignore[misc]
    """One of our agents as a PySC2 agent.

    Create its `SC2Env` with its `interface_format` and `step_mul`.
    """

    def __init__(self, agent: Agent, interface: Interface) -> None:
        super().__init__()
        self._agent, self._interface = agent, interface.in_functions
        self.interface_format = interface_format(interface)
        self.step_mul = interface.step_mul

    def step(self, obs: Any) -> Any:
        super().step(obs)
        observation = stack([from_pysc2(obs.observation, self._interface)])
        action = self._agent.act(observation, np.array([obs.first()]))[0]
        if not observation["available"][0, action[0]]:  # The unit died halfway through its order.
            return FUNCTIONS.no_op()
        return self._interface.actions.to_function_call(action)
