"""A batch of observations as the scripts read it, and their way of choosing an action."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player, PlayerRelative

from sc2agents.spec.actions import FUNCTIONS, Actions
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.units import unit_pixels

Mask = NDArray[np.bool_]
Points = NDArray[np.float64]  # [..., (x, y)]: world units right of and below the screen's centre.


class Rule(NamedTuple):
    applies: Mask | bool  # [game]
    function: str
    arguments: dict[str, Any]


def when(applies: Mask | bool, function: str, **arguments: Any) -> Rule:
    return Rule(applies, function, arguments)


def distances(these: Points, those: Points) -> NDArray[np.float64]:
    offsets = these - those
    return np.hypot(offsets[..., 0], offsets[..., 1])


class Scene:
    """Arrays about units are [game, row]."""

    def __init__(self, observation: Observation, interface: Interface) -> None:
        self._observation, self._interface, self._layout = observation, interface, interface.actions
        self._size = interface.screen_size
        self.pixel = CAMERA_WIDTH / self._size.width  # In world units.
        self._centre = (np.array(self._size) - 1) / 2
        # Most rows are spare. Those come last, so only the rows that some game uses are kept.
        used = np.count_nonzero(observation["units"][..., FeatureUnit.unit_type], axis=1)
        self._units = observation["units"][:, : max(used.max(), 1)]
        self.games = np.arange(len(self._units))
        self.pixels = unit_pixels(self._units, interface)
        self.points: Points = (self.pixels - self._centre) * self.pixel
        self.own: Mask = self[FeatureUnit.alliance] == PlayerRelative.SELF
        self.neutral: Mask = self[FeatureUnit.alliance] == PlayerRelative.NEUTRAL
        self.enemy: Mask = self[FeatureUnit.alliance] == PlayerRelative.ENEMY
        self.selected: Mask = self.own & (self[FeatureUnit.is_selected] > 0)

    def __getitem__(self, field: FeatureUnit) -> NDArray[np.int16]:
        return self._units[..., field]

    def of_type(self, type_id: int) -> Mask:
        mask: Mask = self[FeatureUnit.unit_type] == type_id
        return mask

    def player(self, field: Player) -> NDArray[np.int32]:
        return self._observation["player"][:, field]

    @property
    def loops_left(self) -> NDArray[np.int32]:
        return self._interface.episode_loops - self._observation["game_loop"][:, 0]

    def minimap(self, layer: str) -> NDArray[np.int16]:
        """[game, pixel]"""
        images = self._observation["minimap"][:, self._interface.minimap_layers.index(layer)]
        return images.reshape(len(images), -1)

    def can(self, function: str) -> Mask:
        mask: Mask = self._observation["available"][:, self._layout.index(function)] > 0
        return mask

    def just_did(self, function: str) -> Mask:
        mask: Mask = self._observation["last_function"][:, 0] == FUNCTIONS[function].id
        return mask

    def all_selected(self, among: Mask) -> Mask:
        return np.asarray((self.selected >= among).all(axis=1))

    def centre_of(self, among: Mask) -> Points:
        """[game, 1, (x, y)], to broadcast against `points`."""
        total = (self.pixels * among[..., None]).sum(axis=1, keepdims=True)
        mean = total / np.maximum(among.sum(axis=1), 1)[:, None, None]
        centre: Points = (mean - self._centre) * self.pixel
        return centre

    def nearest_enemy(self) -> NDArray[np.float64]:
        """Each unit's distance to it; infinite if there is none."""
        games, rows = np.nonzero(self.enemy)
        nearest = np.full(self.own.shape, np.inf)
        np.minimum.at(nearest, games, distances(self.points[games], self.points[games, rows, None]))
        return nearest

    def least(self, cost: Any, among: Mask) -> NDArray[np.int64]:
        """The pixel of the unit with the least cost. Ties go by place, never by row."""
        place = self._size.flatten(self.pixels[..., 0], self.pixels[..., 1]) / self._size.pixels
        rows = np.where(among, cost + 1e-4 * place, np.inf).argmin(axis=1)
        return np.asarray(self.pixels[self.games, rows])

    def pixel_at(self, points: Points) -> NDArray[np.int64]:
        pixels = np.rint(points / self.pixel + self._centre).clip(0, 2 * self._centre)
        return np.asarray(pixels, np.int64)

    def first(self, *rules: Rule) -> Actions:
        """In each game, the first rule that applies and is available; else no_op."""
        count = len(self.games)
        actions = self._layout.rows(count)
        for applies, function, arguments in reversed(rules):
            chosen = applies & self.can(function)
            if chosen.any():
                actions[chosen] = self._layout.rows(count, function, **arguments)[chosen]
        return actions


class Expert(ABC):
    """Keeps nothing from step to step, so it can label any state of anyone's game."""

    def __init__(self, interface: Interface) -> None:
        self.interface = interface

    def act(self, observation: Observation, first: Mask) -> Actions:
        return self.choose(Scene(observation, self.interface))

    @abstractmethod
    def choose(self, scene: Scene) -> Actions: ...
