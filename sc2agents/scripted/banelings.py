"""DefeatZerglingsAndBanelings: spend single Marines on the Banelings, then send in the army."""

from typing import NamedTuple

import numpy as np
from pysc2.lib.features import FeatureUnit

from sc2agents.scripted.scene import Expert, Scene, distances, when
from sc2agents.spec.actions import Actions
from sc2agents.spec.minigames import BANELING


class Tuning(NamedTuple):
    """Distances are in world units."""

    banelings: float = 3.39  # It baits while there are at least this many,
    calm: float = 7.69  # and at most one Marine is this near to an enemy.
    health_cost: float = 0.0328  # The bait is the nearest Marine; a hit point counts as this far,
    south_gain: float = 1.23  # and a unit to the south as this much nearer.
    past: float = 0.764  # It runs this far past the Banelings' centre,
    south: float = 1.23  # and this far south of it, where one stands apart.
    baneling_gain: float = 24.5  # The army takes a Baneling to be this much nearer than it is,
    target_cost: float = 0.082  # and any target this much farther for each hit point.


class BanelingsExpert(Expert):
    tuning = Tuning()

    def choose(self, scene: Scene) -> Actions:
        tuning = self.tuning
        banelings, gap = scene.of_type(BANELING), scene.nearest_enemy()
        exposed = np.count_nonzero(scene.own & (gap <= tuning.calm), axis=1)
        baits = (banelings.sum(axis=1) >= tuning.banelings) & (exposed <= 1)
        health, southing = scene[FeatureUnit.health], scene.points[..., 1]
        bait_cost = gap + tuning.health_cost * health - tuning.south_gain * southing
        army, clump = scene.centre_of(scene.own), scene.centre_of(banelings)
        run = clump + np.where([True, False], tuning.past * np.sign(clump - army), tuning.south)
        cost = distances(scene.points, army) + tuning.target_cost * health
        target = scene.least(cost - tuning.baneling_gain * banelings, scene.enemy)
        return scene.first(
            when(
                baits & (scene.selected.sum(axis=1) == 1), "Move_screen", screen=scene.pixel_at(run)
            ),
            when(baits, "select_point", screen=scene.least(bait_cost, scene.own)),
            when(~scene.all_selected(scene.own), "select_army"),
            when(True, "Attack_screen", screen=target),
        )
