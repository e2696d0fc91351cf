"""FindAndDefeatZerglings: circle the field by the minimap, and attack whatever comes into sight."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import PlayerRelative

from sc2agents.scripted.scene import Expert, Points, Scene, distances, when
from sc2agents.spec.actions import Actions
from sc2agents.spec.interface import Interface

_SIDES = PlayerRelative.SELF, PlayerRelative.ENEMY
_MAP_SIZE = 64
_FIELD_CENTRE = (32, 36)  # From the minimap's top left corner.


class Tuning(NamedTuple):
    """Distances are in world units, from the field's centre."""

    half_width: float = 16.0  # The circuit is a rectangle,
    half_height: float = 10.0
    lead: float = 0.4  # and the Marines aim this many radians ahead on it.
    outer: float = 0.5  # A Zergling counts this much nearer per unit from the centre.


class HuntExpert(Expert):
    tuning = Tuning()

    def __init__(self, interface: Interface) -> None:
        super().__init__(interface)
        size = interface.minimap_size
        self._pixels = np.stack(size.unflatten(np.arange(size.pixels)), axis=-1)
        self._pixel = _MAP_SIZE / np.array(size)
        self._points = (self._pixels + 0.5) * self._pixel - _FIELD_CENTRE

    def choose(self, scene: Scene) -> Actions:
        tuning, minimap = self.tuning, scene.minimap("player_relative")
        marines, zerglings = (minimap == side.value for side in _SIDES)
        army = marines @ self._points / np.maximum(marines.sum(axis=1, keepdims=True), 1)

        games, places = np.nonzero(zerglings)
        seen = self._points[places]
        cost = np.full(minimap.shape, np.inf)
        outlying = distances(seen, np.zeros(2))  # Those would be left for a whole lap.
        cost[games, places] = distances(seen, army[games]) - tuning.outer * outlying
        return scene.first(
            when(
                zerglings.any(axis=1), "Attack_minimap", minimap=self._pixels[cost.argmin(axis=1)]
            ),
            when(True, "Attack_minimap", minimap=self._next_on_circuit(army)),
            when(True, "select_army"),
        )

    @property
    def _circuit(self) -> tuple[float, float]:
        return self.tuning.half_width, self.tuning.half_height

    def _bearing(self, points: Points) -> NDArray[np.float64]:
        scaled = points / self._circuit
        return np.arctan2(scaled[:, 1], scaled[:, 0])

    def _next_on_circuit(self, army: Points) -> NDArray[np.float64]:
        bearing = self._bearing(army) + self.tuning.lead
        heading = np.stack([np.cos(bearing), np.sin(bearing)], axis=-1)
        goal = heading / np.abs(heading).max(axis=1, keepdims=True) * self._circuit
        return np.asarray((goal + _FIELD_CENTRE) // self._pixel)
