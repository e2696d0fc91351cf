"""`python -m sc2agents.smac FILE|MODULE ARGS`: runs a SMAC or SMACv2 program on the simulator."""

import os
import sys
import zlib
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from sc2agents.compat.__main__ import run_program
from sc2agents.errors import UsageError
from sc2agents.files import typed_path
from sc2agents.shell import module_command, on_windows
from sc2agents.sim.server.install import install_sim
from sc2agents.smac.packages import sitecustomize

_USAGE = """\
Usage: python -m sc2agents.smac [--replace FILE.py] PROGRAM.py|MODULE [ARGS]

Runs the program with the simulator's classes as its smac and smacv2.
--replace names the program's own, unchanged copy of SMAC's StarCraft2Env, to be replaced too."""


def _file_to_replace(typed: str) -> str:
    file = typed_path(typed)
    if not file.is_file():
        raise UsageError(f"--replace: there is no file {file}. Check the path.")
    return str(file.resolve())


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
    folder = user_cache_path("sc2agents") / f"game-{installation:08x}"
    try:
        with FileLock(folder.with_suffix(".lock")):
            os.environ["SC2PATH"] = str(install_sim(folder))
    except OSError as error:
        raise UsageError(
            f"Cannot write to {folder.parent}: {error.strerror}. Set XDG_CACHE_HOME to a folder "
            "of your own."
        ) from None


def main() -> None:
    """Runs the program that the command line names."""
    arguments, replaced = sys.argv[1:], []
    try:
        while len(arguments) > 1 and arguments[0] == "--replace":
            replaced.append(_file_to_replace(arguments[1]))
            del arguments[:2]
        if not on_windows():
            _offer_simulator_as_game()
    except UsageError as error:
        sys.exit(f"Error: {error}")
    _put_on_path(Path(__file__).with_name("packages"))
    os.environ[sitecustomize.REPLACED_FILES] = os.pathsep.join(replaced)
    sitecustomize.customize()
    print("sc2agents: the simulator plays in place of StarCraft II.", file=sys.stderr, flush=True)
    run_program(arguments, _USAGE)


if __name__ == "__main__":
    main()
