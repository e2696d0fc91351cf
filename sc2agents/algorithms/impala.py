"""Workers play with slightly old weights, and V-trace corrects for that (arXiv 1802.01561)."""

import math
from dataclasses import replace

import numpy as np

from sc2agents.algorithms.a2c import A2C
from sc2agents.algorithms.actor_critic import Batch, flattened
from sc2agents.algorithms.learner import Metrics, WorkerLearner, as_metrics
from sc2agents.algorithms.returns import Floats, v_trace
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import IMPALASettings
from sc2agents.networks.layers import Tensor
from sc2agents.networks.model import Model
from sc2agents.spec.batches import concatenate, take


class IMPALA(WorkerLearner, A2C):
    metric_names = (*A2C.metric_names, "policy_lag", "dropped_rollouts")
    settings: IMPALASettings

    def __init__(self, model: Model, settings: IMPALASettings, random: np.random.Generator) -> None:
        super().__init__(model, settings, random)
        self.max_lag, self.streams = settings.max_lag, settings.max_lag > 0
        # A worker's lag is about the number of updates that one round of the workers makes.
        self.contributions_per_update = math.ceil(settings.num_workers / max(self.max_lag // 2, 1))
        self._reappraise = model.compile(self._values_and_log_probs)

    def contribute(self, rollout: Rollout, progress: float) -> Rollout:
        return rollout

    def learn_from(self, contributions: list[Rollout], steps: int, progress: float) -> Metrics:
        schedule = self.settings.schedule(progress)
        batches = list(map(self.batch_of, contributions))
        # Around the end of imitation, some rollouts still have labels.
        shared = [key for key in batches[0] if all(key in batch for batch in batches)]
        joined = concatenate([{key: batch[key] for key in shared} for batch in batches], axis=1)
        return as_metrics(self.gradient_step(flattened(joined), schedule) | schedule)

    def advantages_and_returns(self, rollout: Rollout) -> tuple[Floats, Floats]:
        notes, shape = rollout.notes, rollout.rewards.shape
        inputs, first = take(rollout.inputs, slice(-1)), rollout.first[:-1]
        inputs = self.model.with_memory(inputs, first, notes.get("memory_before"))
        now = self._reappraise(flattened({"inputs": inputs, "actions": rollout.actions}))
        values, log_probs = (each.reshape(shape) for each in now)
        # The notes of a script's game are of actions that were not played.
        log_ratios = np.where(rollout.on_policy, log_probs - notes["log_probs"], 0)
        return v_trace(
            rollout.rewards,
            values,
            self.next_values(replace(rollout, notes=notes | {"values": values})),
            rollout.terminated,
            rollout.truncated,
            np.exp(np.minimum(log_ratios, 0)),
            self.settings.gamma,
            self.settings.gae_lambda,
        )

    def _values_and_log_probs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        appraisal = self.appraise(batch)
        return appraisal.values, appraisal.taken.log_prob
