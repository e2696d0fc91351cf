"""Reads one PySC2 observation into the contract's arrays."""

from typing import Any

import numpy as np
from pysc2.lib import features

from sc2agents.errors import UsageError
from sc2agents.spec.interface import (
    ALL_MINIMAP_LAYERS,
    ALL_SCREEN_LAYERS,
    Interface,
    Observation,
)

_INT16 = np.iinfo(np.int16)


def interface_format(interface: Interface) -> features.AgentInterfaceFormat:
    dimensions = features.Dimensions(tuple(interface.screen_size), tuple(interface.minimap_size))
    return features.AgentInterfaceFormat(feature_dimensions=dimensions, use_feature_units=True)


def from_pysc2(seen: Any, interface: Interface) -> Observation:
    """`seen` is a PySC2 `TimeStep.observation`. The result has no batch axis."""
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
