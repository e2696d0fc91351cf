"""Finds the game that PySC2 would launch, decides which backend plays, and installs its maps."""

import hashlib
import io
import os
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path, PureWindowsPath

from absl import flags

from sc2agents.envs.sc2.maps import GameMap, RealMap, pysc2_map
from sc2agents.errors import UsageError, choose, warn
from sc2agents.files import replacing, typed_path
from sc2agents.shell import on_windows
from sc2agents.sim import SIMULATOR
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.install import holds_simulator, install_sim, map_path
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import SMAC_FOLDER, SMAC_MAPS, SMACV2_DIGEST, SMACV2_FIELD

BACKENDS = ("auto", "sim", "sc2")
GAME_TIMEOUT = 200.0  # Seconds for a game's process to answer.
DOWNLOADS = "https://github.com/Blizzard/s2client-proto#downloads"
PASSWORD_NOTE = (
    f"Blizzard's zips have a password, which {DOWNLOADS} gives with the licence that it accepts."
)


def allow_unparsed_flags() -> None:
    """PySC2 reads absl flags, which a library or a worker never parses. Their defaults will do."""
    if not flags.FLAGS.is_parsed():
        flags.FLAGS.mark_as_parsed()


def game_folder() -> Path | None:
    """Returns where PySC2 finds a game: `SC2PATH`, or else the platform's usual place."""
    from pysc2 import run_configs
    from pysc2.lib.sc_process import SC2LaunchError

    allow_unparsed_flags()
    try:
        return Path(run_configs.get().data_dir)
    except (OSError, ValueError, SC2LaunchError):
        return None


def nested_game_folder() -> Path | None:
    """Returns a game that was unzipped one folder too deep, as Blizzard's zip invites."""
    folder = Path(os.path.expanduser(os.environ.get("SC2PATH") or "~/StarCraftII"), "StarCraftII")
    return folder if os.path.isdir(folder / "Versions") else None


def real_game_folder() -> Path | None:
    """Returns the game's folder, unless it holds the simulator in the game's place."""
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
    if isinstance(game_map, Scenario) and game_map.team:
        if not (maps / map_path(game_map)).is_file():
            command = f"install_maps --pack {pack_of(game_map)}"
            if holds_simulator(maps.parent):  # Written by an earlier release.
                command = f"install_sim --to {maps.parent}"
            raise UsageError(
                f"{maps} has no {map_path(game_map)}. "
                f"Run `sc2agents {command}`, or use --backend sim."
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
    """Returns what plays with this backend, in words."""
    folder = game_folder() if backend == "sc2" else None
    if folder is None:
        return "the simulator"
    return (
        f"{'the simulator' if holds_simulator(folder) else 'StarCraft II'} through PySC2 ({folder})"
    )


def game_label(backend: str) -> str:
    """Returns "simulator" or "StarCraft II", for the title of a window."""
    return SIMULATOR if backend == "sim" or not real_game_folder() else "StarCraft II"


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


# Map packs.


MINI_GAMES_URL = "https://github.com/deepmind/pysc2/releases/download/v1.2/mini_games.zip"
PACKS = {
    "mini_games": MINI_GAMES_URL,
    # The repository at a commit that has all 23 maps. The tag of its release lacks 1c3s5z.
    "smac": "https://github.com/oxwhirl/smac/archive/d6aab33f76abc3849c50463a8592a84f59a5ef84.zip",
    "smacv2": "https://github.com/oxwhirl/smacv2/archive/577ab5a2cff2391f8df582da5731ea9cd6adf3c6.zip",
}
_DIGESTS = {"smac": SMAC_MAPS, "smacv2": {SMACV2_FIELD: SMACV2_DIGEST}}
MAX_ARCHIVE_BYTES = 20 * 2**20  # DeepMind's has under 1 MB.
MAX_UNPACKED_BYTES = 100 * 2**20
MAX_FILES = 1000
_DOWNLOAD_TIMEOUT = 60
_ENCRYPTED = 0x1  # Of a zip entry's flags.


def pack_of(scenario: Scenario) -> str:
    """Returns the pack that holds the map of one of SMAC's scenarios."""
    return "smacv2" if scenario.draws_teams else "smac"


def install_maps(source: str, game_folder: Path, pack: str = "") -> list[Path]:
    """Unpacks the zip file at a path or URL. Nothing is written unless all of it is sound.

    If a `pack` is named, the zip must hold the whole of it.
    """
    if not (game_folder / "Versions").is_dir():
        raise UsageError(f"{game_folder} is not a game's folder: it has no Versions. Check --to.")
    if holds_simulator(game_folder):
        raise UsageError(f"{game_folder} holds the simulator, which has its own maps.")
    contents = _unpacked(_fetched(source), source)
    stems = {Path(name).stem for name in contents}
    found = next((each for each in _DIGESTS if stems & _DIGESTS[each].keys()), "mini_games")
    if lacking := _lacking(pack or found, contents):
        problem = f"{source} lacks {', '.join(lacking)}, or has other versions of them."
        if pack:
            raise UsageError(f"{problem} Nothing was written. The whole pack is {PACKS[pack]}.")
        warn(problem)
    folder = game_folder / "Maps" / (SMAC_FOLDER if found in _DIGESTS else "mini_games")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            with replacing(folder / name) as file:
                file.write(content)
    except OSError as error:
        raise UsageError(
            f"Cannot write to {folder}: {error.strerror}. Run this as the game's owner."
        ) from None
    return [folder / name for name in contents]


def _lacking(pack: str, contents: dict[str, bytes]) -> list[str]:
    """The pack's maps that are not among `contents`. SMAC's must match their checksums too."""
    digests = {Path(name).stem: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    if pack in _DIGESTS:
        wanted = _DIGESTS[pack].items()
        return [name for name, own in wanted if not digests.get(name, "").startswith(own)]
    return [name for name in MINI_GAMES if name not in digests]


def _fetched(source: str) -> bytes:
    is_url = source.lower().startswith(("http://", "https://"))
    try:
        with (
            urllib.request.urlopen(source, timeout=_DOWNLOAD_TIMEOUT)
            if is_url
            else typed_path(source).open("rb")
        ) as stream:
            archive: bytes = stream.read(MAX_ARCHIVE_BYTES + 1)
    except UsageError:
        raise
    except (OSError, ValueError, HTTPException) as error:
        advice = "Download it by hand, and give its path as --source." if is_url else "Check it."
        raise UsageError(f"Cannot read {source}: {error}. {advice}") from None
    if len(archive) > MAX_ARCHIVE_BYTES:
        raise UsageError(f"{source} is over {MAX_ARCHIVE_BYTES >> 20} MB: not a pack of maps.")
    return archive


def _unpacked(archive: bytes, source: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            entries = opened.infolist()
            if len(entries) > MAX_FILES or sum(e.file_size for e in entries) > MAX_UNPACKED_BYTES:
                raise UsageError(
                    f"{source} unpacks to over {MAX_FILES:,} files or "
                    f"{MAX_UNPACKED_BYTES >> 20} MB: not a pack of maps."
                )
            if any(entry.flag_bits & _ENCRYPTED for entry in entries):
                raise UsageError(
                    f"{source} has a password, which none of these packs has. If it is one of "
                    f"Blizzard's map packs, unzip it into the game's Maps folder. {PASSWORD_NOTE}"
                )
            names = [_file_name(entry.filename, source) for entry in entries]
            maps = {
                name: opened.read(entry)
                for name, entry in zip(names, entries, strict=True)
                if name.lower().endswith(".sc2map") and not name.startswith("._")  # From macOS.
            }
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UsageError(
            f"{source} is not a sound zip file ({error}). Download it again."
        ) from None
    if not maps:
        raise UsageError(f"{source} holds no .SC2Map file: not a pack of maps.")
    return maps


def _file_name(stored: str, source: str) -> str:
    path = PureWindowsPath(stored)  # Splits on either kind of slash.
    if path.anchor or ".." in path.parts:
        raise UsageError(
            f"{source} holds {stored!r}, which leaves its folder. Nothing was written."
        )
    return path.name
