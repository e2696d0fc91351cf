"""Teams that need no training."""

import numpy as np
from numpy.typing import NDArray

from sc2agents.compat.jit import compiled
from sc2agents.sim.teams.tables import FIRST_MOVE, FIRST_TARGET, FIRST_TURN, MOVES, STOP

_MELEE_RANGE = 1.0
_ROUNDING = 1e-3  # Of distances in single precision.


def random_actions(available: NDArray[np.int8], random: np.random.Generator) -> NDArray[np.int64]:
    """Returns actions, [env, agent], drawn evenly among the `available`, [env, agent, action]."""
    rows = available.reshape(-1, available.shape[-1])
    return np.reshape(_pick(rows, random.random(len(rows))), available.shape[:-1])


@compiled
def _pick(rows: NDArray[np.int8], draws: NDArray[np.float64]) -> NDArray[np.int64]:
    picked = np.zeros(len(rows), np.int64)
    for index in range(len(rows)):
        count = 0
        for action in range(rows.shape[1]):
            count += rows[index, action]
        wanted, passed = int(draws[index] * count), 0
        for action in range(rows.shape[1]):
            passed += rows[index, action]
            picked[index] += passed <= wanted
    return picked


def focus_fire(
    fighters: NDArray[np.void],
    available: NDArray[np.int8],
    types: NDArray[np.void],
    first_target: int = FIRST_TARGET,
) -> NDArray[np.int64]:
    """Shoots the weakest enemy on offer, and else walks to the nearest, which it always knows.

    Melee units take the nearest too, and healers the ally who is hurt most.
    """
    agents, targets = available.shape[1], available.shape[2] - first_target
    own, shapes = fighters[:, :agents, None], types[fighters["kind"]]
    weapons, others = shapes[:, :agents, None], fighters[:, None]
    offsets = np.stack([others["x"] - own["x"], others["y"] - own["y"]], axis=-1)
    distances, is_ally = np.linalg.norm(offsets, axis=-1), np.arange(fighters.shape[1]) < agents
    can_hit = np.where(shapes["flying"][:, None], weapons["hits_air"], weapons["hits_ground"])
    suits = np.where(own["heals"], is_ally & ~others["heals"], ~is_ally & can_hit)
    suits &= others["health"] > 0

    nearest = np.where(suits, distances, np.inf).argmin(axis=2)
    toward = np.take_along_axis(offsets, nearest[..., None, None], axis=2)[:, :, 0]
    gains = np.where(available[..., FIRST_MOVE:FIRST_TURN], toward @ np.transpose(MOVES), -np.inf)
    walk = np.where(gains.max(axis=2) > -np.inf, FIRST_MOVE + gains.argmax(axis=2), STOP)

    weakest = others["health"] + others["shields"]
    costs = np.where(weapons["range"] < _MELEE_RANGE, distances, weakest)
    costs = np.where(suits, np.where(own["heals"], others["health_share"], costs), np.inf)
    # An action names an ally for a healer, and else an enemy.
    named = (np.arange(targets) + agents * ~own["heals"]).clip(max=fighters.shape[1] - 1)
    costs = np.where(available[..., first_target:], np.take_along_axis(costs, named, 2), np.inf)
    reach = np.take_along_axis(distances, named, 2) <= own["shooting_range"] + _ROUNDING
    costs = np.where(reach, costs, np.inf)  # Without `action_mask`, all are on offer.
    actions = np.where(costs.min(axis=2) < np.inf, first_target + costs.argmin(axis=2), walk)
    return np.asarray(actions * (own["health"][..., 0] > 0))
