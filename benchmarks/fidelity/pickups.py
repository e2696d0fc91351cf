"""How near a Marine is when a shard vanishes, read off the same pixels in both games."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.fidelity import recordings
from benchmarks.fidelity.rows import Row, fitted, near
from benchmarks.fidelity.stage import Kind, Stage
from sc2agents.sim.enums import NEUTRAL, Command
from sc2agents.spec.interface import ALL_SCREEN_LAYERS

PIXELS_PER_UNIT = 3.5
REPLAYS = 4  # Of each run. The count of one replay of all varies by about 6.
_SHARD = np.array([[0, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0]], bool)
_MARINE = np.ones((3, 3), bool)
_OWN, _NEUTRAL = 1, 3


def _centres(pixels: Any, stamp: Any) -> Any:
    """[unit, (row, column)] of every whole stamp in a mask."""
    whole = sliding_window_view(pixels, stamp.shape)[..., stamp].all(axis=-1)
    return np.argwhere(whole) + len(stamp) / 2


def _distances(frames: Any) -> Iterator[float]:
    for before, after in itertools.pairwise(frames):
        marines = _centres(after == _OWN, _MARINE)
        for shard in _centres((before != 0) & (after == 0), _SHARD):
            if len(marines):  # A Marine that is partly hidden has no whole stamp.
                yield np.linalg.norm(marines - shard, axis=1).min() / PIXELS_PER_UNIT


def _replayed(frames: Any, clicks: Any, seed: int) -> Iterator[Any]:
    """The recorded run's first frame, then its clicks."""
    stage = Stage("CollectMineralShards", seed)

    def world(row: float, column: float) -> tuple[float, float]:
        return 33 + (column - 42) / PIXELS_PER_UNIT, 25 - (row - 42) / PIXELS_PER_UNIT

    marines = [stage.add(Kind.Marine, *world(*at)) for at in _centres(frames[0] == _OWN, _MARINE)]
    for at in _centres(frames[0] == _NEUTRAL, _SHARD):
        stage.add(Kind.MineralShard, *world(*at), NEUTRAL)
    for _, x, y, *_ in clicks:
        if x >= 0:
            stage.order(marines, Command.MOVE, world(y + 0.5, x + 0.5))
        stage.run(1)
        yield stage.observe()["screen"][ALL_SCREEN_LAYERS.index("player_relative")]


def pickups() -> Iterator[Row]:
    recorded = recordings.shard_runs()
    runs = list(zip(recorded["player_relative"], recorded["args"], strict=True))
    real = [distance for frames, _ in runs for distance in _distances(frames)]
    replays = (_replayed(*run, seed) for seed, run in enumerate(runs * REPLAYS))
    ours = [distance for frames in replays for distance in _distances(frames)]
    collected = "25 recorded runs on CollectMineralShards, replayed: shards collected"
    distance = "The same: mean distance to the Marine as a shard vanishes"
    yield from fitted(
        near(collected, len(real), len(ours) / REPLAYS, 0.1),
        near(distance, np.mean(real), np.mean(ours), 0.1, digits=2),
    )
