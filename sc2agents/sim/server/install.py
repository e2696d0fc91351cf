"""Writes a folder that PySC2 accepts as `SC2PATH`, with the simulator as its executable."""

import os
import shlex
from pathlib import Path

from pysc2 import maps

from sc2agents.errors import UsageError
from sc2agents.shell import module_command
from sc2agents.sim.scenarios import load_any_scenario
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import SMAC_FOLDER, SMAC_MAPS

BUILD = 75689  # Game version 4.10.0.
MAP_PATHS = {
    name: f"{folder}/{name}.SC2Map"
    for folder, names in (("mini_games", MINI_GAMES), (SMAC_FOLDER, SMAC_MAPS))
    for name in names
}
_MARKER = "sc2agents-simulator.txt"
_MODULE = "sc2agents.sim.server"
_EXECUTABLES = ("SC2_x64", "SC2.app/Contents/MacOS/SC2")  # Linux, macOS.


def holds_simulator(folder: Path) -> bool:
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
    """Refuses a folder that holds anything but an earlier copy. Returns its absolute path."""
    if os.name == "nt":
        raise UsageError("On Windows PySC2 launches only an .exe. Use --backend sim, or WSL.")
    root = Path(folder).expanduser().resolve()
    try:
        for game in filter(_holds_a_real_game, (root, *root.parents)):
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
        files[root / "Maps" / in_maps] = load_any_scenario(name).text
    executables = [root / "Versions" / f"Base{BUILD}" / name for name in _EXECUTABLES]
    for path, text in (files | dict.fromkeys(executables, _launcher())).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    for path in executables:
        path.chmod(0o755)
    # Without a file PySC2 would tell the user to download the map, and never ask the server.
    for described in maps.get_maps().values():
        if name := described().path:
            (root / "Maps" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "Maps" / name).touch()
