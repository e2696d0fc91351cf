"""Scales a pool's rewards for learning, and measures what the model's normalisers need."""

import numpy as np
from numpy.typing import NDArray

from sc2agents.algorithms.rollout import Rollout
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.model import Model
from sc2agents.networks.moments import Sums, scaled_rewards, sums_of
from sc2agents.training.config import Config


class Scaling:
    def __init__(self, config: Config, model: Model) -> None:
        self._config, self.returns = config, np.zeros(1)
        self._normalized = Compiled(
            lambda rewards, sums: scaled_rewards(rewards, model.statistics["return_sums"] + sums),
            use_xla=False,
        )

    def apply(self, rollout: Rollout) -> tuple[NDArray[np.float32], dict[str, Sums]]:
        """Clips, normalises and scales, in that order."""
        config, rewards, sums = self._config, rollout.rewards, {}
        if config.clip_reward:
            rewards = rewards.clip(-1, 1)
        if config.normalize_reward:
            sums["return_sums"] = sums_of(self._discounted_sums(rewards, rollout.first))
            rewards = self._normalized(rewards, sums["return_sums"])
        if config.normalize_obs:
            sums["observation_sums"] = sums_of(rollout.inputs["observation"][:-1])
        return rewards * np.float32(config.reward_scale), sums

    def _discounted_sums(
        self, rewards: NDArray[np.float32], first: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """Backwards from each step to its episode's start, which spreads much as returns do."""
        sums = np.empty(rewards.shape)
        for time, reward in enumerate(rewards):
            carried = np.where(first[time], 0, self._config.settings.gamma * self.returns)
            self.returns = sums[time] = carried + reward
        return sums
