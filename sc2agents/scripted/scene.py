"""A batch of observations as the scripts read it, and their way of choosing an action."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player, PlayerRelative

from sc2agents.compat.jit import compiled
from sc2agents.spec.actions import FUNCTIONS, Actions, function_ids
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.observations import unit_pixels, used_rows

Mask = NDArray[np.bool_]
Points = NDArray[np.float64]  # [..., (x, y)]: world units right of and below the screen's centre.


class Rule(NamedTuple):
    """A function call, and the envs in which a script wants it."""

    applies: Mask | bool  # [env]
    function: str
    arguments: dict[str, Any]


def when(applies: Mask | bool, function: str, **arguments: Any) -> Rule:
    """Returns the rule to call `function` where `applies`, [env]."""
    return Rule(applies, function, arguments)


def distances(these: Points, those: Points) -> NDArray[np.float64]:
    """Returns the distances between points, [..., (x, y)], that broadcast."""
    offsets = these - those
    return np.sqrt(offsets[..., 0] ** 2 + offsets[..., 1] ** 2)


@compiled
def _nearest(points: Points, among: Mask) -> NDArray[np.float64]:
    squared = np.full(among.shape, np.inf)
    for env in range(len(among)):
        for other in range(among.shape[1]):
            for row in range(among.shape[1] if among[env, other] else 0):
                x = points[env, row, 0] - points[env, other, 0]
                y = points[env, row, 1] - points[env, other, 1]
                squared[env, row] = min(squared[env, row], x * x + y * y)
    return np.asarray(np.sqrt(squared))


class Scene:
    """A batch of observations as the scripts read it. Arrays about units are [env, row]."""

    def __init__(self, observation: Observation, interface: Interface) -> None:
        self._observation, self._interface, self._layout = observation, interface, interface.actions
        self._size = interface.screen_size
        self.pixel = CAMERA_WIDTH / self._size.width  # In world units.
        self._centre = (np.array(self._size) - 1) / 2
        self._units = used_rows(observation["units"])
        self.envs = np.arange(len(self._units))
        self.pixels = unit_pixels(self._units, interface)
        self.points: Points = (self.pixels - self._centre) * self.pixel
        # NumPy is slow to compare with an enum, which it does not take for a plain integer.
        self.own: Mask = self[FeatureUnit.alliance] == PlayerRelative.SELF.value
        self.neutral: Mask = self[FeatureUnit.alliance] == PlayerRelative.NEUTRAL.value
        self.enemy: Mask = self[FeatureUnit.alliance] == PlayerRelative.ENEMY.value
        self.selected: Mask = self.own & (self[FeatureUnit.is_selected] > 0)

    def __getitem__(self, field: FeatureUnit) -> NDArray[np.int16]:
        return np.ascontiguousarray(self._units[..., field])

    def of_type(self, type_id: int) -> Mask:
        """Returns which units are of that type."""
        mask: Mask = self[FeatureUnit.unit_type] == type_id
        return mask

    def player(self, field: Player) -> NDArray[np.int32]:
        """Returns one of the player's numbers, [env]."""
        return self._observation["player"][:, field]

    @property
    def loops_left(self) -> NDArray[np.int32]:
        """The game loops until the time limit, [env]."""
        return self._interface.episode_loops - self._observation["game_loop"][:, 0]

    def minimap(self, layer: str) -> NDArray[np.int16]:
        """Returns a layer of the minimap, [env, pixel]."""
        images = self._observation["minimap"][:, self._interface.minimap_layers.index(layer)]
        return images.reshape(len(images), -1)

    def offers(self, *functions: str) -> bool:
        """Whether the agent has these at all. A script plays better with some that it can lack."""
        return set(function_ids(*functions)) <= set(self._interface.functions)

    def can(self, function: str) -> Mask:
        """Returns where a function is available, [env]."""
        mask: Mask = self._observation["available"][:, self._layout.index(function)] > 0
        return mask

    def just_did(self, function: str) -> Mask:
        """Returns where that was the last function, [env]."""
        mask: Mask = self._observation["last_function"][:, 0] == FUNCTIONS[function].id
        return mask

    def all_selected(self, among: Mask) -> Mask:
        """Returns where all of those units are selected, [env]."""
        return np.asarray((self.selected >= among).all(axis=1))

    def centre_of(self, among: Mask) -> Points:
        """Returns those units' centre as [env, 1, (x, y)], to broadcast against `points`."""
        total = among[:, None].astype(np.float64) @ self.pixels
        mean = total / np.maximum(among.sum(axis=1), 1)[:, None, None]
        centre: Points = (mean - self._centre) * self.pixel
        return centre

    def nearest_enemy(self) -> NDArray[np.float64]:
        """Returns each unit's distance to the nearest enemy; infinite if there is none."""
        return np.asarray(_nearest(self.points, self.enemy))

    def least(self, cost: NDArray[Any] | float, among: Mask) -> NDArray[np.int64]:
        """Returns the pixel, [env, (x, y)], of the unit with the least cost.

        Ties go by place, never by row.
        """
        place = self._size.flatten(self.pixels[..., 0], self.pixels[..., 1]) / self._size.pixels
        rows = np.where(among, cost + 1e-4 * place, np.inf).argmin(axis=1)
        return np.asarray(self.pixels[self.envs, rows])

    def pixel_at(self, points: Points) -> NDArray[np.int64]:
        """Returns the screen's pixels nearest to `points`."""
        pixels = np.rint(points / self.pixel + self._centre).clip(0, 2 * self._centre)
        return np.asarray(pixels, np.int64)

    def first(self, *rules: Rule) -> Actions:
        """Returns for each env the first rule that applies and is available, or else no_op."""
        count = len(self.envs)
        actions = self._layout.rows(count)
        for applies, function, arguments in reversed(rules):
            chosen = applies & self.can(function)
            if chosen.any():
                actions[chosen] = self._layout.rows(count, function, **arguments)[chosen]
        return actions


class Expert(ABC):
    """A script. It keeps nothing from step to step, so it can label any state of anyone's env."""

    def __init__(self, interface: Interface) -> None:
        self.interface = interface

    def act(self, observation: Observation, first: Mask) -> Actions:
        return self.choose(Scene(observation, self.interface))

    @abstractmethod
    def choose(self, scene: Scene) -> Actions:
        """Returns an action for each env."""
