"""MoveToBeacon: select the Marine, then walk straight at the beacon."""

from sc2agents.scripted.scene import Expert, Scene, when
from sc2agents.spec.actions import Actions


class BeaconExpert(Expert):
    def choose(self, scene: Scene) -> Actions:
        beacon = scene.least(0, scene.neutral)
        return scene.first(when(True, "Move_screen", screen=beacon), when(True, "select_army"))
