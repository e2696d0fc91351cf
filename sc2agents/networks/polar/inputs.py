"""From an observation to what the `polar` network reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import FUNCTIONS, RAW_ABILITY_ID_TO_FUNC_ID, RAW_FUNCTIONS
from pysc2.lib.features import FeatureUnit, Player

from sc2agents.networks.polar.figures import FIGURES, Codes, Described, Tally, describe
from sc2agents.networks.polar.ground import read_ground
from sc2agents.networks.polar.routes import ROUTE_FIGURES, describe_routes
from sc2agents.spec.batches import Arrays
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.orders import GROUPS, POINTS, Group, verbs_of
from sc2agents.threads import for_each_share, shares_of, threads_for


def _order_codes(interface: Interface) -> tuple[NDArray[np.int64], int]:
    """The unit list names an order by its raw function, in the form that the unit itself has."""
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
    """Of each layer. NumPy sums slowly past a short last axis."""
    layers = range(image.shape[-1])
    return np.stack([image[..., layer].mean(axis=(1, 2), dtype="f") for layer in layers], axis=1)


class Reader:
    def __init__(self, interface: Interface, plans_routes: bool = False) -> None:
        self._interface, types = interface, interface.unit_types
        self._route_figures = ROUTE_FIGURES * plans_routes
        of_type = np.full(2**15, -1)
        of_type[list(types)] = range(len(types))
        of_order, self._orders = _order_codes(interface)
        self._codes = Codes(of_type, of_order, len(types))

    def __call__(self, observation: Observation) -> Arrays:
        units, codes = observation["units"], self._codes
        games, rows = units.shape[:2]
        if not self._interface.orders:
            observation = observation | self._without_orders(units)
        places, fields = observation["places"], observation["areas"][:, 0]
        plain = FIGURES + codes.type_count + self._orders
        described = Described(
            np.zeros((games, rows, plain + self._route_figures), np.int16),
            np.zeros((games, rows), np.int32),
            np.zeros((games, 2 * codes.type_count, len(Tally)), np.float32),
            np.zeros((games, self._orders), np.float32),
        )
        goals, wanted = self._goals_and_wanted(observation)

        def describe_share(share: slice) -> None:
            out = Described._make(each[share] for each in described)
            seen = units[share], places[share, GROUPS:], fields[share], goals[share], wanted[share]
            describe(*seen, codes, out)
            if self._route_figures:
                describe_routes(*seen[:2], goals[share], out.listed, out.figures[..., plain:])

        for_each_share(describe_share, shares_of(games, threads_for(games)))
        inputs = {"figures": described.figures, "listed": described.listed, "places": places}
        inputs |= {"areas": observation["areas"]} | read_ground(observation, self._interface)
        return inputs | {"vector": self._vector(observation, described, inputs.get("ground"))}

    def _without_orders(self, units: NDArray[np.int16]) -> Arrays:
        """The selection stands where the army would."""
        pixels = units[..., [FeatureUnit.x.value, FeatureUnit.y.value]]
        points = ((pixels + 0.5) / self._interface.screen_size - 0.5) * CAMERA_WIDTH
        selected = units[..., FeatureUnit.is_selected.value, None]
        centre = (points * selected).sum(1, keepdims=True) / selected.sum(1, keepdims=True).clip(1)
        places = np.concatenate([centre.repeat(GROUPS, axis=1), points], axis=1, dtype=np.float32)
        return {
            "places": places,
            "areas": np.tile(self._interface.screen_area, (len(units), 2, 1, 1)),
        }

    def _goals_and_wanted(self, observation: Observation) -> tuple[NDArray[Any], NDArray[Any]]:
        """The last order's goal while it holds, and the rows that are large or can be named."""
        goals = observation["places"][:, Group.QUEUED]
        if not self._interface.orders:
            return np.full_like(goals, np.nan), np.ones(observation["units"].shape[:2], bool)
        who, where = (observation[key].max(axis=1) > 0 for key in ("legal_who", "legal_where"))
        wanted = who[:, GROUPS:] | where[:, POINTS:] | who[:, [Group.ARMY]]
        pixels_per_unit = self._interface.screen_size.width / CAMERA_WIDTH
        wanted |= observation["units"][..., FeatureUnit.radius.value] >= int(pixels_per_unit)
        return np.where(who[:, [Group.QUEUED]], goals, np.float32("nan")), wanted

    def _vector(
        self, observation: Observation, described: Described, ground: NDArray[np.uint8] | None
    ) -> NDArray[np.float32]:
        """Ends with `available`, as every network's does."""
        player, games = observation["player"], len(described.doing)
        clock = observation["game_loop"] / self._interface.episode_loops
        spare_supply = player[:, [Player.food_cap]] - player[:, [Player.food_used]]
        counts = np.hstack([described.tallies.reshape(games, -1), described.doing])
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
