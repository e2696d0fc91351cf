"""Draws the constants that the real game's data files do not settle, anew for each episode."""

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.scenarios.catalog import uncertain_rules

SPREAD = 0.25  # Either way, as a share of the constant.


def vary_rules(games: NDArray[np.void], chosen: NDArray[np.bool_]) -> None:
    """The draws follow from each game's own random stream, and leave it as it is."""
    usual = uncertain_rules()
    for index in np.flatnonzero(chosen):
        random = np.random.default_rng(int(games["random_state"][index]))
        factors = random.uniform(1 - SPREAD, 1 + SPREAD, len(usual))
        for (name, value), factor in zip(usual.items(), factors, strict=True):
            column = games["rules"][name]
            column[index] = round(value * factor) if column.dtype.kind == "i" else value * factor
