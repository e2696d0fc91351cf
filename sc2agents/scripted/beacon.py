"""MoveToBeacon: select the Marine, then walk straight at the beacon."""

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.spec.actions import Actions
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.units import unit_pixels


class BeaconExpert:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface

    def act(self, observation: Observation, first: NDArray[np.bool_]) -> Actions:
        layout, units = self._interface.actions, observation["units"]
        count = len(units)
        row = (units[..., FeatureUnit.alliance] == PlayerRelative.NEUTRAL).argmax(axis=1)
        beacon = unit_pixels(units[np.arange(count), row], self._interface)
        can_move = observation["available"][:, layout.index("Move_screen"), None]
        return np.where(
            can_move,
            layout.rows(count, "Move_screen", screen=beacon),
            layout.rows(count, "select_army"),
        )
