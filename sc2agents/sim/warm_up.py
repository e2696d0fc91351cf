"""Compiles the engine once, on two cores, before anything waits for it."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import sc2agents
from sc2agents.sim.batch import Games
from sc2agents.sim.calls import Field
from sc2agents.sim.jit import CACHE_FOLDER
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface

_DONE = CACHE_FOLDER / "compiled"


def is_compiled() -> bool:
    return _DONE.exists()


def _no_games() -> Games:
    interface = Interface(Size(8, 8), Size(8, 8), (), (), (), (), 1, 1, 1)
    return Games(load_scenario("MoveToBeacon"), interface, [])


def _compile_play() -> None:
    games = _no_games()
    games.advance(1)
    games.perform(np.zeros((0, len(Field)), np.int32))


def _compile_reports() -> None:
    games = Games(load_scenario("MoveToBeacon"), _no_games().interface, [0])
    games.report_first()


def compile_engine() -> None:
    if is_compiled():
        return
    print("Compiling the simulator. This takes about a minute, once.", file=sys.stderr, flush=True)
    # If the helper fails, this process compiles its half too, and shows why.
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(sc2agents.__file__).parent.parent,
        stderr=subprocess.DEVNULL,
    ):
        games = _no_games()
        games.restart()
        games.observe()
        _compile_reports()
    _compile_play()
    _DONE.touch()


if __name__ == "__main__":
    _compile_play()
