"""One melee game with the learner on both sides, as two rows of a vec-env."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sc2agents.envs.conditions import Conditions
from sc2agents.envs.episodes import Outcome, batch_step
from sc2agents.envs.sc2.pysc2_env import Seat, launch
from sc2agents.envs.sc2.real_maps import RealMap
from sc2agents.envs.vec_env import Step, VecEnv
from sc2agents.spec.batches import Nested, stack
from sc2agents.spec.interface import Interface
from sc2agents.spec.timesteps import interface_format

SIDES = 2


class SelfPlayVecEnv(VecEnv):
    num_envs = SIDES

    def __init__(
        self, game_map: RealMap, interface: Interface, conditions: Conditions, seeds: Sequence[int]
    ) -> None:
        self.interface = interface
        self.observation_space = interface.observation_space()
        self.action_space = interface.action_space()
        self._seats = [Seat(game_map, interface) for _ in range(SIDES)]
        self._random = np.random.default_rng(seeds)
        agent_format = interface_format(interface)
        self._env = launch(game_map, agent_format, interface.step_mul, seeds[0], conditions.timeout)
        self.game = self._env.version

    def reset(self) -> Nested:
        self._env.begin_afresh(int(self._random.integers(2**32)))
        self._length = 0
        return stack(list(map(Seat.read, self._seats, self._env.reset())))

    def step_async(self, actions: Any) -> None:
        self._calls = list(map(Seat.call, self._seats, actions))

    def step_wait(self) -> Step:
        self._length += 1
        sides = list(map(Seat.outcome, self._seats, self._env.step(self._calls)))
        outcomes = [
            Outcome(reward, ended, cut, info["map_score"], self._length, observation, info)
            for observation, reward, ended, cut, info in sides
        ]
        over = outcomes[0].terminated or outcomes[0].truncated
        return batch_step(self.reset() if over else stack([side[0] for side in sides]), outcomes)

    def close(self) -> None:
        self._env.close()
