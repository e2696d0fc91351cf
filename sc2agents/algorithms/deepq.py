"""Double DQN with n-step returns, learning from a replay memory (arXiv 1312.5602, 1710.02298)."""

from typing import Any

from sc2agents.algorithms.algorithm import Batch, Metrics, mean_metrics
from sc2agents.algorithms.configs import DeepQConfig
from sc2agents.algorithms.q_learning import QLearning
from sc2agents.algorithms.state import State
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.action_sets import ActionSet, FourWays
from sc2agents.rl.replay import Replay
from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.actions import FUNCTIONS
from sc2agents.spec.batches import prefixed, section

_FIRST_CORRECTION = 0.4  # The exponent of the importance weights, which rises to 1.


class DeepQ(QLearning):
    """Double, dueling DQN with prioritised replay."""

    config_class = DeepQConfig
    rollout_steps = 4

    def make_heads(self) -> None:
        super().make_heads()
        self.replay = Replay(self.config.buffer_size)

    def update(self, rollout: Rollout) -> Metrics:
        config, before, new_steps = self.config, self.counters.steps, rollout.rewards.size
        self.replay.add(rollout, self.choices_of(rollout))
        self.follow_with_target(new_steps)
        start = max(before, config.learning_starts)
        due = (before + new_steps) // config.train_freq - start // config.train_freq
        steps = [self.learn_from_replay() for _ in range(due)]
        return {"epsilon": self.epsilon} | (mean_metrics(steps) if steps else {})

    def learn_from_replay(self) -> Metrics:
        config, priorities = self.config, self.replay.priorities
        rows = priorities.draw(config.batch_size, self.random)
        batch = self.replay.transitions(rows, config.nsteps, config.gamma)
        correction = _FIRST_CORRECTION + (1 - _FIRST_CORRECTION) * self.progress
        batch["weights"] = priorities.importance(rows, correction) / len(rows)
        if not config.imitation(self.progress):
            batch.pop("labels", None)
        metrics = self.gradient_step(batch)
        errors = metrics.pop("errors")
        if config.prioritized:
            priorities.set_errors(rows, errors)
        return dict(metrics)

    def gradients(self, batch: Batch) -> tuple[list[Tensor], dict[str, Tensor]]:
        returns = batch["rewards"] + batch["discounts"] * self.next_values(batch["next_inputs"])
        return super().gradients(batch | {"returns": returns})

    def check(self) -> None:
        super().check()
        if self.config.buffer_size < (least := 4 * self.env.num_envs):
            raise UsageError(
                f"A buffer_size of {self.config.buffer_size:,} is too small for "
                f"{self.env.num_envs:,} games. Use at least {least:,}."
            )

    def set_env(self, env: Any) -> None:
        super().set_env(env)
        self.replay.break_off()

    def state(self) -> State:
        state = super().state()
        state.training.update(prefixed("replay", self.replay.state()))
        return state

    def restore(self, state: State) -> bool:
        games_go_on = super().restore(state)
        self.replay.restore(section("replay", state.training), games_go_on)
        return games_go_on


class FourWayDeepQ(DeepQ):
    """DQN that only moves the army up, down, left or right."""

    def action_set(self) -> ActionSet:
        return FourWays(self.network.interface)

    def check(self) -> None:
        if not hasattr(self.env.interface, "functions"):
            raise UsageError("deepq-4way is for maps. In a Gymnasium env, use deepq.")
        if FUNCTIONS.select_army.id not in self.network.interface.functions:
            raise UsageError(
                "deepq-4way moves an army, and this map has none to select. Use deepq."
            )
        if self.teacher is not None:
            raise UsageError("deepq-4way cannot imitate a teacher. Use --teacher none.")
        super().check()
