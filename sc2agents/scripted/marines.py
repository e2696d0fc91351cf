"""BuildMarines: saturate the minerals, keep every Barracks busy, and add more with what is left.

A Marine scores when it is trained, and its death costs nothing. So where the agent can attack, its
Marines shoot each other, which frees their supply and saves most of the Depots.
"""

from typing import NamedTuple

from pysc2.lib.features import FeatureUnit, Player

from sc2agents.scripted.base import BARRACKS, COMMAND_CENTER, DEPOT, Base, on_screen
from sc2agents.scripted.scene import Expert, Rule, Scene, when
from sc2agents.spec.actions import Actions
from sc2agents.spec.minigames import MARINE

_FIELD = on_screen([(23, 26.5)])
_DEPOTS = on_screen([(x, y) for x in range(23, 45, 2) for y in (35, 21)])
_BARRACKS = on_screen([(x, y) for x in (35.5, 39.5, 43.5) for y in (28.5, 24.5, 32.5)])


class Tuning(NamedTuple):
    workers: float = 22
    barracks: float = 9
    spare_supply: float = 2.74  # A Depot is ordered below this,
    spare_per_barracks: float = 1.08  # plus this for each Barracks.
    last_depot: float = 626  # Loops before the end, when one more would not pay.
    last_barracks: float = 3760
    culled_from: float = 4  # So many idle Marines shoot one,
    depots_when_culling: float = 4  # and then these are enough.


class MarinesExpert(Expert):
    tuning = Tuning()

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
            *base.build(needs_depot, DEPOT, _DEPOTS),
            *base.train(True, BARRACKS, "Marine"),
            *base.build(needs_barracks & (loops_left > tuning.last_barracks), BARRACKS, _BARRACKS),
        )

    def _cull(self, scene: Scene) -> list[Rule]:
        marines = scene.of_type(MARINE)
        idle = marines & (scene[FeatureUnit.order_length] == 0)
        due = idle.sum(axis=1) >= self.tuning.culled_from
        rightmost = scene.least(-scene.points[..., 0], marines)
        return [
            when(due & (marines & scene.selected).any(axis=1), "Attack_screen", screen=rightmost),
            when(due & ~scene.just_did("Attack_screen"), "select_army"),
        ]
