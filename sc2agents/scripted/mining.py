"""CollectMineralsAndGas: train SCVs without a break, and keep a free place ready for each.

A worker brings in about as much from gas as from minerals. The left Refineries employ the new ones
until the second base stands, and the right ones once that is full.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.scripted.base import COMMAND_CENTER, DEPOT, REFINERY, Base, on_screen
from sc2agents.scripted.scene import Expert, Scene
from sc2agents.spec.actions import Actions

_PER_REFINERY, _PER_BASE = 3, 16
_LEFT_FIELD, _RIGHT_FIELD = on_screen([(23, 28.5), (43, 28.5)])
_SECOND_BASE = on_screen([(35.5, 27.5)])
_DEPOTS = on_screen([(x, y) for x in (30, 32, 34, 36) for y in (33, 22)])
_GEYSERS = on_screen([(x, y) for x in (26.5, 39.5) for y in (34.5, 20.5)])


class Tuning(NamedTuple):
    spare_per_base: float = 2  # A Depot is ordered below this much spare supply.
    left_gas: float = 15  # The workers at which the first Refinery on each side is ordered.
    right_gas: float = 33
    last_depot: float = 1700  # Loops before the end, when one more would not pay.
    last_refinery: float = 900


class MiningExpert(Expert):
    tuning = Tuning()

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
            *base.build(needs_depot & (loops_left > tuning.last_depot), DEPOT, _DEPOTS),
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
