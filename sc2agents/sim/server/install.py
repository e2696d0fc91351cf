"""The simulator as an installed game: a folder that PySC2 accepts as `SC2PATH`, and its maps.

The `.SC2Map` files in that folder are scenario files. The real game's own map files are recognised
by their checksums.
"""

import hashlib
import os
import shlex
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from pysc2 import maps

from sc2agents.errors import UsageError
from sc2agents.shell import module_command
from sc2agents.sim.scenarios import MAX_FILE_BYTES, Scenario, built_in, parse_scenario
from sc2agents.sim.server.messages import MAX_SHOWN, text_of
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import SMAC_FOLDER, SMAC_MAPS, SMACV2_DIGEST, SMACV2_FIELD

if TYPE_CHECKING:
    from s2clientprotocol.sc2api_pb2 import LocalMap

BUILD = 75689  # Game version 4.10.0.
MAP_PATHS = {
    name: f"{folder}/{name}.SC2Map"
    for folder, names in (("mini_games", MINI_GAMES), (SMAC_FOLDER, (*SMAC_MAPS, SMACV2_FIELD)))
    for name in names
}
_MARKER = "sc2agents-simulator.txt"
_MODULE = "sc2agents.sim.server"
_EXECUTABLES = ("SC2_x64", "SC2.app/Contents/MacOS/SC2")  # Linux, macOS.

_EDITORS_SIGNATURE = b"MPQ"
_SUFFIXES = (".sc2map", ".toml")
# How the SHA-256 begins of each file in PySC2's repository: at tag v1.2 and since, and at v1.0.
_DEEPMINDS_FILES = {
    "MoveToBeacon": ("ca1f96be277406c7",),
    "CollectMineralShards": ("34502f16215aeb08",),
    "FindAndDefeatZerglings": ("9332ec62341c8993", "6288a56c162ecb4a"),
    "DefeatRoaches": ("3511d8d8331c1e27", "7c9077edc1e61b6c"),
    "DefeatZerglingsAndBanelings": ("c2b193cf00a7d289", "1aa3ba242ec84b4c"),
    "CollectMineralsAndGas": ("60e2dc285a732720",),
    "BuildMarines": ("c63109ac992637f2",),
}
_KNOWN_FILES = _DEEPMINDS_FILES | {name: (digest,) for name, digest in SMAC_MAPS.items()}
_KNOWN_FILES[SMACV2_FIELD] = (SMACV2_DIGEST,)


def map_path(scenario: Scenario) -> str:
    """Returns where, in the game's Maps, the file lies that a built-in scenario is played on."""
    return MAP_PATHS[SMACV2_FIELD if scenario.draws_teams else scenario.name]


def holds_simulator(folder: Path) -> bool:
    """Whether `install_sim` wrote this folder, and no real game has been put over it."""
    return (folder / _MARKER).is_file() and not _holds_a_real_game(folder)


def _holds_a_real_game(folder: Path) -> bool:
    for name in (*_EXECUTABLES, "SC2_x64.exe"):
        for executable in folder.glob(f"Versions/Base*/{name}"):
            with executable.open("rb") as file:
                if _MODULE.encode() not in file.read(8192):
                    return True
    return False


def _launcher() -> str:
    return f'#!/bin/sh\nexec {shlex.join(module_command(_MODULE))} "$@"\n'


def install_sim(folder: str | Path) -> Path:
    """Writes the folder, and returns its absolute path.

    Refuses a folder that holds anything but an earlier copy.
    """
    if os.name == "nt":
        raise UsageError("On Windows PySC2 launches only an .exe. Use --backend sim, or WSL.")
    root = Path(folder).expanduser().resolve()
    try:
        if game := next(filter(_holds_a_real_game, (root, *root.parents)), None):
            raise UsageError(
                f"{game} holds the real game, so nothing was written. Choose a folder outside it."
            )
        if root.exists() and any(root.iterdir()) and not holds_simulator(root):
            raise UsageError(f"{root} is not empty, so nothing was written. Choose a new folder.")
        _write_files(root)
    except OSError as error:
        raise UsageError(
            f"Cannot write to {root}: {error.strerror}. Choose another folder."
        ) from None
    return root


def _write_files(root: Path) -> None:
    files = {root / _MARKER: "This is the sc2agents simulator, not StarCraft II.\n"}
    for name, in_maps in MAP_PATHS.items():
        files[root / "Maps" / in_maps] = built_in(name).text
    executables = [root / "Versions" / f"Base{BUILD}" / name for name in _EXECUTABLES]
    for path, text in (files | dict.fromkeys(executables, _launcher())).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if not (path.is_file() and path.read_bytes() == text.encode()):  # A game may be reading it.
            path.write_bytes(text.encode())
    for path in executables:
        path.chmod(0o755)
    # Without a file PySC2 would tell the user to download the map, and never ask the server.
    for described in maps.get_maps().values():
        if name := described().path:
            (root / "Maps" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "Maps" / name).touch()


def scenario_of(local_map: "LocalMap", maps_folder: Path) -> Scenario:
    """Returns the scenario that a client's map stands for.

    PySC2 sends a map's content, and python-sc2 only its path.
    """
    name = PureWindowsPath(text_of(local_map.map_path)).stem[:MAX_SHOWN]  # Either kind of slash.
    content = local_map.map_data or _read(local_map.map_path, maps_folder)
    if content and not content.startswith(_EDITORS_SIGNATURE):
        return parse_scenario(content, name)
    stock_name = next((each for each in _KNOWN_FILES if each.lower() == name.lower()), None)
    if not content and stock_name:
        return built_in(stock_name)
    digest = hashlib.sha256(content).hexdigest()
    for game, digests in _KNOWN_FILES.items():
        if digest.startswith(digests):
            return built_in(game)
    if stock_name:
        maker = "DeepMind" if stock_name in MINI_GAMES else "SMAC"
        raise UsageError(
            f"This {name}.SC2Map is not {maker}'s file, and the simulator cannot read a map that "
            "the editor has changed. Make the change in a scenario file, or play the real game."
        )
    raise missing_map_error(name)


def missing_map_error(name: str) -> UsageError:
    """Returns the error for a map that the simulator cannot play."""
    return UsageError(
        f"The simulator has no map {name[:MAX_SHOWN]!r}. It plays scenario files, SMAC's maps and "
        f"the seven mini-games ({', '.join(MINI_GAMES)}). Any other map needs the real game."
    )


def _read(typed: str | bytes, maps_folder: Path) -> bytes:
    """Nothing if there is no such file. As in the real game, a relative path starts in Maps."""
    path = maps_folder / os.fsdecode(typed)
    if not (path.suffix.lower() in _SUFFIXES and os.path.isfile(path)):
        return b""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)  # DeepMind's files are shorter too.
    except OSError as error:
        raise UsageError(f"Cannot read the map {str(path)!r}: {error.strerror}.") from None
