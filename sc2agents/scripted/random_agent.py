"""Uniformly random play."""

import numpy as np
from numpy.typing import NDArray

from sc2agents.spec.actions import Actions
from sc2agents.spec.interface import Interface, Observation


class RandomAgent:
    """Draws an available function and then its arguments, as PySC2's `RandomAgent` does."""

    def __init__(self, interface: Interface, seed: int) -> None:
        self._sizes = np.array(interface.actions.sizes)
        self._random = np.random.default_rng(seed)

    def act(self, observation: Observation, first: NDArray[np.bool_]) -> Actions:
        games, functions = np.nonzero(observation["available"])
        counts = np.bincount(games)
        actions = self._random.integers(
            self._sizes, size=(len(counts), len(self._sizes)), dtype=np.int32
        )
        actions[:, 0] = functions[counts.cumsum() - counts + self._random.integers(counts)]
        return actions
