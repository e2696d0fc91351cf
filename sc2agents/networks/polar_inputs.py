"""From an observation to what the `polar` network reads: units, a vector and the ground."""

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import FUNCTIONS, RAW_ABILITY_ID_TO_FUNC_ID, RAW_FUNCTIONS
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.compat.jit import compiled, kernel
from sc2agents.networks.polar_features import (
    UNIT_FEATURES,
    Codes,
    EncodedUnits,
    Floats,
    TypeCounts,
    encode_units,
)
from sc2agents.networks.polar_routes import ROUTE_FEATURES, encode_routes
from sc2agents.spec.batches import Arrays
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.orders import GROUPS, NEVER_SEEN, POINTS, Group, verbs_of

_SIDE = 32  # About how many pixels a side are kept of finer layers.
_STALE = 1500  # Game loops, after which ground is as good as unexplored.


class Reader:
    """Turns a batch of observations into the network's inputs."""

    def __init__(self, interface: Interface, plans_routes: bool = False) -> None:
        self._interface = interface
        self._route_features = ROUTE_FEATURES if plans_routes else 0
        types = interface.unit_types
        of_type = np.full(2**15, -1)
        of_type[list(types)] = range(len(types))
        of_order, self._orders = _order_codes(interface)
        self._codes = Codes(of_type, of_order, len(types))

    def __call__(self, observation: Observation) -> Arrays:
        units, codes = observation["units"], self._codes
        num_envs, rows = units.shape[:2]
        if not self._interface.orders:
            observation = observation | self._without_orders(units)
        places, fields = observation["places"], observation["areas"][:, 0]
        plain = UNIT_FEATURES + codes.type_count + self._orders
        encoded = EncodedUnits(
            np.zeros((num_envs, rows, plain + self._route_features), np.int16),
            np.zeros((num_envs, rows), np.int32),
            np.zeros((num_envs, 2 * codes.type_count, len(TypeCounts)), np.float32),
            np.zeros((num_envs, self._orders), np.float32),
        )
        goals, wanted = self._goals_and_wanted(observation)
        seen = units, places[:, GROUPS:]
        encode_units(*seen, fields, goals, wanted, codes, encoded)
        if self._route_features:
            encode_routes(*seen, goals, encoded.listed, encoded.features[..., plain:])
        # Stored replay buffers know the features as "figures".
        inputs: Arrays = {"figures": encoded.features, "listed": encoded.listed, "places": places}
        inputs |= {"areas": observation["areas"]} | read_ground(observation, self._interface)
        return inputs | {"vector": self._vector(observation, encoded, inputs.get("ground"))}

    def _without_orders(self, units: NDArray[np.int16]) -> Arrays:
        """Makes up the `places` and `areas` of orders, with the selection as the army."""
        pixels = units[..., [FeatureUnit.x.value, FeatureUnit.y.value]]
        points = ((pixels + 0.5) / self._interface.screen_size - 0.5) * CAMERA_WIDTH
        selected = units[..., FeatureUnit.is_selected.value, None]
        centre = (points * selected).sum(1, keepdims=True) / selected.sum(1, keepdims=True).clip(1)
        places = np.concatenate([centre.repeat(GROUPS, axis=1), points], axis=1, dtype=np.float32)
        return {
            "places": places,
            "areas": np.tile(self._interface.screen_area, (len(units), 2, 1, 1)),
        }

    def _goals_and_wanted(self, observation: Observation) -> tuple[Floats, NDArray[np.bool_]]:
        """Returns the last order's goal, or NaN, and the rows that are large or can be named."""
        goals = observation["places"][:, Group.QUEUED]
        if not self._interface.orders:
            return np.full_like(goals, np.nan), np.ones(observation["units"].shape[:2], bool)
        who, where = (observation[key].max(axis=1) > 0 for key in ("legal_who", "legal_where"))
        wanted = who[:, GROUPS:] | where[:, POINTS:] | who[:, [Group.ARMY]]
        pixels_per_unit = self._interface.screen_size.width / CAMERA_WIDTH
        wanted |= observation["units"][..., FeatureUnit.radius.value] >= int(pixels_per_unit)
        return np.where(who[:, [Group.QUEUED]], goals, np.float32("nan")), wanted

    def _vector(
        self, observation: Observation, encoded: EncodedUnits, ground: NDArray[np.uint8] | None
    ) -> NDArray[np.float32]:
        """Returns [batch, features], which ends with `available`, as every network's does."""
        player, num_envs = observation["player"], len(encoded.order_counts)
        clock = observation["game_loop"] / self._interface.episode_loops
        spare_supply = player[:, [Player.food_cap]] - player[:, [Player.food_used]]
        counts = np.hstack([encoded.type_counts.reshape(num_envs, -1), encoded.order_counts])
        parts = [
            2 * clock - 1,
            np.maximum(10 * clock - 9, 0),
            np.log1p(player[:, [Player.minerals, Player.vespene]] / 100) / 2,
            np.sqrt(player[:, Player.food_used : Player.army_count + 1]) / 5,
            np.sqrt(spare_supply.clip(0)) / 2,
            np.sqrt(counts) / 2,
            *([] if ground is None else [np.sqrt(_means(ground) / 32)]),
            observation["last_function"] == self._interface.functions,
            observation["available"],
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)


def _order_codes(interface: Interface) -> tuple[NDArray[np.int64], int]:
    """Returns each order id's column or -1, and the number of columns.

    The unit list names an order by its raw function, in the form that the unit itself has.
    """
    verbs = [
        FUNCTIONS[verb.function or verb.minimap_function] for verb in verbs_of(interface.functions)
    ]
    abilities = [each.ability_id for each in verbs if each.ability_id]
    codes = np.full(2**15, -1)
    for raw in map(RAW_FUNCTIONS.__getitem__, RAW_ABILITY_ID_TO_FUNC_ID.values()):
        if (ability := raw.general_id or raw.ability_id) in abilities:
            codes[raw.id] = abilities.index(ability)
    return codes, len(abilities)


def _means(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Returns each layer's mean, [batch, layer]. NumPy sums slowly past a short last axis."""
    layers = range(image.shape[-1])
    return np.stack([image[..., layer].mean(axis=(1, 2), dtype="f") for layer in layers], axis=1)


def read_ground(observation: Observation, interface: Interface) -> Arrays:
    """Returns `ground`, [batch, row, column, layer], and its `ground_area`, if there is any."""
    image = "minimap" if interface.orders and interface.minimap_layers else "screen"
    names = getattr(interface, f"{image}_layers")
    every = slice(None, None, max(interface.screen_size.width // _SIDE, 1))
    layers = dict(zip(names, observation[image][:, :, every, every].swapaxes(0, 1), strict=True))
    planes = [255 * (layers["pathable"] == 0)] if "pathable" in layers else []
    planes += [layers["height_map"]] if "height_map" in layers else []
    if "unseen_for" in observation:
        planes += list(_fog(observation["unseen_for"][:, every, every], observation["areas"]))
    if not planes:
        return {}
    area = observation["areas"][:, 1].copy()
    if image == "screen":
        area[:] = interface.screen_area
    return {"ground": np.stack(planes, axis=-1).astype(np.uint8), "ground_area": area}


@compiled
def _fog(unseen_for: NDArray[np.int16], areas: Floats) -> NDArray[np.uint8]:
    """Returns how unexplored and how stale the field is, [2, batch, row, column].

    It is blurred, so that no patch slips between the network's probes.
    """
    num_envs, height, width = unseen_for.shape
    fog = np.zeros((2, num_envs, height, width), np.uint8)
    sharp = np.zeros((2, height + 2, width + 2), np.float32)  # With a border of zeros.
    for env in range(num_envs):
        field, minimap = areas[env]
        left, top = _first_pixel_from(field[0], minimap, width, height)
        right, bottom = _first_pixel_from(field[1], minimap, width, height)
        sharp[:] = 0
        for row in range(top, bottom):
            for column in range(left, right):
                loops = unseen_for[env, row, column]
                sharp[0, row + 1, column + 1] = loops == NEVER_SEEN
                sharp[1, row + 1, column + 1] = min(loops, _STALE) * (1 / _STALE)
        for layer in range(2):
            for row in range(top, bottom):
                _blur_row(sharp[layer, row : row + 3], left, fog[layer, env, row, left:right])
    return fog


@kernel
def _blur_row(rows: Floats, left: int, out: NDArray[np.uint8]) -> None:
    """Writes 255 times the root of each 3 x 3 mean of three `rows`, from the column `left` on."""
    above, level, below = rows[0, left:], rows[1, left:], rows[2, left:]
    for column in range(len(out)):
        total = above[column] + above[column + 1] + above[column + 2]
        total += level[column] + level[column + 1] + level[column + 2]
        total += below[column] + below[column + 1] + below[column + 2]
        out[column] = np.int32(np.float32(255 / 3) * np.sqrt(total))


@compiled
def _first_pixel_from(corner: Floats, area: Floats, width: int, height: int) -> tuple[int, int]:
    x = (corner[0] - area[0, 0]) / max(area[1, 0] - area[0, 0], 1)
    y = (corner[1] - area[0, 1]) / max(area[1, 1] - area[0, 1], 1)
    return min(max(round(x * width), 0), width), min(max(round(y * height), 0), height)
