"""Finds the game that PySC2 would launch, and decides which backend plays."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from absl import flags

from sc2agents.errors import UsageError, choose
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.install import holds_simulator, install_sim

BACKENDS = ("auto", "sim", "sc2")
MINI_GAMES_URL = "https://github.com/deepmind/pysc2/releases/download/v1.2/mini_games.zip"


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


def resolve_backend(typed: str, scenario: Scenario) -> str:
    """Returns "sim" or "sc2". Refuses a game that cannot play the scenario."""
    backend = choose("backend", typed, BACKENDS)
    folder = None if backend == "sim" else game_folder()
    plays_variations = folder is not None and holds_simulator(folder)
    if backend == "auto" and (folder is None or (scenario.is_variation and not plays_variations)):
        backend = "sim"
    if backend == "sim":
        return "sim"
    if folder is None:
        path = os.environ.get("SC2PATH")
        where = f"in SC2PATH={path}" if path else "and SC2PATH is not set"
        raise UsageError(
            f"StarCraft II was not found {where}. "
            "Set SC2PATH to the game's folder, or to one made by `sc2agents install_sim --to DIR`, "
            "or use --backend sim."
        )
    if scenario.is_variation and not plays_variations:
        raise UsageError(
            f"The real game cannot play the scenario file {scenario.name}. Use --backend sim."
        )
    maps = folder / "Maps" / "mini_games"
    if not (maps / f"{scenario.base}.SC2Map").is_file():
        raise UsageError(
            f"{maps} has no {scenario.base}.SC2Map. Unzip {MINI_GAMES_URL} into {maps.parent}, "
            "or use --backend sim."
        )
    return "sc2"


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
