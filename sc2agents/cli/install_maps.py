"""The `install_maps` command."""

from sc2agents.cli.command import Command, Flag
from sc2agents.envs.sc2.installation import game_folder
from sc2agents.envs.sc2.map_packs import MINI_GAMES_URL, install_maps
from sc2agents.errors import UsageError
from sc2agents.files import typed_path


def _run(source: str = MINI_GAMES_URL, to: str = "") -> None:
    folder = typed_path(to) if to.strip() else game_folder()
    if folder is None:
        raise UsageError("StarCraft II was not found. Set SC2PATH, or give its folder as --to.")
    written = install_maps(source.strip(), folder)
    print(f"Put {len(written)} maps into {written[0].parent}.")


COMMAND = Command(
    "Put DeepMind's mini-games into the real game's Maps folder.",
    {
        "source": Flag(str, "The path or URL of mini_games.zip; by default DeepMind's release."),
        "to": Flag(str, "The game's folder; by default the one that PySC2 finds."),
    },
    _run,
)
