"""FindAndDefeatZerglings: circle the field by the minimap, and attack whatever comes into sight."""

from typing import NamedTuple

import numpy as np
from pysc2.lib.features import PlayerRelative

from sc2agents.scripted.scene import Expert, Points, Scene, distances, when
from sc2agents.spec.actions import Actions
from sc2agents.spec.interface import Interface

_SIDES = PlayerRelative.SELF, PlayerRelative.ENEMY
_MAP_SIZE = 64
_FIELD_CENTRE = (32, 36)  # From the minimap's top left corner.


class Tuning(NamedTuple):
    """Distances are in world units, from the field's centre."""

    half_width: float = 16.6  # The circuit is a superellipse
    half_height: float = 9.2
    squareness: float = 6.0  # with this exponent,
    lead: float = 0.28  # and the Marines aim this many radians ahead on it.
    outer: float = 0.55  # A Zergling counts this much nearer per unit from the centre.
    past: float = 4.0  # They aim this far past it, and so shoot it on their way.


class HuntExpert(Expert):
    tuning = Tuning()

    def __init__(self, interface: Interface) -> None:
        super().__init__(interface)
        size = interface.minimap_size
        pixels = np.stack(size.unflatten(np.arange(size.pixels)), axis=-1)
        self._pixel = _MAP_SIZE / np.array(size)
        self._points = (pixels + 0.5) * self._pixel - _FIELD_CENTRE

    def choose(self, scene: Scene) -> Actions:
        tuning, minimap = self.tuning, scene.minimap("player_relative")
        marines, zerglings = (minimap == side.value for side in _SIDES)
        army = marines @ self._points / np.maximum(marines.sum(axis=1, keepdims=True), 1)

        games, places = np.nonzero(zerglings)
        seen = self._points[places]
        cost = np.full(minimap.shape, np.inf)
        outlying = distances(seen, np.zeros(2))  # Those would be left for a whole lap.
        cost[games, places] = distances(seen, army[games]) - tuning.outer * outlying
        ahead = self._next_on_circuit(army)
        onward = (ahead - army) / np.maximum(distances(ahead, army), 1e-6)[:, None]
        past_one = self._points[cost.argmin(axis=1)] + tuning.past * onward
        goal = np.where(zerglings.any(axis=1, keepdims=True), past_one, ahead)
        return scene.first(
            when(True, "Attack_minimap", minimap=(goal + _FIELD_CENTRE) // self._pixel),
            when(True, "select_army"),
        )

    def _next_on_circuit(self, army: Points) -> Points:
        tuning = self.tuning
        half_sides = tuning.half_width, tuning.half_height
        x, y = (army / half_sides).T
        bearing = np.arctan2(y, x) + tuning.lead
        heading = np.stack([np.cos(bearing), np.sin(bearing)], axis=-1)
        radius = np.linalg.norm(heading, tuning.squareness, axis=1, keepdims=True)
        return np.asarray(heading / radius * half_sides)
