"""One seed gives separate random streams for each purpose and each game."""

from enum import IntEnum

import numpy as np

MAX_SEED = 2**32 - 1


class Purpose(IntEnum):
    TRAINING = 0
    CHOOSING_BEST = 1
    REPORTING = 2
    LEARNER = 3  # Weights, sampled actions and minibatches.


def derive_seeds(seed: int, purpose: Purpose, count: int, *branch: int) -> list[int]:
    """32-bit seeds, as the protocol takes them. The first ones don't depend on `count`."""
    seeds: list[int] = (
        np.random.SeedSequence(seed, spawn_key=(purpose, *branch)).generate_state(count).tolist()
    )
    return seeds
