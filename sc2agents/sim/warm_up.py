"""Compiles the engine once, in two other processes, before anything waits for it.

`start_compiling` returns at once, so that TensorFlow can load and trace meanwhile.
`compile_engine` waits until the engine is ready.
"""

import atexit
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache

import numpy as np
from filelock import FileLock

from sc2agents.errors import UsageError
from sc2agents.shell import module_command
from sc2agents.sim.batch import Games
from sc2agents.sim.jit import CACHE_FOLDER
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface

_ENGINE = "compiled"
_NOTICE = "Compiling the simulator. This takes under a minute, once."


def is_compiled() -> bool:
    return (CACHE_FOLDER / _ENGINE).exists()


def _compile_rules(games: Games) -> None:
    games.advance(0)


def _compile_interface(games: Games) -> None:
    games.perform(games.to_calls(np.zeros((1, 1), np.int32), games.observe()["available"]))
    games.report_first()


_HALVES = {"rules": _compile_rules, "interface": _compile_interface}


def _compile(half: str) -> None:
    interface = Interface(Size(8, 8), Size(8, 8), (), (), (0,), (), 1, 1, 1)
    _HALVES[half](Games(load_scenario("MoveToBeacon"), interface, [0]))


@cache  # One thread will do.
def start_compiling() -> None:
    def compile_quietly() -> None:
        with suppress(Exception):  # It comes up again for whoever waits in `compile_engine`.
            compile_engine()

    if not is_compiled():
        threading.Thread(target=compile_quietly, daemon=True).start()


@cache  # Envs call it for every episode.
def compile_engine() -> None:
    """Any number of threads and processes may call this. One compiles, and the others wait."""
    compile_once(_ENGINE, _compile_elsewhere)


def compile_once(name: str, compile_it: Callable[[], None]) -> None:
    done = CACHE_FOLDER / name
    if done.exists():
        return
    try:
        CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE_FOLDER / "lock"):
            if not done.exists():
                print(_NOTICE, file=sys.stderr, flush=True)
                compile_it()
                done.touch()
    except OSError as error:
        raise UsageError(
            f"Cannot keep the compiled simulator in {CACHE_FOLDER}: {error.strerror}. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        ) from None


def _compile_elsewhere() -> None:
    with ExitStack() as stack:
        helpers = {}
        for half in _HALVES:
            command = [*module_command(__name__), half]
            helper = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            helpers[half] = stack.enter_context(helper)
            stack.callback(helper.kill)
            atexit.register(helper.kill)  # The program may end while a thread waits here.
        failed = [half for half, helper in helpers.items() if helper.wait()]
    for half in failed:  # Here it shows why.
        _compile(half)


if __name__ == "__main__":
    _compile(sys.argv[1])
