"""Actor-critic with a Kronecker-factored trust region (arXiv 1708.05144)."""

import tensorflow as tf

from sc2agents.algorithms.a2c import A2C
from sc2agents.algorithms.base import Metrics
from sc2agents.algorithms.configs import ACKTRConfig
from sc2agents.algorithms.ppo import PolicyOutput
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Compiled, Tensors
from sc2agents.networks.heads import draw_seed
from sc2agents.rl.kfac import KFAC
from sc2agents.rl.rollouts import Batch, Rollout, flatten_batch

_UPDATES_BETWEEN_INVERSES = 10


class ACKTR(A2C):
    """A2C with a natural gradient, for networks of `Dense` and `Conv2D` layers."""

    config_class = ACKTRConfig
    config: ACKTRConfig
    optimizer: KFAC

    def make_optimizer(self) -> KFAC:
        weights = {n: each for n, each in self.network.named_variables.items() if each.trainable}
        optimizer = KFAC(self.network, weights, self.config.damping, self.config.max_kl)
        self._invert = Compiled(optimizer.invert)

        def check_layers(inputs: Tensors) -> None:
            with optimizer.recording():  # It refuses a layer that is called twice.
                self.build(inputs)

        self.network.trace(check_layers)
        return optimizer

    def update(self, rollout: Rollout) -> Metrics:
        batch = flatten_batch(self.make_batch(rollout))
        metrics = self.gradient_step(batch | {"seed": draw_seed(self.random)})
        if int(self.optimizer.updates) % _UPDATES_BETWEEN_INVERSES == 1:
            self._invert()
        return metrics

    def split(self, batch: Batch) -> list[tuple[Batch, float]]:
        return [(batch, 1.0)]  # The Fisher factors need all of it.

    def gradients(self, batch: Batch) -> tuple[list[tf.Tensor], Tensors]:
        """Returns the loss's gradients and metrics, and updates the Fisher factors on the way."""
        with tf.GradientTape(persistent=True) as tape:
            with self.optimizer.recording() as (inputs, outputs):
                output = self.forward(batch)
            loss, metrics = self.loss(batch, output)
            loss += sum(self.network.losses)
            likelihood = _sampled_log_likelihood(output, batch["on_policy"], batch["seed"])
        output_gradients = tape.gradient(likelihood, outputs, unconnected_gradients="zero")
        samples = tf.reduce_sum(tf.cast(batch["on_policy"], tf.float32))
        self.optimizer.measure(inputs, output_gradients, samples)
        return self.gradients_of(loss, tape), metrics

    def check(self) -> None:
        super().check()
        if self.network.memory_shape:
            raise UsageError("acktr cannot train a recurrent network. Use a2c, ppo or a3c.")


def _sampled_log_likelihood(
    output: PolicyOutput, on_policy: tf.Tensor, seed: tf.Tensor
) -> tf.Tensor:
    """Sums the log-likelihoods of the actions played, and of values with unit Gaussian noise."""
    noise = tf.random.stateless_normal(output.values.shape, seed)
    # `noise * values` has the gradient of the log-likelihood of a target drawn at `values + noise`.
    return tf.reduce_sum(tf.where(on_policy, output.log_probs + noise * output.values, 0.0))
