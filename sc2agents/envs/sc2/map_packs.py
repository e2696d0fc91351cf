"""Puts DeepMind's mini-games, or SMAC's maps, into a game's Maps folder."""

import hashlib
import io
import urllib.request
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path, PureWindowsPath

from sc2agents.envs.sc2.installation import PASSWORD_NOTE
from sc2agents.errors import UsageError, warn
from sc2agents.files import replacing, typed_path
from sc2agents.sim.server.install import holds_simulator
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import SMAC_FOLDER, SMAC_MAPS

MINI_GAMES_URL = "https://github.com/deepmind/pysc2/releases/download/v1.2/mini_games.zip"
PACKS = {
    "mini_games": MINI_GAMES_URL,
    # The repository at a commit that has all 23 maps. The tag of its release lacks 1c3s5z.
    "smac": "https://github.com/oxwhirl/smac/archive/d6aab33f76abc3849c50463a8592a84f59a5ef84.zip",
}
MAX_ARCHIVE_BYTES = 20 * 2**20  # DeepMind's has under 1 MB.
MAX_UNPACKED_BYTES = 100 * 2**20
MAX_FILES = 1000
_DOWNLOAD_TIMEOUT = 60
_ENCRYPTED = 0x1  # Of a zip entry's flags.


def install_maps(source: str, game_folder: Path, pack: str = "") -> list[Path]:
    """Unpacks the zip file at a path or URL. Nothing is written unless all of it is sound.

    If a `pack` is named, the zip must hold the whole of it.
    """
    if not (game_folder / "Versions").is_dir():
        raise UsageError(f"{game_folder} is not a game's folder: it has no Versions. Check --to.")
    if holds_simulator(game_folder):
        raise UsageError(f"{game_folder} holds the simulator, which has its own maps.")
    contents = _unpacked(_fetched(source), source)
    is_smac = any(Path(name).stem in SMAC_MAPS for name in contents)
    if lacking := _lacking(pack or ("smac" if is_smac else "mini_games"), contents):
        problem = f"{source} lacks {', '.join(lacking)}, or has other versions of them."
        if pack:
            raise UsageError(f"{problem} Nothing was written. The whole pack is {PACKS[pack]}.")
        warn(problem)
    folder = game_folder / "Maps" / (SMAC_FOLDER if is_smac else "mini_games")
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
    if pack == "smac":
        return [
            name for name, own in SMAC_MAPS.items() if not digests.get(name, "").startswith(own)
        ]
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
                    f"{source} has a password, which neither pack has. If it is one of "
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
