"""The seven mini-games: the functions, layers and units that matter on each, and their records."""

from dataclasses import dataclass
from typing import NamedTuple

from sc2agents.spec.actions import function_ids

MARINE, SCV, ZERGLING, BANELING, ROACH = 48, 45, 105, 9, 110
COMMAND_CENTER, DEPOT, REFINERY, BARRACKS = 18, 19, 20, 21
MINERAL_FIELD, GEYSER, BEACON, SHARD = 341, 342, 317, 1680


@dataclass(frozen=True)
class MiniGame:
    """The functions, units and layers that an agent needs on a map."""

    functions: tuple[int, ...]
    unit_types: tuple[int, ...]
    max_units: int
    screen_layers: tuple[str, ...]  # The layers that vary on this map.
    minimap_layers: tuple[str, ...] = ()
    unscripted: tuple[str, ...] = ("select_rect", "Rally_Workers_screen")  # Of `functions`.

    @property
    def script_functions(self) -> tuple[int, ...]:
        """Those of the functions that its script cannot do without."""
        return tuple(each for each in self.functions if each not in function_ids(*self.unscripted))


_FIGHTING = function_ids(
    "no_op", "select_point", "select_rect", "select_army", "Attack_screen", "Move_screen"
)
_FIGHT_LAYERS = ("player_relative", "selected", "unit_type", "unit_hit_points_ratio")
_WORKING = function_ids(
    "no_op", "select_point", "select_rect", "select_idle_worker", "Harvest_Gather_screen"
)
_BUILDING = function_ids("Build_SupplyDepot_screen", "Train_SCV_quick", "Rally_Workers_screen")
_BASE_LAYERS = ("selected", "unit_type", "unit_hit_points_ratio", "active")

MINI_GAMES = {
    "MoveToBeacon": MiniGame(
        functions=function_ids("no_op", "select_army", "Move_screen"),
        unit_types=(MARINE, BEACON),
        max_units=8,
        screen_layers=("player_relative", "selected"),
    ),
    "CollectMineralShards": MiniGame(
        functions=function_ids("no_op", "select_point", "select_army", "Move_screen"),
        unit_types=(MARINE, SHARD),
        max_units=24,
        screen_layers=("player_relative", "selected"),
    ),
    "FindAndDefeatZerglings": MiniGame(
        functions=function_ids(
            "no_op", "move_camera", "select_army", "Attack_screen", "Attack_minimap", "Move_screen"
        ),
        unit_types=(MARINE, ZERGLING),
        max_units=32,
        screen_layers=("player_relative", "selected", "visibility_map", "unit_hit_points_ratio"),
        minimap_layers=("player_relative", "visibility_map", "camera"),
        unscripted=("move_camera", "Attack_screen", "Move_screen"),
    ),
    "DefeatRoaches": MiniGame(
        functions=_FIGHTING,
        unit_types=(MARINE, ROACH),
        max_units=80,
        screen_layers=("player_relative", "selected", "unit_hit_points_ratio"),
    ),
    "DefeatZerglingsAndBanelings": MiniGame(
        functions=_FIGHTING,
        unit_types=(MARINE, ZERGLING, BANELING),
        max_units=112,
        screen_layers=_FIGHT_LAYERS,
    ),
    "CollectMineralsAndGas": MiniGame(
        functions=_WORKING
        + _BUILDING
        + function_ids("Build_Refinery_screen", "Build_CommandCenter_screen"),
        unit_types=(SCV, COMMAND_CENTER, DEPOT, REFINERY, MINERAL_FIELD, GEYSER),
        max_units=112,
        screen_layers=_BASE_LAYERS,
    ),
    "BuildMarines": MiniGame(
        functions=_WORKING
        + _BUILDING
        + function_ids("Build_Barracks_screen", "Train_Marine_quick"),
        unit_types=(SCV, MARINE, COMMAND_CENTER, DEPOT, BARRACKS, MINERAL_FIELD),
        max_units=256,
        screen_layers=_BASE_LAYERS,
    ),
}


class Published(NamedTuple):
    """Published mean scores on the real game, to set ours beside."""

    sc2le: int  # The best agent in table 1 of arXiv 1708.04782.
    # By a person in that table, or by the relational agent of arXiv 1806.01830. On BuildMarines,
    # by the script of ccr-cheng/DQN-Agents-Pysc2-BuildMarines, as its README reports.
    best_known: int


PUBLISHED = {
    "MoveToBeacon": Published(26, 28),
    "CollectMineralShards": Published(104, 196),
    "FindAndDefeatZerglings": Published(49, 62),
    "DefeatRoaches": Published(101, 303),
    "DefeatZerglingsAndBanelings": Published(96, 736),
    "CollectMineralsAndGas": Published(3978, 7566),
    "BuildMarines": Published(6, 160),
}
