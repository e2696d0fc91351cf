"""What the selection would pick up on a walk towards each shard, and just left or right of it.

This is the objective by which our script for CollectMineralShards chooses its headings. A run that
reads it is not free of the script's knowledge, even with no teacher.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.networks.entity.unit_rows import DISTANCE
from sc2agents.spec.compiled import compiled

SWEEP = np.dtype([(name, np.float32) for name in ("swept", "outlying", "left_near")])
_SIDES = (-1, 0, 1)
# In world units.
_WALK = 4.5  # Between two orders to one Marine.
_PICKUP = 1.3
_ASIDE = 1.0  # How far a side lane passes from its shard.
_NEAR = 2.6
_SHARD = np.dtype([(name, np.float32) for name in ("x", "y", "claim", "outlying")])


def sweeps_of(rows: NDArray[np.void]) -> NDArray[np.float32]:
    """[game, row, figure], from `unit_rows.ROW`s."""
    sweeps = np.zeros((*rows.shape, len(_SIDES)), SWEEP)
    _sweep_games(rows, np.empty(rows.shape[1], _SHARD), sweeps)
    return sweeps.view(np.float32)


@compiled
def _sweep_games(rows: Any, shards: Any, sweeps: Any) -> None:
    for game in range(len(rows)):
        count = 0
        for row in rows[game]:
            if _is_shard(row):
                _place(row, shards[count])
                count += 1
        for index, row in enumerate(rows[game]):
            if _is_shard(row):
                turn = math.asin(min(_ASIDE / (DISTANCE * row.selection.distance), 0.6))
                for lane, side in enumerate(_SIDES):
                    angle = math.atan2(row.selection.y, row.selection.x) + side * turn
                    _sweep(
                        shards[:count], math.cos(angle), math.sin(angle), sweeps[game, index, lane]
                    )


@compiled
def _is_shard(row: Any) -> bool:
    return bool(row.present and not row.own and row.selection.distance)


@compiled
def _place(row: Any, shard: Any) -> None:
    """As seen from the selection. It has a claim to those that it is nearer to than its partner."""
    distance = DISTANCE * row.selection.distance
    lead = DISTANCE * row.partner.distance - distance if row.partner.nearness else math.inf
    shard.x, shard.y = distance * row.selection.x, distance * row.selection.y
    shard.claim, shard.outlying = min(max(0.5 + lead / 3, 0), 1), row.kin.distance


@compiled
def _sweep(shards: Any, heading_x: float, heading_y: float, sweep: Any) -> None:
    swept = outlying = left_near = 0.0
    for shard in shards:
        along = min(max(shard.x * heading_x + shard.y * heading_y, 0), _WALK)
        missed_by = (shard.x - along * heading_x) ** 2 + (shard.y - along * heading_y) ** 2
        from_end = (shard.x - _WALK * heading_x) ** 2 + (shard.y - _WALK * heading_y) ** 2
        taken = min(max(0.5 + (_PICKUP**2 - missed_by), 0), 1)
        swept += taken * shard.claim
        outlying += taken * shard.claim * shard.outlying
        left_near += (1 - taken) * shard.claim * _NEAR**2 / (_NEAR**2 + from_end)
    sweep.swept, sweep.outlying, sweep.left_near = swept, outlying, left_near
