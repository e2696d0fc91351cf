"""Compiles the engine once, in two other processes, before anything waits for it.

The caller only waits, without Python's or Numba's lock, so it may be a thread beside other work.
"""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from filelock import FileLock

import sc2agents
from sc2agents.errors import UsageError
from sc2agents.sim.batch import Games
from sc2agents.sim.controls.calls import Field
from sc2agents.sim.jit import CACHE_FOLDER
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface

_DONE = CACHE_FOLDER / "compiled"


def is_compiled() -> bool:
    return _DONE.exists()


def _compile_rules(games: Games) -> None:
    games.advance(0)


def _compile_interface(games: Games) -> None:
    games.perform(np.zeros((1, len(Field)), np.int32))
    games.observe()
    games.report_first()


_HALVES = {"rules": _compile_rules, "interface": _compile_interface}


def _compile(half: str) -> None:
    interface = Interface(Size(8, 8), Size(8, 8), (), (), (), (), 1, 1, 1)
    _HALVES[half](Games(load_scenario("MoveToBeacon"), interface, [0]))


def compile_engine() -> None:
    """Any number of threads and processes may call this. One compiles, and the others wait."""
    if is_compiled():
        return
    try:
        CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE_FOLDER / "lock"):
            if not is_compiled():
                _compile_elsewhere()
                _DONE.touch()
    except OSError as error:
        raise UsageError(
            f"Cannot keep the compiled simulator in {CACHE_FOLDER}: {error.strerror}. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        ) from None


def _compile_elsewhere() -> None:
    print("Compiling the simulator. This takes under a minute, once.", file=sys.stderr, flush=True)
    root = Path(sc2agents.__file__).parent.parent
    with ExitStack() as stack:
        helpers = {}
        for half in _HALVES:
            command = [sys.executable, "-m", __name__, half]
            helper = subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL)
            helpers[half] = stack.enter_context(helper)
            stack.callback(helper.kill)
        failed = [half for half, helper in helpers.items() if helper.wait()]
    for half in failed:  # Here it shows why.
        _compile(half)


if __name__ == "__main__":
    _compile(sys.argv[1])
