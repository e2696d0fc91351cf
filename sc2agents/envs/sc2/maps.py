"""Every kind of map: our scenarios, the others that PySC2 knows, and `.SC2Map` files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pysc2 import maps
from pysc2.lib import units

from sc2agents.errors import UsageError, choose
from sc2agents.files import typed_path
from sc2agents.sim.enums import ENEMY
from sc2agents.sim.scenarios import Scenario, load_any_scenario
from sc2agents.spec.actions import ALL_FUNCTIONS, function_ids
from sc2agents.spec.minigames import GEYSER, MINERAL_FIELD, MINI_GAMES, MiniGame
from sc2agents.spec.smac_maps import TEAM_MAPS

RACES = ("terran", "protoss", "zerg")
OPPONENTS = ("random", *RACES, "self")
DIFFICULTIES = (
    "very_easy", "easy", "medium", "medium_hard", "hard", "harder", "very_hard", "cheat_vision",
    "cheat_money", "cheat_insane",
)  # fmt: skip
PLAYER_CHOICES = {"race": RACES, "opponent": OPPONENTS, "difficulty": DIFFICULTIES}
MAX_FILE_BYTES = 100 * 2**20
_SCREEN_LAYERS = (
    "visibility_map",
    "player_relative",
    "selected",
    "unit_type",
    "unit_hit_points_ratio",
)
_MINIMAP_LAYERS = ("visibility_map", "player_relative", "selected", "camera")


@dataclass(frozen=True)
class RealMap:
    """A map that only the real game can play, and who plays on it."""

    name: str
    file: str = ""  # Empty for a map that PySC2 knows by name.
    race: str = "terran"
    opponent: str = ""  # Empty on a map for one player, where the map's own score counts.
    difficulty: str = "very_easy"

    # As a `Scenario` has them.
    base = ""
    is_variation = False
    time_limit = 1800  # PySC2's for melee maps. Any episode is cut off there.


GameMap = Scenario | RealMap


def load_map(name_or_path: str | Path) -> GameMap:
    """Returns the map of a name in any letter case, or of a `.toml` or `.SC2Map` file."""
    typed = str(name_or_path).strip()
    known = {name.lower(): name for name in maps.get_maps().keys() - {*MINI_GAMES, *TEAM_MAPS}}
    if typed.lower() in known:
        return RealMap(known[typed.lower()], opponent="random")
    if typed.lower().endswith(".sc2map"):
        path = _map_file(typed)
        return RealMap(path.name, str(path))
    return load_any_scenario(typed)


def with_players(game_map: GameMap, players: Mapping[str, str]) -> GameMap:
    """Returns the map with those of race, opponent and difficulty that the user gave.

    A scenario says itself who plays. Only a team can take over its enemies.
    """
    chosen = {key: choose(key, value, PLAYER_CHOICES[key]) for key, value in players.items()}
    if isinstance(game_map, RealMap):
        game_map = replace(game_map, **chosen)
        if "difficulty" in chosen and not game_map.opponent:
            raise UsageError("difficulty has no effect without an opponent. Add --opponent random.")
        return game_map
    if game_map.team and chosen.get("opponent") == "self":
        del chosen["opponent"]
    if chosen:
        key = next(iter(chosen))
        raise UsageError(f"{key} is for melee maps, and has no effect on {game_map.name}.")
    return game_map


def has_enemies(game_map: GameMap) -> bool:
    """Whether an enemy can ever appear there."""
    return isinstance(game_map, RealMap) or ENEMY in game_map.races


def _map_file(typed: str) -> Path:
    path = typed_path(typed).absolute()
    if not path.is_file():
        raise UsageError(f"There is no map file {path}. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than a map can be, {MAX_FILE_BYTES >> 20} MB.")
    return path


def needs_of(game_map: GameMap) -> MiniGame:
    """Returns the functions, layers and units that an agent needs on a map."""
    if isinstance(game_map, Scenario):
        return game_map.needs
    own_types = map(int, getattr(units, game_map.race.capitalize()))
    unit_types = (*own_types, MINERAL_FIELD, GEYSER)
    return MiniGame(ALL_FUNCTIONS, unit_types, 256, _SCREEN_LAYERS, _MINIMAP_LAYERS)


def is_economy(game_map: GameMap) -> bool:
    """Whether the agent gathers resources, with no enemy to disturb it."""
    (gather,) = function_ids("Harvest_Gather_screen")
    return not has_enemies(game_map) and gather in needs_of(game_map).functions


def needs_new_games(game_map: GameMap) -> bool:
    """Whether a restart would carry something over into the next episode.

    Resources are all that a mini-game keeps: it refills them by less, and brings back none that
    were mined out. Elsewhere a restart does, and spares the real game from loading the map again.
    """
    return not {MINERAL_FIELD, GEYSER}.isdisjoint(needs_of(game_map).unit_types)


def pysc2_map(game_map: GameMap) -> maps.lib.Map:
    """Returns the `pysc2.maps.lib.Map` that makes PySC2 load this map."""
    if isinstance(game_map, Scenario):
        # Any mini-game will do to tell PySC2 that there is one player and a score.
        described = maps.get(game_map.base or next(iter(MINI_GAMES)))
        if not game_map.base:
            described.filename = Path(game_map.name).stem
        if game_map.is_variation:
            described.data = lambda _run_config: game_map.text.encode()
        return described
    if not game_map.file:
        return maps.get(game_map.name)
    described = maps.lib.Map()
    # A replay stores the map's path. Without a folder, it opens wherever Maps has the file.
    described.filename = Path(game_map.file).stem
    described.data = lambda _run_config: Path(game_map.file).read_bytes()
    described.players, described.score_index = (2, -1) if game_map.opponent else (1, 0)
    return described
