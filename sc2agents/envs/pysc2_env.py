"""One game behind PySC2's own `SC2Env`: the real one, or the simulator's protocol door."""

from typing import Any

import gymnasium
from pysc2.lib import features

from sc2agents.envs.installation import allow_unparsed_flags
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.timesteps import from_pysc2, interface_format


def _map_of(scenario: Scenario) -> Any:
    from pysc2 import maps

    game_map = maps.get(scenario.base)
    if scenario.is_variation:
        game_map.data = lambda _run_config: scenario.text.encode()
    return game_map


def launch(
    scenario: Scenario, agent_format: features.AgentInterfaceFormat, step_mul: int, seed: int | None
) -> Any:
    from pysc2.env import sc2_env  # Slow: it imports pygame and SciPy.

    allow_unparsed_flags()
    return sc2_env.SC2Env(
        map_name=[_map_of(scenario)],
        players=[sc2_env.Agent(sc2_env.Race.terran)],
        agent_interface_format=agent_format,
        step_mul=step_mul,
        random_seed=seed,
    )


def game_version(env: Any) -> str:
    # `SC2Env` has no public way to its controller.
    return str(env._controllers[0].ping().game_version)


def create_afresh(env: Any, seed: int) -> None:
    """Makes the next reset begin a new game in the same process, where PySC2 would restart one."""
    env._random_seed, env._episode_count = seed, 0
    env._create_join()


class PySC2Env(gymnasium.Env[Observation, Actions]):
    """A function that is not available is a no-op. A reset with a seed launches a new game."""

    def __init__(self, scenario: Scenario, interface: Interface, fresh: bool = False) -> None:
        self._scenario, self._interface, self._fresh = scenario, interface, fresh
        self.observation_space = interface.observation_space()
        self.action_space = interface.action_space()
        self._env: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if self._env is None or seed is not None:
            self.close()
            self._env = launch(
                self._scenario, interface_format(self._interface), self._interface.step_mul, seed
            )
            self._game = game_version(self._env)
        elif self._fresh:
            create_afresh(self._env, int(self.np_random.integers(2**32)))
        return self._read(self._env.reset()[0]), {"game": self._game}

    def step(self, action: Actions) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        layout = self._interface.actions
        action = layout.checked([action], 1)[0]
        call = layout.to_function_call(action) if self._available[action[0]] else FUNCTIONS.no_op()
        (step,) = self._env.step([call])
        # PySC2 marks a true ending with a discount of 0, and its own step limit without one.
        terminated = step.last() and step.discount == 0
        info = {"map_score": int(step.observation["score_cumulative"][0])}
        return (
            self._read(step),
            float(step.reward),
            terminated,
            step.last() and not terminated,
            info,
        )

    def _read(self, step: Any) -> Observation:
        observation = from_pysc2(step.observation, self._interface)
        self._available = observation["available"].copy()
        return observation

    def close(self) -> None:
        if self._env is not None:
            self._env.close()
            self._env = None
