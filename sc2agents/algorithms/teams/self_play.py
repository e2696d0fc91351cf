"""Self-play: the enemies are played by earlier checkpoints of the learner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms.configs import TeamConfig
from sc2agents.networks.graphs import Transfer, values_of
from sc2agents.networks.network import Network
from sc2agents.networks.teams.agents import TeamAgent, best_actions, run_agents
from sc2agents.scripted.teams import random_actions
from sc2agents.spec.batches import Arrays, Nested, prefixed, section, take
from sc2agents.threads import shares_of

_RANDOM_SHARE = 0.05  # Of the enemies' actions, so that the learner cannot learn them by heart.


class OpponentPool:
    """Each checkpoint in the pool plays an equal share of the games, on one copy of the network."""

    def __init__(
        self, learner: Network, copy: Network, config: TeamConfig, random: np.random.Generator
    ) -> None:
        copy.trace(lambda inputs: run_agents(copy, inputs))
        self._learner, self._config, self._random = learner, config, random
        self._names, self._load = (
            [*copy.named_variables],
            Transfer([*copy.named_variables.values()]),
        )
        decide = best_actions(copy)
        self._agents = [TeamAgent(copy, decide) for _ in range(config.pool_size)]
        self.checkpoints: list[Arrays] = []
        self._taken, self._period = 0, 0

    def follow(self, progress: float) -> None:
        """In each new `pool_every` of the run, the learner takes the place of the oldest.

        When a run is extended its progress falls, so an earlier period counts as a new one too.
        """
        period = int(progress / self._config.pool_every)
        if period != self._period or not self.checkpoints:
            weights = values_of({name: self._learner.named_variables[name] for name in self._names})
            self.checkpoints = self.checkpoints or [weights] * len(self._agents)
            self.checkpoints[self._taken % len(self._agents)] = weights
            self._taken, self._period = self._taken + 1, period

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        actions = random_actions(observation["available"], self._random)
        best, shares = actions.copy(), shares_of(len(first), len(self._agents))
        for agent, weights, games in zip(self._agents, self.checkpoints, shares, strict=True):
            if games.start < games.stop:
                self._load.write([weights[name] for name in self._names])
                best[games] = agent.act(take(observation, games), first[games])
        return np.where(self._random.random(best.shape) < _RANDOM_SHARE, actions, best)

    def snapshot(self) -> Arrays:
        arrays = {"taken": np.array(self._taken), "period": np.array(self._period)}
        for slot, (agent, weights) in enumerate(zip(self._agents, self.checkpoints, strict=False)):
            arrays |= prefixed(str(slot), weights)
            arrays |= {} if agent.memory is None else {f"memory/{slot}": agent.memory}
        return arrays

    def resume(self, snapshot: Arrays, games_go_on: bool) -> None:
        self._taken = int(snapshot.get("taken", 0))
        self._period = int(snapshot.get("period", self._taken - 1))
        slots = range(len(self._agents) if self._taken else 0)
        self.checkpoints = [section(str(slot), snapshot) for slot in slots]
        for slot, agent in enumerate(self._agents):
            agent.memory = snapshot.get(f"memory/{slot}") if games_go_on else None
