"""Each game's own random stream (SplitMix64)."""

from typing import Any

import numpy as np

from sc2agents.sim.jit import kernel
from sc2agents.sim.state import Game

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)


@kernel
def _scramble(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return bits ^ (bits >> np.uint64(31))


@kernel
def _share(state: Any) -> float:
    return float(_scramble(state) >> np.uint64(11)) * 2.0**-53


@kernel
def uniform(game: Game, low: float, high: float) -> float:
    game.random_state += _INCREMENT
    return low + (high - low) * _share(game.random_state)


@kernel
def bits(game: Game) -> int:
    """64 of them."""
    game.random_state += _INCREMENT
    return np.int64(_scramble(game.random_state))  # type: ignore[return-value]


@kernel
def below(game: Game, count: int) -> int:
    return int(uniform(game, 0.0, float(count)))


@kernel
def branch(key: Any, number: int) -> Any:
    """The key of another stream. Streams that go by keys hold no state."""
    return _scramble(key + np.uint64(number + 1) * _INCREMENT)


@kernel
def draw_at(key: Any, index: int) -> float:
    """That draw of the key's stream, from 0 to 1."""
    return _share(key + np.uint64(index + 1) * _INCREMENT)
