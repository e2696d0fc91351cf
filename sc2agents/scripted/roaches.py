"""DefeatRoaches: gather off the end of their line, focus fire, and pull back a dying Marine."""

from typing import NamedTuple

import numpy as np
from pysc2.lib.features import FeatureUnit

from sc2agents.scripted.scene import Expert, Scene, distances, when
from sc2agents.spec.actions import Actions

_ROACH_DAMAGE = 16


class Tuning(NamedTuple):
    """Distances are in world units."""

    engage: float = 8.67  # Until a Marine is this near to a Roach, the army walks
    front: float = 3.48  # to this far in front of the Roaches' centre
    flank: float = 4.96  # and this far to its side.
    distance_cost: float = 2.66  # A target counts as this much healthier per unit from the army,
    edge_gain: float = 4.06  # and this much weaker per unit from the middle of its line.
    danger: float = 4.51  # A Marine that one hit would kill steps back from a Roach this near,
    retreat: float = 2.59  # by this much.


class RoachesExpert(Expert):
    tuning = Tuning()

    def choose(self, scene: Scene) -> Actions:
        tuning = self.tuning
        army, roaches = scene.centre_of(scene.own), scene.centre_of(scene.enemy)
        health, gap = scene[FeatureUnit.health], scene.nearest_enemy()

        far = np.where(scene.own, gap, np.inf).min(axis=1) > tuning.engage
        flank = roaches + np.copysign((tuning.front, tuning.flank), army - roaches)
        cost = (
            health
            + tuning.distance_cost * distances(scene.points, army)
            - tuning.edge_gain * np.abs(scene.points - roaches)[..., 1]
        )

        dying = scene.own & (health <= _ROACH_DAMAGE) & (gap < tuning.danger)
        picked = (scene.selected.sum(axis=1) == 1) & scene.just_did("select_point")
        marine = scene.centre_of(scene.selected)
        away = (marine - roaches) / np.maximum(distances(marine, roaches), scene.pixel)[..., None]
        return scene.first(
            when(picked, "Move_screen", screen=scene.pixel_at(marine + tuning.retreat * away)),
            when(
                dying.any(axis=1) & scene.just_did("Attack_screen"),
                "select_point",
                screen=scene.least(gap, dying),
            ),
            when(~scene.all_selected(scene.own), "select_army"),
            when(far, "Move_screen", screen=scene.pixel_at(flank)),
            when(True, "Attack_screen", screen=scene.least(cost, scene.enemy)),
        )
