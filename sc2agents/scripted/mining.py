"""CollectMineralsAndGas: train SCVs without a break, take the second base, and then the gas."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.scripted.base import COMMAND_CENTER, DEPOT, REFINERY, Base, on_screen
from sc2agents.scripted.scene import Expert, Scene
from sc2agents.spec.actions import Actions

_PER_REFINERY = 3
_LEFT_FIELD, _RIGHT_FIELD = on_screen([(23, 28.5), (43, 28.5)])
_SECOND_BASE = on_screen([(35.5, 27.5)])
_DEPOTS = on_screen([(x, y) for x in (30, 32, 34, 36) for y in (33, 22)])
_GEYSERS = on_screen([(x, y) for x in (26.5, 39.5) for y in (34.5, 20.5)])


class Tuning(NamedTuple):
    left_workers: float = 16  # Further ones go to the right.
    spare_per_base: float = 3  # A Depot is ordered below this much spare supply.
    gas_from: float = 32  # A Refinery is ordered once there are this many workers.
    last_building: float = 900  # Loops before the end, when one more would not pay.


class MiningExpert(Expert):
    tuning = Tuning()

    def choose(self, scene: Scene) -> Actions:
        base, tuning = Base(scene), self.tuning
        in_time = scene.loops_left > tuning.last_building
        needs_depot = base.spare_supply() < tuning.spare_per_base * base.built(COMMAND_CENTER)
        workers = scene.player(Player.food_workers)
        needs_gas = workers >= tuning.gas_from + _PER_REFINERY * base.planned(REFINERY)
        return scene.first(
            *base.put_to_work(self._emptiest_source(scene, base)),
            *base.train(True, COMMAND_CENTER, "SCV"),
            *base.build(needs_depot & in_time, DEPOT, _DEPOTS),
            *base.build((base.planned(COMMAND_CENTER) < 2) & in_time, COMMAND_CENTER, _SECOND_BASE),
            *base.build(needs_gas & in_time, REFINERY, _GEYSERS),
        )

    def _emptiest_source(self, scene: Scene, base: Base) -> NDArray[np.int64]:
        workers = scene[FeatureUnit.assigned_harvesters]
        short = scene.of_type(REFINERY.type_id) & (workers < scene[FeatureUnit.ideal_harvesters])
        at_bases = workers * scene.of_type(COMMAND_CENTER.type_id)
        on_left = scene.points[..., 0] < 0
        left, right = (at_bases * on_left).sum(axis=1), (at_bases * ~on_left).sum(axis=1)
        goes_left = left < np.maximum(self.tuning.left_workers, right)
        field = base.field_near(np.where(goes_left[:, None, None], _LEFT_FIELD, _RIGHT_FIELD))
        return np.where(short.any(axis=1, keepdims=True), scene.least(workers, short), field)
