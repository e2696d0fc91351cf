"""The `install_maps` command."""

from sc2agents.cli.command import Command, Flag
from sc2agents.envs.sc2.installation import game_folder
from sc2agents.envs.sc2.map_packs import PACKS, install_maps
from sc2agents.errors import UsageError, choose
from sc2agents.files import typed_path


def _run(source: str = "", to: str = "", pack: str = "") -> None:
    folder = typed_path(to) if to.strip() else game_folder()
    if folder is None:
        raise UsageError("StarCraft II was not found. Set SC2PATH, or give its folder as --to.")
    if pack or not source.strip():
        pack = choose("pack", pack or "mini_games", PACKS)
    written = install_maps(source.strip() or PACKS[pack], folder, pack)
    print(f"Put {len(written)} maps into {written[0].parent}.")


COMMAND = Command(
    "Put DeepMind's mini-games, or SMAC's maps, into the real game's Maps folder.",
    {
        "pack": Flag(
            str, "The maps to download and check; mini_games by default. [mini_games|smac]"
        ),
        "source": Flag(str, "The path or URL of a zip to use in place of the download."),
        "to": Flag(str, "The game's folder; by default the one that PySC2 finds."),
    },
    _run,
)
