"""Returns and advantages. Arrays are [time, game]; entry t belongs to the step taken at time t."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def order_rewards(rewards: Floats, step_rewards: Floats, gamma: float) -> Floats:
    """Discounts each order's `step_rewards`, [..., step], to its start.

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
    """GAE (arXiv 1506.02438). With `gae_lambda` 1, adding `values` gives n-step returns.

    `next_values[t]` is the value of the state that step t led to, before any restart. A true
    ending is worth nothing afterwards; a truncation is worth that value.
    """
    assert rewards.shape == values.shape == next_values.shape == terminated.shape == truncated.shape
    errors = rewards + gamma * np.where(terminated, 0, next_values) - values
    carries = gamma * gae_lambda * ~(terminated | truncated)
    advantages = np.array(errors, np.float32)
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += carries[time] * advantages[time + 1]
    return advantages


def n_step_returns(
    rewards: Floats, next_values: Floats, terminated: Flags, truncated: Flags, gamma: float
) -> Floats:
    """Each step's rewards up to where play ends or breaks off. Only there is `next_values` read."""
    breaks_off = truncated.copy()
    breaks_off[-1] = True
    bootstraps = np.where(breaks_off, next_values, 0)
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
    """The policy's advantages and the values' targets (arXiv 1802.01561), with both clips at 1.

    `ratios` are the actions' probabilities now over those with which they were chosen.
    """
    clipped = np.minimum(ratios, 1)
    errors = rewards + gamma * np.where(terminated, 0, next_values) - values
    carries = gamma * trace_lambda * ~(terminated | truncated)
    advantages = np.array(clipped * errors, np.float32)
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += clipped[time] * carries[time] * advantages[time + 1]
    # With equal clips, the paper's advantage is also its target's correction to the value.
    return advantages, values + advantages


def standardized(values: Floats, counted: Flags) -> Floats:
    """To mean 0 and deviation 1 over the counted entries. A single one is left as it is."""
    sample = values[counted]
    return (values - sample.mean()) / (sample.std() + 1e-6) if sample.size > 1 else values


def standardized_under_weights(advantages: Floats, weights: Floats, counted: Flags) -> Floats:
    """For advantages that hold their importance `weights`, which a baseline must stay inside.

    Clipped weights turn any offset into a push along the policy's latest change, or against it.
    Subtracting the plain mean leaves such a push, and so does leaving the critic's offset in.
    """
    baseline = advantages[counted].sum() / (weights[counted].sum() + 1e-6)
    centred = advantages - baseline * weights
    return np.asarray(centred / (centred[counted].std() + 1e-6), np.float32)
