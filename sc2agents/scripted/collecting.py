"""The scripts for MoveToBeacon and CollectMineralShards."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.compat.jit import compiled
from sc2agents.scripted.scene import Expert, Mask, Points, Scene, distances, when
from sc2agents.spec.actions import Actions
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.orders import GROUPS, HEADINGS, Group


class BeaconExpert(Expert):
    """MoveToBeacon: select the Marine, then walk straight at the beacon."""

    def choose(self, scene: Scene) -> Actions:
        beacon = scene.least(0, scene.neutral)
        return scene.first(when(True, "Move_screen", screen=beacon), when(True, "select_army"))


_MARINE_SPEED = 0.140625  # World units per loop.
_STEPS_PER_ORDER = 4
_HEADINGS = 32
_FIELD = (-10.5, 10.5, -10.5, 4.5)  # Left, right, top and bottom, from the screen's centre.


class ShardsTuning(NamedTuple):
    """The parameters of `ShardsExpert`, found by search. Distances are in world units."""

    reach: float = 1.3  # A shard this near to the path counts as collected.
    delay: float = 0.02  # The worth that it loses per unit walked before that.
    rivalry: float = 1.6  # How fast its worth falls as the other Marine gets nearer to it.
    outlying: float = 0.12  # The worth that it gains per unit from the shards' centre.
    pull: float = 0.11  # The worth of ending up near the shards that are left,
    pull_range: float = 2.6  # and the distance over which that fades.


class ShardsExpert(Expert):
    """CollectMineralShards: order the Marines in turn, each along the heading that sweeps up most.

    Selecting and ordering take a step each, so a Marine walks four steps between orders. Aiming
    through shards, not at them, keeps it walking for all four.
    """

    tuning = ShardsTuning()

    def choose(self, scene: Scene) -> Actions:
        marines, selected = scene.own, scene.selected
        just_ordered = scene.just_did("Move_screen") & (marines.sum(axis=1) > 1)
        moves = (selected.sum(axis=1) == 1) & ~just_ordered
        stride = max(_MARINE_SPEED * self.interface.step_mul * _STEPS_PER_ORDER, 2.0)
        goals = _choose_goals(
            scene.points, scene.neutral, marines, selected & moves[:, None], stride, self.tuning
        )
        # The leftmost Marine, preferring one that is not selected.
        next_up = scene.least(scene.points[..., 0] + CAMERA_WIDTH * selected, marines)
        return scene.first(
            when(moves, "Move_screen", screen=scene.pixel_at(goals)),
            when(True, "select_point", screen=next_up),
        )


class ShardsArmyExpert(Expert):
    """Walks both Marines to the nearest shard, which never calls for a precise click."""

    def choose(self, scene: Scene) -> Actions:
        nearest = scene.least(distances(scene.points, scene.centre_of(scene.own)), scene.neutral)
        return scene.first(
            when(scene.all_selected(scene.own), "Move_screen", screen=nearest),
            when(True, "select_army"),
        )


@compiled
def _choose_goals(
    points: Points, shards: Mask, marines: Mask, movers: Mask, stride: float, tuning: ShardsTuning
) -> Points:
    """Returns where each env's one mover should walk, [env, (x, y)]. The masks are [env, row]."""
    goals = np.zeros((len(points), 2))
    for env in range(len(points)):
        for row in np.nonzero(movers[env])[0]:
            x, y = points[env, row]
            targets = points[env][shards[env]]
            worth = _worth(targets, x, y, points[env][marines[env] & ~movers[env]], tuning)
            goals[env] = _best_goal(targets, worth, x, y, stride, tuning)
    return goals


@compiled
def _distance(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@compiled
def _worth(
    shards: Points, x: float, y: float, partners: Points, tuning: ShardsTuning
) -> NDArray[np.float64]:
    """A shard is worth more if it is ours to take, and if leaving it would mean a long way back."""
    worth = np.ones(len(shards))
    centre_x = shards[:, 0].sum() / max(len(shards), 1)
    centre_y = shards[:, 1].sum() / max(len(shards), 1)
    for index, (shard_x, shard_y) in enumerate(shards):
        worth[index] += tuning.outlying * _distance(shard_x - centre_x, shard_y - centre_y)
        for partner_x, partner_y in partners:
            lead = _distance(shard_x - partner_x, shard_y - partner_y) - _distance(
                shard_x - x, shard_y - y
            )
            worth[index] /= 1 + math.exp(-tuning.rivalry * lead)
    return worth


@compiled
def _best_goal(
    shards: Points,
    worth: NDArray[np.float64],
    x: float,
    y: float,
    stride: float,
    tuning: ShardsTuning,
) -> tuple[float, float]:
    left, right, top, bottom = _FIELD
    best, best_value = (x, y), -math.inf
    for heading in range(_HEADINGS):
        angle = 2 * math.pi * heading / _HEADINGS
        goal_x = min(max(x + stride * math.cos(angle), left), right)
        goal_y = min(max(y + stride * math.sin(angle), top), bottom)
        value = _value_of_walk(shards, worth, x, y, goal_x - x, goal_y - y, tuning)
        if value > best_value:
            best, best_value = (goal_x, goal_y), value
    return best


@compiled
def _value_of_walk(
    shards: Points,
    worth: NDArray[np.float64],
    x: float,
    y: float,
    by_x: float,
    by_y: float,
    tuning: ShardsTuning,
) -> float:
    walk = max(_distance(by_x, by_y), 1e-6)
    value = 0.0
    for index in range(len(shards)):
        to_x, to_y = shards[index, 0] - x, shards[index, 1] - y
        along = min(max((to_x * by_x + to_y * by_y) / walk, 0.0), walk)
        if _distance(to_x - by_x * along / walk, to_y - by_y * along / walk) <= tuning.reach:
            value += worth[index] * (1 - tuning.delay * along)
        else:
            left_over = _distance(to_x - by_x, to_y - by_y)
            value += tuning.pull * worth[index] / (1 + (left_over / tuning.pull_range) ** 2)
    return value


# In world units.
_TAKEN = 1.9  # A shard this near is as good as collected.
_RIVAL_COST = 3.0  # One that the other Marine is nearer to counts this much farther.
_SHORT_LEG = 4.5  # A shard within this is reached by the shortest leg.
_NEVER = 1e3


class WaypointsExpert:
    """CollectMineralShards in orders: a short leg for each Marine in turn, then a queued long one.

    It walks at the nearest shard, and plays worse than the map's script. What it teaches is the
    habit: left to itself, a learner stops queuing orders, or aims them at shards and never cuts a
    corner.
    """

    def __init__(self, interface: Interface) -> None:
        assert interface.orders
        self._move = [verb.name for verb in interface.orders.verbs].index("move")

    def act(self, observation: Observation, first: Mask) -> Actions:
        units, places = observation["units"], observation["places"]
        envs, points, sides = (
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
        ours, theirs = (distances(points, places[envs, each, None]) for each in (who, rival))
        cost = ours + _RIVAL_COST * (theirs < ours)
        cost += _NEVER * ((ours < _TAKEN) + 2 * (sides != PlayerRelative.NEUTRAL.value))
        row = cost.argmin(axis=1)

        right, down = (points[envs, row] - places[envs, who]).T
        heading = np.rint(np.arctan2(-down, right) / (2 * np.pi) * HEADINGS) % HEADINGS
        reach = np.where(queues, 2, ours[envs, row] > _SHORT_LEG)
        where = heading + HEADINGS * reach
        return np.stack([np.full_like(who, self._move), who, where], axis=1).astype(np.int32)
