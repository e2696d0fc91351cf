"""What the algorithms for teams share: their reward, who plays the enemies, and test play."""

from functools import cached_property
from typing import Any

import numpy as np

from sc2agents.algorithms.algorithm import Algorithm, Metrics
from sc2agents.algorithms.collector import Collector
from sc2agents.algorithms.configs import TeamConfig
from sc2agents.algorithms.state import State
from sc2agents.algorithms.teams.self_play import OpponentPool
from sc2agents.envs.tasks import TaskEnv
from sc2agents.envs.teams.vec_env import Against
from sc2agents.envs.vec_env import StepInfo
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Compiled
from sc2agents.networks.teams.agents import TeamAgent, best_actions
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Nested, prefixed, section
from sc2agents.spec.team_interface import living


class TeamCollector(Collector):
    _config: TeamConfig

    def _outcome(self, after: Nested, rewards: Any, done: Any, info: StepInfo) -> dict[str, Any]:
        survivors = living(after["available"]).sum(axis=1)
        if info.final_observation is not None:
            survivors[done] = living(info.final_observation["available"][done]).sum(axis=1)
        deaths = living(self._observation["available"]).sum(axis=1) - survivors
        shaping = self._config.win_reward * (info.wins & done) - self._config.death_penalty * deaths
        return super()._outcome(after, rewards + shaping.astype(np.float32), done, info)


class TeamAlgorithm(Algorithm):
    opponents: OpponentPool | None = None

    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        """A team is always tested greedily."""
        return TeamAgent(self.network, self.best_actions)

    @cached_property
    def best_actions(self) -> Compiled:
        return best_actions(self.network)

    def check(self) -> None:
        super().check()
        if self.teacher is not None:
            raise UsageError("Teams learn without a teacher. Leave it out.")

    def _make_collector(self) -> Collector:
        env, pool, self.opponents = self.env, self.opponents, None
        if isinstance(env, TaskEnv) and env.options.opponent:
            self.opponents = pool or OpponentPool(
                self.network, self.make_network(), self.config, self.random
            )
            env = Against(env, self.opponents)
        return TeamCollector(env, self.read, None, self.config, self.statistics)

    def follow_schedule(self) -> Metrics:
        if self.opponents:
            self.opponents.follow(self.progress)
        return super().follow_schedule()

    def state(self) -> State:
        state = super().state()
        state.training.update(
            prefixed("opponents", self.opponents.snapshot() if self.opponents else {})
        )
        return state

    def restore(self, state: State) -> bool:
        games_go_on = super().restore(state)
        if self.opponents:
            self.opponents.resume(section("opponents", state.training), games_go_on)
        return games_go_on
