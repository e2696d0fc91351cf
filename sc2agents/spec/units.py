"""Reading the unit list. The order of its rows means nothing."""

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit

from sc2agents.spec.interface import Interface


def unit_pixels(units: NDArray[np.int16], interface: Interface) -> NDArray[np.int64]:
    """[..., (x, y)] on the screen. PySC2 stretches a unit's y when the screen is not square."""
    width, height = interface.screen_size
    x = units[..., FeatureUnit.x]
    y = np.floor((units[..., FeatureUnit.y] + 0.5 - height / 2) * width / height + height / 2)
    return np.stack([x, y], axis=-1).clip(0, (width - 1, height - 1)).astype(np.int64)
