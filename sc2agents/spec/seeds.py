"""One seed gives separate random streams for each purpose and each game."""

from enum import IntEnum

import numpy as np

MAX_SEED = 2**32 - 1


class Purpose(IntEnum):
    """What a stream of random numbers is for. No two purposes share episodes."""

    TRAINING = 0
    CHOOSING_BEST = 1
    REPORTING = 2
    LEARNER = 3  # Weights, sampled actions and minibatches.
    EPISODE = 4


def derive_seeds(seed: int, purpose: Purpose, count: int, *branch: int) -> list[int]:
    """Returns 32-bit seeds, as the protocol takes them. The first ones don't depend on `count`."""
    seeds: list[int] = (
        np.random.SeedSequence(seed, spawn_key=(purpose, *branch)).generate_state(count).tolist()
    )
    return seeds


def episode_seed(seed: int, episode: int) -> int:
    """Returns the seed of an episode that is a new game. It is the same on every backend."""
    return derive_seeds(seed, Purpose.EPISODE, 1, episode)[0] if episode else seed
