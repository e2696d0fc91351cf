"""Double DQN with n-step returns, learning from a replay memory (arXiv 1312.5602, 1710.02298)."""

import numpy as np

from sc2agents.algorithms.learner import Metrics, as_metrics, mean_metrics
from sc2agents.algorithms.q_learning import Batch, QLearner
from sc2agents.algorithms.replay import Replay
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import DeepQSettings
from sc2agents.networks.action_sets import ActionSet, FourWays
from sc2agents.networks.layers import Tensor
from sc2agents.networks.model import Model
from sc2agents.networks.variables import Arrays
from sc2agents.spec.batches import prefixed, section
from sc2agents.spec.interface import Interface

_FIRST_CORRECTION = 0.4  # The exponent of the importance weights, which rises to 1.


class DeepQ(QLearner):
    rollout_steps = 4
    settings: DeepQSettings

    def __init__(self, model: Model, settings: DeepQSettings, random: np.random.Generator) -> None:
        super().__init__(model, settings, random)
        self.replay = Replay(settings.buffer_size)
        self._step = model.compile(self._gradient_step)

    def update(self, rollout: Rollout, progress: float) -> Metrics:
        settings, schedule = self.settings, self.settings.schedule(progress)
        self.replay.add(rollout, self.choices_of(rollout))
        start = max(self.steps, settings.learning_starts)
        self.count_steps(rollout.rewards.size)
        due = self.steps // settings.train_freq - start // settings.train_freq
        steps = [self._learn_from_replay(schedule, progress) for _ in range(due)]
        metrics = as_metrics(schedule | {"epsilon": self.epsilon(progress)})
        return metrics | (mean_metrics(steps) if steps else {})

    def _learn_from_replay(self, schedule: dict[str, np.float32], progress: float) -> Arrays:
        settings, priorities = self.settings, self.replay.priorities
        rows = priorities.draw(settings.batch_size, self.random)
        batch = self.replay.transitions(rows, settings.nsteps, settings.gamma)
        correction = _FIRST_CORRECTION + (1 - _FIRST_CORRECTION) * progress
        batch["weights"] = priorities.importance(rows, correction) / len(rows)
        if not schedule["imitation_weight"]:
            batch.pop("labels", None)
        parts, errors = self._step(batch, schedule)
        if settings.prioritized:
            priorities.set_errors(rows, errors)
        return dict(parts)

    def _gradient_step(
        self, batch: Batch, schedule: dict[str, Tensor]
    ) -> tuple[dict[str, Tensor], Tensor]:
        returns = batch["rewards"] + batch["discounts"] * self.next_values(batch["next_inputs"])
        gradients, parts, errors = self.loss_gradients(
            batch | {"returns": returns}, schedule["imitation_weight"]
        )
        return parts | self.optimizer.apply(gradients, schedule["learning_rate"]), errors

    def state(self) -> Arrays:
        return super().state() | prefixed("replay", self.replay.state())

    def restore(self, state: Arrays, games_go_on: bool = False) -> None:
        super().restore(state)
        self.replay.restore(section("replay", state), games_go_on)


class FourWayDeepQ(DeepQ):
    def action_set(self) -> ActionSet:
        assert isinstance(self.model.interface, Interface)
        return FourWays(self.model.interface)
