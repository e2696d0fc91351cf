"""The scripts for CollectMineralsAndGas and BuildMarines, and the Terran base that they share.

A script lists its goals, most urgent first. The first one that is wanted waits for its minerals, so
nothing less urgent can spend them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import RAW_FUNCTIONS, SelectPointAct, SelectWorker
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.scripted.scene import Expert, Mask, Points, Rule, Scene, distances, when
from sc2agents.spec import minigames
from sc2agents.spec.actions import Actions

_CAMERA = (32.936, 24.998)
_ALL_OF_TYPE = SelectPointAct.select_all_type
_NEARLY_TRAINED = 85  # Percent. A queue is topped up only then, which ties up the fewest minerals.


class Building(NamedTuple):
    """A kind of building, and half the side of its footprint."""

    type_id: int
    name: str  # As in PySC2's functions.
    half_side: float


COMMAND_CENTER = Building(minigames.COMMAND_CENTER, "CommandCenter", 2.5)
DEPOT = Building(minigames.DEPOT, "SupplyDepot", 1.0)
REFINERY = Building(minigames.REFINERY, "Refinery", 1.5)
BARRACKS = Building(minigames.BARRACKS, "Barracks", 1.5)
_BUILDINGS = (COMMAND_CENTER, DEPOT, REFINERY, BARRACKS)


def on_screen(places: Sequence[tuple[float, float]]) -> Points:
    """Returns `Points` for places in the map's own coordinates, where y points up."""
    return np.multiply(np.subtract(places, _CAMERA), (1, -1), dtype=np.float64)


def _count(units: Mask) -> NDArray[np.int64]:
    return np.asarray(units.sum(axis=1))


class Base:
    """Counts a base's buildings, and makes the rules for goals that take a select and an order."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.finished = scene.own & (scene[FeatureUnit.build_progress] == 100)

    def _builders(self, building: Building) -> NDArray[np.int64]:
        order = RAW_FUNCTIONS[f"Build_{building.name}_pt"].id
        return _count(self._scene[FeatureUnit.order_id_0] == order)

    def built(self, building: Building) -> NDArray[np.int64]:
        """Returns how many are finished, [env]."""
        return _count(self._scene.of_type(building.type_id) & self.finished)

    def planned(self, building: Building) -> NDArray[np.int64]:
        """Returns how many are finished or ordered, [env].

        One that has lost its builder does not count.
        """
        return self.built(building) + self._builders(building)

    def spare_supply(self) -> NDArray[np.int64]:
        """Returns the supply that is free once the ordered buildings stand, [env]."""
        cap = self._scene.player(Player.food_cap) + 8 * self._builders(DEPOT)
        cap += 15 * self._builders(COMMAND_CENTER)
        return cap - self._scene.player(Player.food_used)

    def field_near(self, points: Points) -> NDArray[np.int64]:
        """Returns the pixel of the mineral field nearest to `points`, [env, (x, y)]."""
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
        """Trains a unit wherever that is `wanted` and a producer is free."""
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
        """Builds on the first free site. The game picks the nearest SCV that is not building."""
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
        """Returns which sites are free, [env, site]."""
        scene = self._scene
        half_sides = np.sum(
            [scene.of_type(each.type_id) * each.half_side for each in _BUILDINGS], 0
        )
        envs, rows = np.nonzero(half_sides)
        apart = np.abs(scene.points[envs, rows, None] - sites).max(axis=2)
        # A unit's place is known to half a pixel.
        room = half_sides[envs, rows, None] + building.half_side - 0.51 * scene.pixel
        blocker, site = np.nonzero(apart < room)
        free = np.ones((len(scene.envs), len(sites)), bool)
        free[envs[blocker], site] = False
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


_PER_REFINERY, _PER_BASE = 3, 16
_LEFT_FIELD, _RIGHT_FIELD = on_screen([(23, 28.5), (43, 28.5)])
_SECOND_BASE = on_screen([(35.5, 27.5)])
_MINING_DEPOTS = on_screen([(x, y) for x in (30, 32, 34, 36) for y in (33, 22)])
_GEYSERS = on_screen([(x, y) for x in (26.5, 39.5) for y in (34.5, 20.5)])


class MiningTuning(NamedTuple):
    """The parameters of `MiningExpert`."""

    spare_per_base: float = 2  # A Depot is ordered below this much spare supply.
    left_gas: float = 15  # The workers at which the first Refinery on each side is ordered.
    right_gas: float = 33
    last_depot: float = 1700  # Loops before the end, when one more would not pay.
    last_refinery: float = 900


class MiningExpert(Expert):
    """CollectMineralsAndGas: train SCVs without a break, and keep a free place ready for each.

    A worker brings in about as much from gas as from minerals. The left Refineries employ the new
    ones until the second base stands, and the right ones once that is full.
    """

    tuning = MiningTuning()

    def choose(self, scene: Scene) -> Actions:
        base, tuning, loops_left = Base(scene), self.tuning, scene.loops_left
        needs_depot = base.spare_supply() < tuning.spare_per_base * base.built(COMMAND_CENTER)
        side, on_this_side = np.divmod(base.planned(REFINERY), 2)
        due = np.where(side, tuning.right_gas, tuning.left_gas) + _PER_REFINERY * on_this_side
        needs_gas = (scene.player(Player.food_workers) >= due) & (loops_left > tuning.last_refinery)
        source = _best_source(scene, base)
        return scene.first(
            *base.put_to_work(source),
            *base.train(True, COMMAND_CENTER, "SCV"),
            *base.build(needs_depot & (loops_left > tuning.last_depot), DEPOT, _MINING_DEPOTS),
            *base.build(base.planned(COMMAND_CENTER) < 2, COMMAND_CENTER, _SECOND_BASE),
            *base.build(needs_gas, REFINERY, _GEYSERS),
            *base.rally(source),
        )


def _best_source(scene: Scene, base: Base) -> NDArray[np.int64]:
    workers, on_left = scene[FeatureUnit.assigned_harvesters], scene.points[..., 0] < 0
    at_bases = workers * scene.of_type(COMMAND_CENTER.type_id)
    left, right = (at_bases * on_left).sum(axis=1), (at_bases * ~on_left).sum(axis=1)
    goes_left = left < np.maximum(_PER_BASE, right)
    field = base.field_near(np.where(goes_left[:, None, None], _LEFT_FIELD, _RIGHT_FIELD))
    short = scene.of_type(REFINERY.type_id) & base.finished & (workers < _PER_REFINERY)
    short &= on_left | (right >= _PER_BASE - 1)[:, None]
    return np.where(short.any(axis=1, keepdims=True), scene.least(workers, short), field)


_FIELD = on_screen([(23, 26.5)])
_MARINES_DEPOTS = on_screen([(x, y) for x in range(23, 45, 2) for y in (35, 21)])
_BARRACKS_SITES = on_screen([(x, y) for x in (35.5, 39.5, 43.5) for y in (28.5, 24.5, 32.5)])


class MarinesTuning(NamedTuple):
    """The parameters of `MarinesExpert`."""

    workers: float = 22
    barracks: float = 9
    spare_supply: float = 2.74  # A Depot is ordered below this,
    spare_per_barracks: float = 1.08  # plus this for each Barracks.
    last_depot: float = 626  # Loops before the end, when one more would not pay.
    last_barracks: float = 3760
    culled_from: float = 4  # So many idle Marines shoot one,
    depots_when_culling: float = 4  # and then these are enough.


class MarinesExpert(Expert):
    """BuildMarines: saturate the minerals, keep every Barracks busy, and add more with the rest.

    A Marine scores when it is trained, and its death costs nothing. So where the agent can attack,
    its Marines shoot each other, which frees their supply and saves most of the Depots.
    """

    tuning = MarinesTuning()

    def choose(self, scene: Scene) -> Actions:
        base, tuning, loops_left = Base(scene), self.tuning, scene.loops_left
        culls = scene.offers("select_army", "Attack_screen")
        margin = tuning.spare_supply + tuning.spare_per_barracks * base.built(BARRACKS)
        needs_depot = (base.spare_supply() < margin) & (loops_left > tuning.last_depot)
        if culls:
            needs_depot &= base.planned(DEPOT) < tuning.depots_when_culling
        needs_barracks = (base.planned(BARRACKS) < tuning.barracks) & (base.built(DEPOT) > 0)
        return scene.first(
            *base.put_to_work(base.field_near(_FIELD)),
            *(self._cull(scene) if culls else ()),
            *base.train(scene.player(Player.food_workers) < tuning.workers, COMMAND_CENTER, "SCV"),
            *base.build(needs_depot, DEPOT, _MARINES_DEPOTS),
            *base.train(True, BARRACKS, "Marine"),
            *base.build(
                needs_barracks & (loops_left > tuning.last_barracks), BARRACKS, _BARRACKS_SITES
            ),
        )

    def _cull(self, scene: Scene) -> list[Rule]:
        marines = scene.of_type(minigames.MARINE)
        idle = marines & (scene[FeatureUnit.order_length] == 0)
        due = idle.sum(axis=1) >= self.tuning.culled_from
        rightmost = scene.least(-scene.points[..., 0], marines)
        return [
            when(due & (marines & scene.selected).any(axis=1), "Attack_screen", screen=rightmost),
            when(due & ~scene.just_did("Attack_screen"), "select_army"),
        ]
