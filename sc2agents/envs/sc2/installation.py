"""Finds the game that PySC2 would launch, and decides which backend plays."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from absl import flags

from sc2agents.envs.sc2.real_maps import GameMap, RealMap, pysc2_map
from sc2agents.errors import UsageError, choose
from sc2agents.shell import on_windows
from sc2agents.sim.server.install import MAP_PATHS, holds_simulator, install_sim
from sc2agents.spec.smac_maps import SMAC_MAPS

BACKENDS = ("auto", "sim", "sc2")
DOWNLOADS = "https://github.com/Blizzard/s2client-proto#downloads"
PASSWORD_NOTE = (
    f"Blizzard's zips have a password, which {DOWNLOADS} gives with the licence that it accepts."
)


def allow_unparsed_flags() -> None:
    """PySC2 reads absl flags, which a library or a worker never parses. Their defaults will do."""
    if not flags.FLAGS.is_parsed():
        flags.FLAGS.mark_as_parsed()


def game_folder() -> Path | None:
    """Where PySC2 finds a game: `SC2PATH`, or else the platform's usual place."""
    from pysc2 import run_configs
    from pysc2.lib.sc_process import SC2LaunchError

    allow_unparsed_flags()
    try:
        return Path(run_configs.get().data_dir)
    except (OSError, ValueError, SC2LaunchError):
        return None


def nested_game_folder() -> Path | None:
    """A game that was unzipped one folder too deep: Blizzard's zip holds StarCraftII itself."""
    folder = Path(os.path.expanduser(os.environ.get("SC2PATH") or "~/StarCraftII"), "StarCraftII")
    return folder if os.path.isdir(folder / "Versions") else None


def real_game_folder() -> Path | None:
    folder = game_folder()
    return None if folder is None or holds_simulator(folder) else folder


def resolve_backend(typed: str, game_map: GameMap) -> str:
    """Returns "sim" or "sc2". Refuses a game that cannot play the map."""
    backend = choose("backend", typed, BACKENDS)
    folder = None if backend == "sim" else game_folder()
    simulated = folder is not None and holds_simulator(folder)
    if isinstance(game_map, RealMap) and (folder is None or simulated):
        raise UsageError(
            f"{game_map.name} needs the real game: the simulator plays only the seven mini-games "
            "and scenario files. "
            "Install StarCraft II and use --backend sc2; `sc2agents doctor` checks the set-up."
        )
    if backend == "auto" and (folder is None or (game_map.is_variation and not simulated)):
        backend = "sim"
    if backend == "sim":
        return "sim"
    if folder is None:
        path = os.environ.get("SC2PATH")
        where = f"in SC2PATH={path}" if path else "and SC2PATH is not set"
        wanted = nested_game_folder() or "the game's folder"
        stand_in = "" if on_windows() else "or to one made by `sc2agents install_sim --to DIR`, "
        raise UsageError(
            f"StarCraft II was not found {where}. "
            f"Set SC2PATH to {wanted}, {stand_in}or use --backend sim."
        )
    if game_map.is_variation and not simulated:
        raise UsageError(
            f"The real game cannot play the scenario file {game_map.name}. Use --backend sim."
        )
    _check_map_file(folder / "Maps", game_map)
    return "sc2"


def _check_map_file(maps: Path, game_map: GameMap) -> None:
    if game_map.is_variation or (isinstance(game_map, RealMap) and game_map.file):
        return  # Its content goes to the game with the request.
    if game_map.name in SMAC_MAPS:
        if not (maps / MAP_PATHS[game_map.name]).is_file():
            raise UsageError(
                f"{maps} has no {MAP_PATHS[game_map.name]}. "
                "Run `sc2agents install_maps --pack smac`, or use --backend sim."
            )
        return
    described = pysc2_map(game_map)
    path = maps / described.path
    if not (path.is_file() or path.with_name(f"({described.players}){path.name}").is_file()):
        fix = "Run `sc2agents install_maps`, or use --backend sim."
        if isinstance(game_map, RealMap):
            fix = f"Unzip its map pack from {described.download} into {maps}. {PASSWORD_NOTE}"
        raise UsageError(f"{path.parent} has no {path.name}. {fix}")


def describe_backend(backend: str) -> str:
    folder = game_folder() if backend == "sc2" else None
    if folder is None:
        return "the simulator"
    return (
        f"{'the simulator' if holds_simulator(folder) else 'StarCraft II'} through PySC2 ({folder})"
    )


def prepare_backend(backend: str) -> None:
    """Compiles the simulator once, if it is what plays, rather than in every game's process."""
    folder = game_folder() if backend == "sc2" else None
    if folder is None or holds_simulator(folder):
        from sc2agents.sim.warm_up import compile_engine

        compile_engine()


@contextmanager
def simulator_as_game() -> Iterator[None]:
    """Points `SC2PATH` to a temporary copy of the simulator."""
    previous = os.environ.get("SC2PATH")
    with tempfile.TemporaryDirectory(prefix="sc2agents-") as folder:
        os.environ["SC2PATH"] = str(install_sim(folder))
        try:
            yield
        finally:
            del os.environ["SC2PATH"]
            if previous is not None:
                os.environ["SC2PATH"] = previous
