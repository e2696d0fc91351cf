"""What the two economy scripts share: a Terran base, and goals that take a selection and an order.

A script lists its goals, most urgent first. The first one that is wanted waits for its minerals, so
nothing less urgent can spend them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import RAW_FUNCTIONS, SelectPointAct, SelectWorker
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.scripted.scene import Mask, Points, Rule, Scene, distances, when
from sc2agents.spec import minigames

_CAMERA = (32.936, 24.998)
_ALL_OF_TYPE = SelectPointAct.select_all_type
_NEARLY_TRAINED = 85  # Percent. A queue is topped up only then, which ties up the fewest minerals.


class Building(NamedTuple):
    type_id: int
    name: str  # As in PySC2's functions.
    half_side: float


COMMAND_CENTER = Building(minigames.COMMAND_CENTER, "CommandCenter", 2.5)
DEPOT = Building(minigames.DEPOT, "SupplyDepot", 1.0)
REFINERY = Building(minigames.REFINERY, "Refinery", 1.5)
BARRACKS = Building(minigames.BARRACKS, "Barracks", 1.5)
_BUILDINGS = (COMMAND_CENTER, DEPOT, REFINERY, BARRACKS)


def on_screen(places: Sequence[tuple[float, float]]) -> Points:
    """From the map's own coordinates, where y points up."""
    return np.multiply(np.subtract(places, _CAMERA), (1, -1), dtype=np.float64)


def _count(units: Mask) -> NDArray[np.int64]:
    return np.asarray(units.sum(axis=1))


class Base:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.finished = scene.own & (scene[FeatureUnit.build_progress] == 100)

    def _builders(self, building: Building) -> NDArray[np.int64]:
        order = RAW_FUNCTIONS[f"Build_{building.name}_pt"].id
        return _count(self._scene[FeatureUnit.order_id_0] == order)

    def built(self, building: Building) -> NDArray[np.int64]:
        return _count(self._scene.of_type(building.type_id) & self.finished)

    def planned(self, building: Building) -> NDArray[np.int64]:
        """Finished, or ordered. One that has lost its builder does not count."""
        return self.built(building) + self._builders(building)

    def spare_supply(self) -> NDArray[np.int64]:
        """Once the buildings that are ordered stand."""
        cap = self._scene.player(Player.food_cap) + 8 * self._builders(DEPOT)
        cap += 15 * self._builders(COMMAND_CENTER)
        return cap - self._scene.player(Player.food_used)

    def field_near(self, points: Points) -> NDArray[np.int64]:
        scene = self._scene
        return scene.least(distances(scene.points, points), scene.of_type(minigames.MINERAL_FIELD))

    def put_to_work(self, source: NDArray[np.int64]) -> list[Rule]:
        """Sends every idle SCV to the pixel `source`."""
        scene = self._scene
        idle = scene.of_type(minigames.SCV) & (scene[FeatureUnit.order_length] == 0)
        ready = scene.selected.any(axis=1) & (idle >= scene.selected).all(axis=1)
        # One that is walled in is idle again at once, so other goals get their two steps between.
        has_turn = ~(scene.just_did("Harvest_Gather_screen") | scene.just_did("select_point"))
        return [
            when(ready & has_turn, "Harvest_Gather_screen", screen=source),
            when(has_turn, "select_idle_worker", select_worker=SelectWorker.select_all),
        ]

    def train(self, wanted: Mask | bool, producer: Building, unit_name: str) -> list[Rule]:
        scene = self._scene
        queue, progress = scene[FeatureUnit.order_length], scene[FeatureUnit.order_progress_0]
        free = (queue == 0) | ((queue == 1) & (progress >= _NEARLY_TRAINED))
        free &= scene.of_type(producer.type_id) & self.finished
        wanted = wanted & (self.spare_supply() > 0) & free.any(axis=1)
        return self._pursue(when(wanted, f"Train_{unit_name}_quick"), producer.type_id)

    def rally(self, source: NDArray[np.int64]) -> list[Rule]:
        """The game does not show a rally point, so this is a last goal that is always wanted."""
        if not self._scene.offers("Rally_Workers_screen"):
            return []
        order = when(True, "Rally_Workers_screen", screen=source)
        return self._pursue(order, COMMAND_CENTER.type_id)

    def build(self, wanted: Mask, building: Building, sites: Points) -> list[Rule]:
        """On the first free site. The game picks the nearest SCV that is not building."""
        scene, free = self._scene, self._free(building, sites)
        begun = _count(scene.of_type(building.type_id) & ~self.finished)
        on_the_way = self._builders(building) > begun  # Its site still looks free.
        order = when(
            wanted & free.any(axis=1) & ~on_the_way,
            f"Build_{building.name}_screen",
            screen=scene.pixel_at(sites[free.argmax(axis=1)]),
        )
        return self._pursue(order, minigames.SCV)

    def _free(self, building: Building, sites: Points) -> Mask:
        """[game, site]"""
        scene = self._scene
        half_sides = np.sum(
            [scene.of_type(each.type_id) * each.half_side for each in _BUILDINGS], 0
        )
        games, rows = np.nonzero(half_sides)
        apart = np.abs(scene.points[games, rows, None] - sites).max(axis=2)
        # A unit's place is known to half a pixel.
        room = half_sides[games, rows, None] + building.half_side - 0.51 * scene.pixel
        blocker, site = np.nonzero(apart < room)
        free = np.ones((len(scene.games), len(sites)), bool)
        free[games[blocker], site] = False
        return free

    def _pursue(self, order: Rule, doer_type: int) -> list[Rule]:
        """Selects every unit of the type, waits until the order is on offer, and gives it."""
        scene = self._scene
        of_type = scene.of_type(doer_type)
        doers = of_type & self.finished
        wanted = order.applies & doers.any(axis=1)
        ready = wanted & scene.all_selected(doers) & (of_type >= scene.selected).all(axis=1)
        leftmost = scene.least(scene.points[..., 0], doers)
        return [
            order._replace(applies=ready),
            when(ready, "no_op"),
            when(wanted, "select_point", select_point_act=_ALL_OF_TYPE, screen=leftmost),
        ]
