"""BuildMarines: saturate the minerals, keep every Barracks busy, and add more with what is left."""

from typing import NamedTuple

from pysc2.lib.features import Player

from sc2agents.scripted.base import BARRACKS, COMMAND_CENTER, DEPOT, Base, on_screen
from sc2agents.scripted.scene import Expert, Scene
from sc2agents.spec.actions import Actions

_FIELD = on_screen([(23, 26.5)])
_DEPOTS = on_screen([(x, y) for x in range(23, 45, 2) for y in (35, 21)])
_BARRACKS = on_screen([(x, y) for x in (35.5, 39.5, 43.5) for y in (28.5, 24.5, 32.5)])


class Tuning(NamedTuple):
    workers: float = 19  # More score higher once, but mine out fields that no restart brings back.
    barracks: float = 9
    spare_supply: float = 2.74  # A Depot is ordered below this,
    spare_per_barracks: float = 1.08  # plus this for each Barracks.
    last_depot: float = 626  # Loops before the end, when one more would not pay.
    last_barracks: float = 3760


class MarinesExpert(Expert):
    tuning = Tuning()

    def choose(self, scene: Scene) -> Actions:
        base, tuning, loops_left = Base(scene), self.tuning, scene.loops_left
        margin = tuning.spare_supply + tuning.spare_per_barracks * base.built(BARRACKS)
        needs_depot = (base.spare_supply() < margin) & (loops_left > tuning.last_depot)
        needs_barracks = (base.planned(BARRACKS) < tuning.barracks) & (base.built(DEPOT) > 0)
        return scene.first(
            *base.put_to_work(base.field_near(_FIELD)),
            *base.train(scene.player(Player.food_workers) < tuning.workers, COMMAND_CENTER, "SCV"),
            *base.build(needs_depot, DEPOT, _DEPOTS),
            *base.train(True, BARRACKS, "Marine"),
            *base.build(needs_barracks & (loops_left > tuning.last_barracks), BARRACKS, _BARRACKS),
        )
