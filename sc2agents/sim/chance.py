"""Each game's own random stream (SplitMix64)."""

import numpy as np

from sc2agents.sim.jit import kernel
from sc2agents.sim.state import Area, Game

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)


@kernel
def uniform(game: Game, low: float, high: float) -> float:
    game.random_state += _INCREMENT
    bits = game.random_state
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    bits ^= bits >> np.uint64(31)
    return low + (high - low) * float(bits >> np.uint64(11)) * 2.0**-53


@kernel
def below(game: Game, count: int) -> int:
    return int(uniform(game, 0.0, float(count)))


@kernel
def point_in(game: Game, area: Area) -> tuple[float, float]:
    return uniform(game, area.left, area.right), uniform(game, area.bottom, area.top)
