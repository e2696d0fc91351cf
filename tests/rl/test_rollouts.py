import math

import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from sc2agents.rl.rollouts import Rollout, join_rollouts

TIMES, ENVS = 5, 4
SEEN = np.float32(100 * np.arange(ENVS) + np.arange(TIMES + 1)[:, None])


def numbered_rollout(truncated, envs):
    """An input is 100 times its env plus the time, and 0.5 more before a reset."""
    seen, truncated = SEEN[:, envs], truncated[:, envs]
    final_inputs = {"seen": seen[1:][truncated] + 0.5}
    unread = dict.fromkeys(("first", "actions", "rewards", "terminated", "on_policy"), seen)
    return Rollout(
        {"seen": seen}, truncated=truncated, extras={}, final_inputs=final_inputs, **unread
    )


@settings(max_examples=30)
@given(arrays(bool, (TIMES, ENVS)))
def test_joined_shards_bootstrap_each_truncation_from_its_own_last_input(truncated):
    parts = [numbered_rollout(truncated, envs) for envs in (slice(1), slice(1, None))]
    sizes = []

    def values_after(steps, inputs):
        assert (inputs["seen"] // 1 == SEEN[1:][steps]).all()
        sizes.append(len(inputs["seen"]))
        return inputs["seen"]

    values = join_rollouts(parts).bootstrapped(SEEN[1:].copy(), values_after)
    assert (values == SEEN[1:] + 0.5 * truncated).all()
    assert sizes == [ENVS] * (1 + math.ceil(truncated.sum() / ENVS))
