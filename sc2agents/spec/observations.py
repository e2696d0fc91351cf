"""Reads PySC2's observations into an interface's arrays, and reads the unit list in those.

The order of the unit list's rows means nothing.
"""

from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib import features
from pysc2.lib.features import FeatureUnit, PlayerRelative

from sc2agents.errors import UsageError
from sc2agents.spec.interface import (
    ALL_MINIMAP_LAYERS,
    ALL_SCREEN_LAYERS,
    Interface,
    Observation,
)

_INT16 = np.iinfo(np.int16)


def interface_format(interface: Interface) -> features.AgentInterfaceFormat:
    """Returns the format with which PySC2 gives what `interface` needs."""
    dimensions = features.Dimensions(tuple(interface.screen_size), tuple(interface.minimap_size))
    return features.AgentInterfaceFormat(feature_dimensions=dimensions, use_feature_units=True)


def from_pysc2(seen: Any, interface: Interface) -> Observation:
    """Returns the arrays of a PySC2 `TimeStep.observation`, with no batch axis."""
    _check_format(seen, interface)
    observation = {key: np.zeros(*array) for key, array in interface.arrays.items()}
    screen = [ALL_SCREEN_LAYERS.index(layer) for layer in interface.screen_layers]
    minimap = [ALL_MINIMAP_LAYERS.index(layer) for layer in interface.minimap_layers]
    tables = {
        "screen": np.asarray(seen["feature_screen"])[screen],
        "minimap": np.asarray(seen["feature_minimap"])[minimap],
        "control_groups": seen["control_groups"],
        "selection": seen["multi_select"] if len(seen["multi_select"]) else seen["single_select"],
        "build_queue": seen["build_queue"],
        "units": seen.get("feature_units", ()),
    }
    for key, table in tables.items():
        rows = np.asarray(table)[: len(observation[key])]
        if rows.size:
            observation[key][: len(rows)] = np.minimum(rows, _INT16.max)
    observation["player"][:] = seen["player"]
    observation["game_loop"][:] = seen["game_loop"]
    if len(seen["last_actions"]):
        observation["last_function"][:] = seen["last_actions"][-1]
    offered = set(seen["available_actions"].tolist())
    observation["available"][:] = [function in offered for function in interface.functions]
    return observation


def _check_format(seen: Any, interface: Interface) -> None:
    screen, minimap = interface.screen_size, interface.minimap_size
    shapes = [np.shape(seen.get(key))[1:] for key in ("feature_screen", "feature_minimap")]
    if shapes != [screen.shape, minimap.shape]:
        raise UsageError(
            f"This agent needs a {screen.width}x{screen.height} feature screen and a "
            f"{minimap.width}x{minimap.height} minimap. Create the environment with "
            "agent_interface_format=agent.interface_format."
        )


def unit_pixels(units: NDArray[np.int16], interface: Interface) -> NDArray[np.int64]:
    """Returns the units' pixels on the screen, [..., (x, y)].

    PySC2 stretches a unit's y when the screen is not square.
    """
    width, height = interface.screen_size
    pixels = np.empty((*units.shape[:-1], 2), np.int64)
    y = units[..., FeatureUnit.y]
    if width != height:
        y = np.floor((y + 0.5 - height / 2) * width / height + height / 2)
    pixels[..., 0] = np.minimum(np.maximum(units[..., FeatureUnit.x], 0), width - 1)
    pixels[..., 1] = np.minimum(np.maximum(y, 0), height - 1)
    return pixels


def used_rows(units: NDArray[np.int16]) -> NDArray[np.int16]:
    """Returns `units`, [env, row, field], without the last rows that no env uses."""
    rows = range(units.shape[1])
    used = bisect_left(rows, True, key=lambda row: not units[:, row, FeatureUnit.unit_type].any())
    return units[:, : max(used, 1)]


def enemy_wounds(units: NDArray[np.int16]) -> NDArray[np.float32]:
    """Returns the summed shares of life that the enemies on the screen have lost, [env]."""
    units = used_rows(units)
    is_enemy = units[..., FeatureUnit.alliance] == PlayerRelative.ENEMY.value
    is_enemy &= units[..., FeatureUnit.is_on_screen] > 0
    lost = (255 - units[..., FeatureUnit.health_ratio]) * is_enemy
    return np.asarray(lost.sum(axis=1) / 255, np.float32)
