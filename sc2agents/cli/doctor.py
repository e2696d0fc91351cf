"""The `doctor` command checks this machine's set-up. Every failure comes with its fix."""

import os
import platform
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sc2agents.cli.flags import Command
from sc2agents.envs.interfaces import make_interface
from sc2agents.envs.sc2.env import PySC2Env
from sc2agents.envs.sc2.installation import (
    PASSWORD_NOTE,
    game_folder,
    nested_game_folder,
    prepare_backend,
)
from sc2agents.envs.teams.battles import open_battles
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.errors import GameError, MissingLibraryError, UsageError, naming_missing_libraries
from sc2agents.machine import total_bytes
from sc2agents.networks import prepare_tensorflow
from sc2agents.run.memory import game_processes_that_fit
from sc2agents.shell import quoted, set_variable
from sc2agents.sim.scenarios import load_scenario, load_team_scenario
from sc2agents.sim.server.install import BUILD, MAP_PATHS, holds_simulator
from sc2agents.spec.minigames import MINI_GAMES
from sc2agents.spec.smac_maps import SMAC_MAPS

OK, NOTE, FAILED = "ok", "note", "FAILED"
# Where PySC2 looks without SC2PATH, and how to get the game there.
_USUAL_PLACES = {
    "Linux": (
        "~/StarCraftII",
        "Unzip the Linux package 4.10 in your home folder: the zip holds StarCraftII. "
        + PASSWORD_NOTE,
    ),
    "Darwin": (
        "/Applications/StarCraft II, or where "
        "~/Library/Application Support/Blizzard/StarCraft II/ExecuteInfo.txt says",
        "Install the game from Battle.net and start it once.",
    ),
    "Windows": (
        "C:/Program Files (x86)/StarCraft II, or where "
        "~/Documents/StarCraft II/ExecuteInfo.txt says",
        "Install the game from Battle.net and start it once.",
    ),
}
_GPU_ADVICE = {
    "Linux": ' (to use NVIDIA\'s: pip install "tensorflow[and-cuda]")',
    "Windows": " (on Windows, TensorFlow uses one only under WSL 2)",
}
_RETAIL_BALANCE = (
    " The balance has moved since: a Command Center gives less supply from 5.0.16, which should "
    "lower scores on the two economy maps. See docs/real-game.md."
)


class Finding(NamedTuple):
    """One line of the report."""

    verdict: str
    subject: str
    text: str


def examine() -> Iterator[Finding]:
    """Yields the findings as they are made."""
    yield from _libraries()
    yield _device()
    yield _memory()
    folder = game_folder()
    yield _game(folder)
    if folder:
        present = [name for name, path in MAP_PATHS.items() if (folder / "Maps" / path).is_file()]
        yield _maps(folder, present)
        yield _smac_maps(present)
        for names, play in (MINI_GAMES, _play_mini_game), (SMAC_MAPS, _play_battle):
            if playable := [name for name in names if name in present]:
                yield _launch(play, playable[0])


def _libraries() -> Iterator[Finding]:
    named = [each for each in metadata.distributions() if each.name]
    # Of two copies, Python imports the first.
    installed: dict[str, str] = {
        canonicalize_name(each.name): each.version for each in reversed(named)
    }
    ours = next((name for name in ("sc2agents", "sc2agents-light") if name in installed), None)
    if ours is None:
        yield Finding(
            FAILED, "Libraries", "sc2agents is not installed. In its folder: pip install -e ."
        )
        return
    wanted = [Requirement(line) for line in metadata.requires(ours) or ()]
    problems = [
        f"{each.name} is {installed.get(each.name, 'missing')}. Run: "
        + quoted("pip", "install", str(each))
        for each in wanted
        if not each.marker
        and not (each.name in installed and each.specifier.contains(installed[each.name], True))
    ]
    if {"pygame", "pygame-ce"} <= installed.keys():
        problems.append(
            "pygame-ce clashes with pygame. Run: "
            "pip uninstall pygame-ce pygame && pip install pygame"
        )
    yield from (Finding(FAILED, "Libraries", problem) for problem in problems)
    if not problems:
        shown = (name for name in ("pysc2", "tensorflow", "numba") if name in installed)
        versions = (f"{name} {installed[name]}" for name in shown)
        yield Finding(
            OK, "Libraries", f"Python {platform.python_version()}, {', '.join(versions)}."
        )


def _device() -> Finding:
    prepare_tensorflow("entity")  # As training loads it, and so without oneDNN's log lines.
    try:
        with naming_missing_libraries():
            import tensorflow as tf
    except MissingLibraryError as error:
        return Finding(NOTE, "Device", f"Our own learners cannot train. {error}")
    except Exception as error:  # A broken installation can raise anything.
        return Finding(
            FAILED,
            "Device",
            f"TensorFlow does not load ({error}). Install again in a new virtual environment.",
        )
    gpus = len(tf.config.list_physical_devices("GPU"))
    advice = _GPU_ADVICE.get(platform.system(), "")
    rest = f"{gpus} GPU" if gpus else f"no GPU, which the presets do not need{advice}"
    return Finding(OK, "Device", f"{os.cpu_count()} CPUs and {rest}.")


def _memory() -> Finding:
    games, total = game_processes_that_fit(), f"{total_bytes() / 1e9:.1f} GB"
    if not games:
        return Finding(
            FAILED,
            "Memory",
            f"{total} is too little for a learner and a game. Use a machine with 4 GB.",
        )
    return Finding(OK, "Memory", f"{total}, enough for about {games} games through PySC2.")


def _game(folder: Path | None) -> Finding:
    if folder is None and (nested := nested_game_folder()):
        return Finding(
            FAILED,
            "Game",
            f"It is in {nested}, one folder deeper than PySC2 looks. Move it up, or run: "
            + set_variable("SC2PATH", nested),
        )
    if folder is None and (path := os.environ.get("SC2PATH")):
        return Finding(
            FAILED,
            "Game",
            f"SC2PATH={path} has no Versions/Base* of 3.16.1 or later. "
            "Point it to the folder that holds Versions, or unset it.",
        )
    if folder is None:
        place, fix = _USUAL_PLACES.get(platform.system(), _USUAL_PLACES["Windows"])
        return Finding(
            NOTE,
            "Game",
            f"Not in {place}, so training uses the simulator. {fix} "
            "If it is elsewhere, set SC2PATH.",
        )
    if holds_simulator(folder):
        return Finding(NOTE, "Game", f"{folder} holds the simulator, not StarCraft II.")
    build = max(int(each.name.removeprefix("Base")) for each in folder.glob("Versions/Base*"))
    if build != BUILD:
        return Finding(
            NOTE,
            "Game",
            f"{folder}, build {build}. "
            f"The simulator follows 4.10 (build {BUILD}), so scores may differ."
            + _RETAIL_BALANCE
            * (build > BUILD),
        )
    return Finding(OK, "Game", f"{folder}, build {build}.")


def _maps(folder: Path, present: list[str]) -> Finding:
    missing = [name for name in MINI_GAMES if name not in present]
    if not missing:
        return Finding(OK, "Maps", "All seven mini-games.")
    is_for_smac_alone = bool(present) and len(missing) == len(MINI_GAMES)
    return Finding(
        NOTE if is_for_smac_alone else FAILED,
        "Maps",
        f"{folder}/Maps/mini_games lacks {', '.join(missing)}. Run: sc2agents install_maps",
    )


def _smac_maps(present: list[str]) -> Finding:
    missing = [name for name in SMAC_MAPS if name not in present]
    if not missing:
        return Finding(OK, "SMAC", f"All {len(SMAC_MAPS)} maps.")
    lacking = "all of its maps" if len(missing) == len(SMAC_MAPS) else ", ".join(missing)
    return Finding(
        NOTE, "SMAC", f"The game lacks {lacking}. To play them: sc2agents install_maps --pack smac"
    )


def _play_mini_game(map_name: str) -> str:
    """Plays one step, and returns the game's version."""
    scenario = load_scenario(map_name)
    interface = make_interface(scenario)
    with PySC2Env(scenario, interface) as env:
        env.reset(seed=0)
        env.step(interface.actions.rows(1)[0])
    return env.game


def _play_battle(map_name: str) -> str:
    """Plays one step of a map of SMAC's, and returns the game's version."""
    with closing(open_battles(load_team_scenario(map_name), TeamOptions(), "sc2")) as battle:
        battle.start([0])
        battle.step()
        return battle.game


def _launch(play: Callable[[str], str], map_name: str) -> Finding:
    prepare_backend("sc2")
    try:
        version = play(map_name)
    except (GameError, UsageError) as error:
        return Finding(
            FAILED,
            "Launch",
            f"{error}\nThe table in docs/real-game.md has the usual causes and their fixes.",
        )
    return Finding(OK, "Launch", f"The game ({version}) played a step of {map_name}.")


def _run() -> None:
    failures = 0
    for verdict, subject, text in examine():
        print(f"{verdict:<7}{subject:<10} {text}", flush=True)
        failures += verdict == FAILED
    if failures:
        raise GameError(f"{failures} of the checks failed. Each says what to do.")


COMMAND = Command("Check the libraries, the game, its maps and this machine.", {}, _run)
