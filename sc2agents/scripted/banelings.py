"""DefeatZerglingsAndBanelings: spend single Marines on the Banelings, then send in the army."""

from typing import NamedTuple

import numpy as np
from pysc2.lib.features import FeatureUnit

from sc2agents.scripted.scene import Expert, Scene, distances, when
from sc2agents.spec.actions import Actions
from sc2agents.spec.minigames import BANELING


class Tuning(NamedTuple):
    """Distances are in world units."""

    banelings: float = 3.61  # It baits while there are at least this many,
    calm: float = 7.76  # and at most one Marine is this near to an enemy.
    health_cost: float = 0.107  # The bait is the nearest Marine; a hit point counts as this far.
    baneling_gain: float = 50.9  # The army takes a Baneling to be this much nearer than it is.


class BanelingsExpert(Expert):
    tuning = Tuning()

    def choose(self, scene: Scene) -> Actions:
        tuning = self.tuning
        banelings, gap = scene.of_type(BANELING), scene.nearest_enemy()
        exposed = np.count_nonzero(scene.own & (gap <= tuning.calm), axis=1)
        baits = (banelings.sum(axis=1) >= tuning.banelings) & (exposed <= 1)
        bait = scene.least(gap + tuning.health_cost * scene[FeatureUnit.health], scene.own)
        clump = scene.least(distances(scene.points, scene.centre_of(banelings)), banelings)
        from_army = distances(scene.points, scene.centre_of(scene.own))
        target = scene.least(from_army - tuning.baneling_gain * banelings, scene.enemy)
        return scene.first(
            when(baits & (scene.selected.sum(axis=1) == 1), "Move_screen", screen=clump),
            when(baits, "select_point", screen=bait),
            when(~scene.all_selected(scene.own), "select_army"),
            when(True, "Attack_screen", screen=target),
        )
