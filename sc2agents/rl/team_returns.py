"""Targets for teams, in TensorFlow, so that they are compiled along with the loss."""

import tensorflow as tf

from sc2agents.rl.losses import Tensor


def filled_in_for_the_dead(values: Tensor, alive: Tensor) -> Tensor:
    """[sample, agent], in which a dead agent has the mean of the living agents' values.

    The reward is the team's, so an agent's return goes on after its death. Ending it there would
    teach it to hide, and its own value is untrained once it is out of the loss.
    """
    total = tf.reduce_sum(tf.where(alive, values, 0.0), axis=1, keepdims=True)
    count = tf.reduce_sum(tf.cast(alive, tf.float32), axis=1, keepdims=True)
    return tf.where(alive, values, total / tf.maximum(count, 1.0))


def lambda_returns(
    rewards: Tensor, values: Tensor, played: Tensor, terminated: Tensor, gamma: float, trace: float
) -> Tensor:
    """TD(lambda) targets, for whole episodes that follow each other along the first axis.

    A row that was not `played` is padding, or the last observation of a truncated episode, whose
    value ends that episode's return. `trace` is lambda, and 0 gives one-step targets.
    """

    def step_back(later: tuple[Tensor, Tensor], now: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        reward, value, was_played, has_ended = now
        target = reward + tf.where(has_ended, 0.0, gamma * later[1])
        return target, tf.where(was_played, trace * target + (1 - trace) * value, value)

    nothing, rows = tf.zeros_like(values[0]), (rewards, values, played, terminated)
    return tf.scan(step_back, rows, (nothing, nothing), reverse=True)[0]
