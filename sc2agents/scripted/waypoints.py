"""CollectMineralShards in orders: a short leg for each Marine in turn, then a queued long one.

It walks at the nearest shard, and plays worse than the map's script. What it teaches is the habit:
left to itself, a learner stops queuing orders, or aims them at shards and never cuts a corner.
"""

import numpy as np
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.scripted.scene import Mask, distances
from sc2agents.spec.actions import Actions
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.orders import GROUPS, HEADINGS, Group

# In world units.
_TAKEN = 1.9  # A shard this near is as good as collected.
_RIVAL_COST = 3.0  # One that the other Marine is nearer to counts this much farther.
_SHORT_LEG = 4.5  # A shard within this is reached by the shortest leg.
_NEVER = 1e3


class WaypointsExpert:
    def __init__(self, interface: Interface) -> None:
        assert interface.orders
        self._move = [verb.name for verb in interface.orders.verbs].index("move")

    def act(self, observation: Observation, first: Mask) -> Actions:
        units, places = observation["units"], observation["places"]
        games, points, sides = (
            np.arange(len(units)),
            places[:, GROUPS:],
            units[..., FeatureUnit.alliance],
        )
        selected = units[..., FeatureUnit.is_selected]
        orders = (selected * units[..., FeatureUnit.order_length]).sum(axis=1)
        legal = observation["legal_who"][:, self._move] > 0
        queues = legal[:, Group.QUEUED] & (orders == 1)

        # The leftmost Marine, preferring one that is not selected.
        turn = points[..., 0] + _NEVER * (selected + 2 * ~legal[:, GROUPS:])
        next_up = GROUPS + turn.argmin(axis=1)
        who, rival = (
            np.where(queues, *pair) for pair in ((Group.QUEUED, next_up), (next_up, Group.QUEUED))
        )
        ours, theirs = (distances(points, places[games, each, None]) for each in (who, rival))
        cost = ours + _RIVAL_COST * (theirs < ours)
        cost += _NEVER * ((ours < _TAKEN) + 2 * (sides != PlayerRelative.NEUTRAL.value))
        row = cost.argmin(axis=1)

        right, down = (points[games, row] - places[games, who]).T
        heading = np.rint(np.arctan2(-down, right) / (2 * np.pi) * HEADINGS) % HEADINGS
        reach = np.where(queues, 2, ours[games, row] > _SHORT_LEG)
        where = heading + HEADINGS * reach
        return np.stack([np.full_like(who, self._move), who, where], axis=1).astype(np.int32)
