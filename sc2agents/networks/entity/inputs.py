"""What the `entity` network reads: rows of units, a coarse plan of the ground, and one vector."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.features import FeatureUnit, Player, PlayerRelative, UnitLayer

from sc2agents.errors import UsageError
from sc2agents.networks.entity.sweeps import sweeps_of
from sc2agents.networks.entity.unit_rows import BUILD_ORDERS, KINDS, describe
from sc2agents.networks.inputs import vector_of
from sc2agents.spec.coordinates import CAMERA_WIDTH, Size
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.minigames import BARRACKS, COMMAND_CENTER, DEPOT, REFINERY, SHARD
from sc2agents.spec.units import unit_pixels, used_rows

_ROWS = 24
_MINIMAP_UNITS = 48
_MAP_WIDTH = 64.0  # World units across the minimap.
_PLAN = Size(16, 16)
_BUILDINGS = (COMMAND_CENTER, DEPOT, REFINERY, BARRACKS)


def rows_of(interface: Interface) -> dict[str, slice]:
    """Where the camera can move, half of the rows hold what the minimap shows."""
    if not interface.minimap_layers:
        return {"screen": slice(0, min(interface.max_units, _ROWS))}
    on_screen = _ROWS // 2 if "screen" in interface.actions.arguments else 0
    return {"screen": slice(0, on_screen), "minimap": slice(on_screen, on_screen + _ROWS // 2)}


def entity_inputs(observation: Observation, interface: Interface) -> dict[str, NDArray[Any]]:
    units = _on_screen(observation["units"], interface)
    kinds, size, shares = _kinds(interface.unit_types), interface.screen_size, rows_of(interface)
    rows, census = describe(units, kinds, _span(size, CAMERA_WIDTH), shares["screen"].stop)
    parts = [np.log1p(census.view(np.float32)), _stocks(observation)]
    if "minimap" in shares:
        dots = _on_minimap(_minimap(observation, "player_relative", interface))
        far_rows, _ = describe(dots, kinds, _span(size, _MAP_WIDTH), _ROWS // 2)
        rows = np.concatenate([rows, far_rows], axis=1)
    if "visibility_map" in interface.minimap_layers:
        parts.append(_explored(_minimap(observation, "visibility_map", interface)))
    if not set(_BUILDINGS).isdisjoint(interface.unit_types):
        parts += _building_work(units, size)
    vector = np.concatenate([*parts, vector_of(observation, interface)], axis=1, dtype=np.float32)
    figures = rows[..., None].view(np.float32)
    if SHARD in interface.unit_types:
        figures = np.concatenate([figures, sweeps_of(rows)], axis=2)
    return {"units": figures, "vector": vector}


@cache
def _kinds(unit_types: tuple[int, ...]) -> NDArray[np.int8]:
    """By type id. The last kind stands for every other type."""
    unit_types = unit_types[: KINDS - 1]
    kinds = np.full(2**15, len(unit_types), np.int8)
    kinds[list(unit_types)] = range(len(unit_types))
    return kinds


def _span(size: Size, world_width: float) -> tuple[float, ...]:
    return float(size.width), float(size.height), world_width / size.width


def _on_screen(units: NDArray[np.int16], interface: Interface) -> NDArray[np.int16]:
    units = used_rows(units).copy()
    units[..., FeatureUnit.x : FeatureUnit.y + 1] = unit_pixels(units, interface)
    return units


def _minimap(observation: Observation, layer: str, interface: Interface) -> NDArray[np.int16]:
    if layer not in interface.minimap_layers:
        raise UsageError(f"To read the minimap, entity needs minimap.{layer} among --layers.")
    return observation["minimap"][:, interface.minimap_layers.index(layer)]


def _on_minimap(sides: NDArray[np.int16]) -> NDArray[np.int16]:
    """Each own or hostile pixel as a unit. The army counts as selected."""
    games, y, x = np.nonzero(
        (sides == PlayerRelative.SELF.value) | (sides == PlayerRelative.ENEMY.value)
    )
    rows = np.minimum(np.arange(len(games)) - games.searchsorted(games), _MINIMAP_UNITS - 1)
    dots = np.zeros((len(sides), rows.max(initial=0) + 1, len(FeatureUnit)), np.int16)
    side = sides[games, y, x]
    figures = {"unit_type": side, "alliance": side, "x": x, "y": y, "is_selected": 1}
    for name, values in figures.items():
        dots[games, rows, FeatureUnit[name]] = values
    return dots


def _stocks(observation: Observation) -> NDArray[np.float64]:
    """Figures whose small differences matter, which the common vector's logarithms would blur."""
    player = observation["player"]
    spare_supply = player[:, Player.food_cap] - player[:, Player.food_used]
    return np.column_stack(
        [
            spare_supply.clip(-8, 24) / 4,
            player[:, Player.food_workers] / 8 - 2,
            player[:, Player.minerals].clip(0, 600) / 200,
            np.sqrt(observation["selection"][..., UnitLayer.health].sum(axis=1).clip(0, 4000)) / 16,
        ]
    )


def _explored(visibility: NDArray[np.int16]) -> NDArray[np.float32]:
    rows, columns = (
        np.arange(cells) * side // cells
        for cells, side in zip(_PLAN.shape, visibility.shape[1:], strict=True)
    )
    return 0.5 * (visibility[:, rows[:, None], columns] > 0).reshape(len(visibility), -1).astype(
        np.float32
    )


def _building_work(units: NDArray[np.int16], size: Size) -> list[NDArray[Any]]:
    """Where buildings stand, and how many workers have each order to build."""
    games, rows = np.nonzero(np.isin(units[..., FeatureUnit.unit_type], _BUILDINGS))
    x, y = (units[games, rows, axis] for axis in (FeatureUnit.x, FeatureUnit.y))
    plan = np.zeros((len(units), _PLAN.pixels), np.float32)
    plan[games, _PLAN.flatten(x * _PLAN.width // size.width, y * _PLAN.height // size.height)] = 1
    orders = np.ascontiguousarray(units[..., FeatureUnit.order_id_0])
    return [plan, np.column_stack([(orders == order).sum(axis=1) for order in BUILD_ORDERS])]
