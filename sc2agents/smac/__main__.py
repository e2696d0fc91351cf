"""`python -m sc2agents.smac FILE|MODULE ARGS`: runs a SMAC or SMACv2 program on the simulator."""

import collections
import collections.abc
import importlib.abc
import os
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from filelock import FileLock
from platformdirs import user_cache_path

from sc2agents.compat.__main__ import run_program
from sc2agents.errors import UsageError
from sc2agents.files import typed_path
from sc2agents.shell import module_command, on_windows
from sc2agents.sim.server.install import install_sim

_USAGE = """\
Usage: python -m sc2agents.smac [--replace FILE.py] PROGRAM.py|MODULE [ARGS]

Runs the program with the simulator's classes as its smac and smacv2.
--replace names the program's own, unchanged copy of SMAC's StarCraft2Env, to be replaced too."""


class _Replacer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Has the import of one file give the contents of SMAC's module instead."""

    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise UsageError(f"--replace: there is no file {file}. Check the path.")
        self._file = file.resolve()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_namesake = name.rpartition(".")[2] == self._file.stem
        spec = PathFinder.find_spec(name, path) if is_namesake else None
        if spec and spec.origin and self._file.samefile(spec.origin):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        ours = importlib.import_module("smac.env.starcraft2.starcraft2")
        vars(module).update({name: each for name, each in vars(ours).items() if name[0] != "_"})


def _put_on_path(folder: Path) -> None:
    """For this process, and for any Python that it starts."""
    sys.path.insert(1, str(folder))  # The first place is the program's own folder.
    others = filter(None, [os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join([str(folder), *others])


def _offer_simulator_as_game() -> None:
    """For a program with its own copy of SMAC's env, which launches the game in `SC2PATH`.

    The folder is a lasting one, since PyMARL ends by `os._exit`, which would leave a temporary one.
    """
    installation = zlib.crc32(str(module_command("")).encode())
    folder = user_cache_path("sc2agents", ensure_exists=True) / f"game-{installation:08x}"
    with FileLock(folder.with_suffix(".lock")):
        os.environ["SC2PATH"] = str(install_sim(folder))


def _restore_old_names() -> None:
    """PyMARL and its forks use `collections.Mapping`, which Python 3.10 removed."""
    for name in collections.abc.__all__:
        vars(collections).setdefault(name, getattr(collections.abc, name))


def main() -> None:
    """Runs the program that the command line names."""
    arguments = sys.argv[1:]
    try:
        while len(arguments) > 1 and arguments[0] == "--replace":
            sys.meta_path.insert(0, _Replacer(typed_path(arguments[1])))
            del arguments[:2]
        if not on_windows():
            _offer_simulator_as_game()
    except UsageError as error:
        sys.exit(f"Error: {error}")
    _put_on_path(Path(__file__).with_name("packages"))
    _restore_old_names()
    print("sc2agents: the simulator plays in place of StarCraft II.", file=sys.stderr, flush=True)
    run_program(arguments, _USAGE)


if __name__ == "__main__":
    main()
