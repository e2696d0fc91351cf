"""The scripts for the three mini-games with enemies."""

from typing import NamedTuple

import numpy as np
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.scripted.scene import Expert, Points, Scene, distances, when
from sc2agents.spec.actions import Actions
from sc2agents.spec.interface import Interface
from sc2agents.spec.minigames import BANELING

_SIDES = PlayerRelative.SELF, PlayerRelative.ENEMY
_MAP_SIZE = 64
_FIELD_CENTRE = (32, 36)  # From the minimap's top left corner.


class HuntTuning(NamedTuple):
    """The parameters of `HuntExpert`. Distances are in world units, from the field's centre."""

    half_width: float = 16.6  # The circuit is a superellipse
    half_height: float = 9.2
    squareness: float = 6.0  # with this exponent,
    lead: float = 0.28  # and the Marines aim this many radians ahead on it.
    outer: float = 0.55  # A Zergling counts this much nearer per unit from the centre.
    past: float = 4.0  # They aim this far past it, and so shoot it on their way.


class HuntExpert(Expert):
    """FindAndDefeatZerglings: circle the field by the minimap, and attack what comes in sight."""

    tuning = HuntTuning()

    def __init__(self, interface: Interface) -> None:
        super().__init__(interface)
        size = interface.minimap_size
        pixels = np.stack(size.unflatten(np.arange(size.pixels)), axis=-1)
        self._pixel = _MAP_SIZE / np.array(size)
        self._points = (pixels + 0.5) * self._pixel - _FIELD_CENTRE

    def choose(self, scene: Scene) -> Actions:
        tuning, minimap = self.tuning, scene.minimap("player_relative")
        marines, zerglings = (minimap == side.value for side in _SIDES)
        army = marines @ self._points / np.maximum(marines.sum(axis=1, keepdims=True), 1)

        envs, places = np.nonzero(zerglings)
        seen = self._points[places]
        cost = np.full(minimap.shape, np.inf)
        outlying = distances(seen, np.zeros(2))  # Those would be left for a whole lap.
        cost[envs, places] = distances(seen, army[envs]) - tuning.outer * outlying
        ahead = self._next_on_circuit(army)
        onward = (ahead - army) / np.maximum(distances(ahead, army), 1e-6)[:, None]
        past_one = self._points[cost.argmin(axis=1)] + tuning.past * onward
        goal = np.where(zerglings.any(axis=1, keepdims=True), past_one, ahead)
        return scene.first(
            when(True, "Attack_minimap", minimap=(goal + _FIELD_CENTRE) // self._pixel),
            when(True, "select_army"),
        )

    def _next_on_circuit(self, army: Points) -> Points:
        tuning = self.tuning
        half_sides = tuning.half_width, tuning.half_height
        x, y = (army / half_sides).T
        bearing = np.arctan2(y, x) + tuning.lead
        heading = np.stack([np.cos(bearing), np.sin(bearing)], axis=-1)
        radius = np.linalg.norm(heading, tuning.squareness, axis=1, keepdims=True)
        return np.asarray(heading / radius * half_sides)


_ROACH_DAMAGE = 16


class RoachesTuning(NamedTuple):
    """The parameters of `RoachesExpert`. Distances are in world units."""

    engage: float = 8.67  # Until a Marine is this near to a Roach, the army walks
    front: float = 3.48  # to this far in front of the Roaches' centre
    flank: float = 4.96  # and this far to its side.
    distance_cost: float = 2.66  # A target counts as this much healthier per unit from the army,
    edge_gain: float = 4.06  # and this much weaker per unit from the middle of its line.
    danger: float = 4.51  # A Marine that one hit would kill steps back from a Roach this near,
    retreat: float = 2.59  # by this much.


class RoachesExpert(Expert):
    """DefeatRoaches: gather off the end of their line, focus fire, and pull back a dying Marine."""

    tuning = RoachesTuning()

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


class BanelingsTuning(NamedTuple):
    """The parameters of `BanelingsExpert`. Distances are in world units."""

    banelings: float = 3.39  # It baits while there are at least this many,
    calm: float = 7.69  # and at most one Marine is this near to an enemy.
    health_cost: float = 0.0328  # The bait is the nearest Marine; a hit point counts as this far,
    south_gain: float = 1.23  # and a unit to the south as this much nearer.
    past: float = 0.764  # It runs this far past the Banelings' centre,
    south: float = 1.23  # and this far south of it, where one stands apart.
    baneling_gain: float = 24.5  # The army takes a Baneling to be this much nearer than it is,
    target_cost: float = 0.082  # and any target this much farther for each hit point.


class BanelingsExpert(Expert):
    """DefeatZerglingsAndBanelings: spend single Marines on the Banelings, then send in the army."""

    tuning = BanelingsTuning()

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
