"""Returns, advantages and targets.

Arrays are [time, env] unless a docstring says otherwise, and entry t belongs to the step taken at
time t. A `terminated` step ends the return. A `truncated` one is bootstrapped.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def order_rewards(rewards: Floats, step_rewards: Floats, gamma: float) -> Floats:
    """Returns each order's `step_rewards`, [..., step], discounted to the order's start.

    `rewards` that a wrapper has changed are no longer the sum of those, and stay as they are.
    """
    discounted = step_rewards @ gamma ** np.arange(step_rewards.shape[-1], dtype=np.float32)
    return np.where(np.isclose(rewards, step_rewards.sum(axis=-1)), discounted, rewards)


def potential_shaping(
    potentials: Floats, next_potentials: Floats, terminated: Flags, discounts: float | Floats
) -> Floats:
    """Returns `discounts * phi' - phi`, a reward that leaves the best policy as it is.

    The potential is 0 once an episode has terminated, so an episode's discounted shaping sums to
    minus its first potential, whatever was done (Ng, Harada and Russell, 1999). A truncated
    episode keeps its potential, since the value that is bootstrapped there takes it back.
    """
    return discounts * np.where(terminated, 0, next_potentials) - potentials


def generalized_advantages(
    rewards: Floats,
    values: Floats,
    next_values: Floats,
    terminated: Flags,
    truncated: Flags,
    gamma: float | Floats,
    gae_lambda: float,
) -> Floats:
    """Returns GAE's advantages (arXiv 1506.02438).

    `next_values[t]` is the value of the state that step t led to, before any reset. With a
    `gae_lambda` of 1, adding `values` gives n-step returns.
    """
    assert rewards.shape == values.shape == next_values.shape == terminated.shape == truncated.shape
    td_errors = rewards + gamma * np.where(terminated, 0, next_values) - values
    decays = gamma * gae_lambda * ~(terminated | truncated)
    advantages = np.array(td_errors, np.float32)
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += decays[time] * advantages[time + 1]
    return advantages


def n_step_returns(
    rewards: Floats, next_values: Floats, terminated: Flags, truncated: Flags, gamma: float
) -> Floats:
    """Returns the discounted rewards from each step to the end of its episode or of the rollout.

    `next_values` is read only at truncations and at the last step.
    """
    is_bootstrapped = truncated.copy()
    is_bootstrapped[-1] = True
    bootstraps = np.where(is_bootstrapped, next_values, 0)
    no_values = np.zeros_like(rewards)
    return generalized_advantages(rewards, no_values, bootstraps, terminated, truncated, gamma, 1.0)


def v_trace(
    rewards: Floats,
    values: Floats,
    next_values: Floats,
    terminated: Flags,
    truncated: Flags,
    ratios: Floats,
    gamma: float | Floats,
    trace_lambda: float = 1.0,
) -> tuple[Floats, Floats]:
    """Returns V-trace's advantages and value targets (arXiv 1802.01561), with both clips at 1.

    `ratios` are the actions' probabilities under the learner's policy over the behaviour policy's.
    """
    clipped = np.minimum(ratios, 1)
    td_errors = rewards + gamma * np.where(terminated, 0, next_values) - values
    decays = gamma * trace_lambda * ~(terminated | truncated)
    advantages = np.array(clipped * td_errors, np.float32)
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += clipped[time] * decays[time] * advantages[time + 1]
    # With equal clips, the paper's advantage is also its target's correction to the value.
    return advantages, values + advantages


def standardized(values: Floats, mask: Flags) -> Floats:
    """Returns `values` with mean 0 and deviation 1 over `mask`. A lone entry stays as it is."""
    sample = values[mask]
    return (values - sample.mean()) / (sample.std() + 1e-6) if sample.size > 1 else values


def standardized_under_weights(advantages: Floats, weights: Floats, mask: Flags) -> Floats:
    """Standardises advantages that are already multiplied by their importance `weights`.

    The baseline is subtracted inside the weights. Clipped weights would turn any other offset into
    a push along the policy's latest change, or against it.
    """
    baseline = advantages[mask].sum() / (weights[mask].sum() + 1e-6)
    centred = advantages - baseline * weights
    return np.asarray(centred / (centred[mask].std() + 1e-6), np.float32)


# The teams' targets are in TensorFlow, so that they are compiled along with the loss.


def td_lambda_targets(
    rewards: tf.Tensor,
    values: tf.Tensor,
    played: tf.Tensor,
    terminated: tf.Tensor,
    gamma: float,
    td_lambda: float,
) -> tf.Tensor:
    """Returns TD(lambda) targets, [time, batch, ...], for episodes laid end to end in time.

    `values[t]` is the target network's value of the state before step t. A row that was not
    `played` is padding, or the last observation of a truncated episode, whose value ends that
    episode's return. A `td_lambda` of 0 gives one-step targets.
    """

    def step_back(
        later: tuple[tf.Tensor, ...], now: tuple[tf.Tensor, ...]
    ) -> tuple[tf.Tensor, ...]:
        _, bootstrap = later
        reward, value, was_played, has_ended = now
        target = reward + tf.where(has_ended, 0.0, gamma * bootstrap)
        return target, tf.where(was_played, td_lambda * target + (1 - td_lambda) * value, value)

    zeros = tf.zeros_like(values[0])
    steps = rewards, values, played, terminated
    targets, _ = tf.scan(step_back, steps, (zeros, zeros), reverse=True)
    return targets


def fill_dead_agent_values(values: tf.Tensor, alive: tf.Tensor) -> tf.Tensor:
    """Returns `values`, [batch, agent], with the mean of the living in each dead agent's place.

    The reward is the team's, so an agent's return goes on after its death. Ending it there would
    teach it to hide, and its own value is untrained once it is out of the loss.
    """
    total = tf.reduce_sum(tf.where(alive, values, 0.0), axis=1, keepdims=True)
    count = tf.reduce_sum(tf.cast(alive, tf.float32), axis=1, keepdims=True)
    return tf.where(alive, values, total / tf.maximum(count, 1.0))
