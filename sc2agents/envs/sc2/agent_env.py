"""A game that an ordinary PySC2 agent plays by itself. It needs PySC2's own observations."""

import pkgutil
import random
from typing import Any

import numpy as np

from sc2agents.envs.conditions import PLAIN, Conditions
from sc2agents.envs.sc2.pysc2_env import GymStep, PySC2Env
from sc2agents.envs.sc2.real_maps import GameMap
from sc2agents.errors import UsageError
from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.interface import Interface, Observation


def import_agent_class(path: str) -> Any:
    try:
        agent_class = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(
            f"Cannot import the agent {path!r}: {error}. Name a class as in "
            "pysc2.agents.scripted_agent.MoveToBeacon."
        ) from None
    if not (
        isinstance(agent_class, type)
        and all(hasattr(agent_class, name) for name in ("setup", "reset", "step"))
    ):
        raise UsageError(
            f"{path} is not a PySC2 agent: a class with setup, reset and step methods."
        )
    return agent_class


class AgentEnv(PySC2Env):
    """Ignores the actions that it is given.

    A step's info has the agent's action as `played`, or else the name of its `foreign_function`, if
    the interface lacks that. With the backend "sim", it plays on the protocol server.
    """

    def __init__(
        self,
        agent_path: str,
        game_map: GameMap,
        interface: Interface,
        backend: str,
        conditions: Conditions = PLAIN,
    ) -> None:
        super().__init__(game_map, interface, conditions)
        self._agent_class, self._backend = import_agent_class(agent_path), backend

    def _launch(self, seed: int) -> None:
        super()._launch(seed)
        # PySC2's agents, and most others, draw from the global generators.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        self._agent = self._agent_class()
        self._agent.setup(self.sc2_env.observation_spec()[0], self.sc2_env.action_spec()[0])

    def reset(self, **arguments: Any) -> tuple[Observation, dict[str, Any]]:
        first = super().reset(**arguments)
        self._agent.reset()
        return first

    def step(self, action: Actions) -> GymStep:
        call = self._agent.step(self._seat.timestep)
        outcome = self._play(call)
        if int(call.function) in self.interface.functions:
            outcome[-1]["played"] = self.interface.actions.from_function_call(call)
        else:
            outcome[-1]["foreign_function"] = FUNCTIONS[call.function].name
        if self._seat.timestep.last():  # As in PySC2's run loop, the agent sees the last step too.
            self._agent.step(self._seat.timestep)
        return outcome
