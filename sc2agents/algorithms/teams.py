"""What the algorithms for teams share: their reward, greedy test play, and self-play."""

from abc import abstractmethod
from functools import cached_property, partial

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms.base import Metrics
from sc2agents.algorithms.collector import Collector
from sc2agents.algorithms.configs import TeamConfig
from sc2agents.algorithms.parallel import DataParallel
from sc2agents.algorithms.state import State
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.teams.vec_env import Against
from sc2agents.envs.vector import Step, VecEnv
from sc2agents.errors import UsageError
from sc2agents.networks.base import Network
from sc2agents.networks.graphs import Compiled, Tensors, values_of
from sc2agents.networks.marl import (
    ExplainingTeamAgent,
    TeamAgent,
    check_decentralised,
    compile_greedy,
    run_agents,
)
from sc2agents.rl.returns import Flags
from sc2agents.scripted.teams import random_actions
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, prefixed, section, take
from sc2agents.spec.interface import living
from sc2agents.threads import shares_of

_OPPONENT_EPSILON = 0.05  # So that the learner cannot learn the enemies' actions by heart.


class TeamAlgorithm(DataParallel):
    """Trains a team. All agents share one network, and each acts on its own observation."""

    config: TeamConfig
    opponents: "OpponentPool | None" = None  # In self-play.
    measure: str  # What the network's action values stand for: "probability" or "Q-value".

    def agent(self, seed: int = 0, greedy: bool = False, explaining: bool = False) -> Agent:
        """Returns a player for the whole team. It is always greedy, as in SMAC's test episodes."""
        explain_step = self.network.as_graph(self.explain_step, xla=False)
        agent = ExplainingTeamAgent(self.network, self.greedy_actions, explain_step, self.measure)
        agent.step_mul = self.env.options.step_mul if isinstance(self.env, TaskEnv) else None
        return agent

    @abstractmethod
    def explain_step(self, inputs: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns each action's `measure`, [env, agent, action], and values, [env, agent or 1]."""

    @cached_property
    def greedy_actions(self) -> Compiled:
        """`compile_greedy` of the network, compiled once for all players."""
        return compile_greedy(self.network)

    def make_weights(self) -> None:
        super().make_weights()
        check_decentralised(self.network)

    def make_collector(self, env: VecEnv, num_scripts: int) -> Collector:
        pool, self.opponents = self.opponents, None
        if isinstance(env, TaskEnv) and env.options.opponent:
            self.opponents = pool or OpponentPool(
                self.network, self.make_network(), self.config, self.random
            )
            env = Against(env, self.opponents)
        return TeamCollector(env, None, 0, self.config)

    def follow_schedule(self) -> Metrics:
        if self.opponents:
            self.opponents.follow(self.progress)
        return super().follow_schedule()

    def check(self) -> None:
        super().check()
        if self.teacher is not None:
            raise UsageError("Teams learn without a teacher. Leave it out.")

    def state(self) -> State:
        state = super().state()
        if self.opponents:
            state.training.update(prefixed("opponents", self.opponents.state()))
        return state

    def restore(self, state: State) -> bool:
        episodes_go_on = super().restore(state)
        if self.opponents:
            self.opponents.restore(section("opponents", state.training), episodes_go_on)
        return episodes_go_on


class TeamCollector(Collector):
    """Adds `win_reward` and `death_penalty`. Neither is a potential, so they change the task."""

    config: TeamConfig

    def rewards_of(self, step: Step) -> NDArray[np.float32]:
        observation, rewards, done, info = step
        if not (self.config.win_reward or self.config.death_penalty):
            return rewards
        survivors = living(observation["available"]).sum(axis=1)
        if info.final_observation is not None:
            survivors[done] = living(info.final_observation["available"][done]).sum(axis=1)
        deaths = living(self.observation["available"]).sum(axis=1) - survivors
        assert info.wins is not None
        bonus = self.config.win_reward * (info.wins & done) - self.config.death_penalty * deaths
        return np.asarray(rewards + bonus.astype(np.float32))


class OpponentPool:
    """Plays the enemies in self-play, by the learner's latest checkpoints.

    Each checkpoint plays an equal share of the envs. They take turns on one `copy` of the network.
    """

    def __init__(
        self, learner: Network, copy: Network, config: TeamConfig, random: np.random.Generator
    ) -> None:
        copy.trace(lambda inputs: run_agents(copy, inputs))
        self._learner = learner
        self._config = config
        self._random = random
        self._names = list(copy.named_variables)
        self._copy = Compiled(partial(_assign_all, list(copy.named_variables.values())))
        decide = compile_greedy(copy)
        self._agents = [TeamAgent(copy, decide) for _ in range(config.pool_size)]
        self.checkpoints: list[Arrays] = []
        self._taken = 0  # Checkpoints so far.
        self._period = 0  # The `pool_every` of the run in which the last one was taken.

    def follow(self, progress: float) -> None:
        """In each new `pool_every` of the run, the learner takes the place of the oldest.

        When a run is extended its progress falls, so an earlier period counts as a new one too.
        """
        period = int(progress / self._config.pool_every)
        if period != self._period or not self.checkpoints:
            weights = values_of({name: self._learner.named_variables[name] for name in self._names})
            self.checkpoints = self.checkpoints or [weights] * len(self._agents)
            self.checkpoints[self._taken % len(self._agents)] = weights
            self._taken += 1
            self._period = period

    def act(self, observation: Arrays, first: Flags) -> NDArray[np.int32]:
        """Returns the enemies' actions, [env, agent]."""
        explored = random_actions(observation["available"], self._random)
        best = explored.copy()
        shares = shares_of(len(first), len(self._agents))
        for agent, weights, envs in zip(self._agents, self.checkpoints, shares, strict=True):
            if envs.start < envs.stop:
                self._copy([weights[name] for name in self._names])
                best[envs] = agent.act(take(observation, envs), first[envs])
        return np.where(self._random.random(best.shape) < _OPPONENT_EPSILON, explored, best)

    def state(self) -> Arrays:
        """Returns all that `restore` needs."""
        arrays = {"taken": np.array(self._taken), "period": np.array(self._period)}
        for slot, (agent, weights) in enumerate(zip(self._agents, self.checkpoints, strict=False)):
            arrays |= prefixed(str(slot), weights)
            if agent.hidden_state is not None:
                arrays[f"memory/{slot}"] = agent.hidden_state
        return arrays

    def restore(self, state: Arrays, episodes_go_on: bool) -> None:
        """Takes what `state` gave."""
        self._taken = int(state.get("taken", 0))
        self._period = int(state.get("period", self._taken - 1))
        slots = range(len(self._agents) if self._taken else 0)
        self.checkpoints = [section(str(slot), state) for slot in slots]
        for slot, agent in enumerate(self._agents):
            agent.hidden_state = state.get(f"memory/{slot}") if episodes_go_on else None


def _assign_all(variables: list[tf.Variable], values: list[tf.Tensor]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
