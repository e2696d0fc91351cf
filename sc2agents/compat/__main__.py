"""`python -m sc2agents.compat FILE|MODULE ARGS`: runs a PySC2 program as `python` would."""

import importlib.util
import os
import runpy
import sys

_USAGE = "Usage: python -m sc2agents.compat FILE.py|MODULE [ARGS], for example pysc2.bin.agent"


def _run_file(path: str) -> None:
    if not os.path.isfile(path):
        sys.exit(f"There is no file {path}. Check the path.")
    if not sys.flags.safe_path:  # A script imports from its own folder, not from the current one.
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    runpy.run_path(path, run_name="__main__")


def _exists(module: str) -> bool:
    try:
        return not module.startswith(".") and importlib.util.find_spec(module) is not None
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            return False
        raise  # One of its packages is there, and imports something that is not.


def run_program(arguments: list[str], usage: str) -> None:
    """Runs the file or module that `arguments` begin with, and hands it the rest."""
    sys.argv[:] = arguments[1:] if arguments[:1] == ["-m"] else arguments
    if not sys.argv or not sys.argv[0] or sys.argv[0].startswith("-"):
        sys.exit(usage)
    program = sys.argv[0]
    if program.lower().endswith(".py") or os.path.dirname(program):
        _run_file(program)
    elif _exists(program):
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    elif os.path.isfile(program):
        _run_file(program)
    else:
        sys.exit(f"No module named {program!r}. Give a file, or a name such as pysc2.bin.agent.")


def main() -> None:
    """Runs the file or module that the command line names."""
    run_program(sys.argv[1:], _USAGE)


if __name__ == "__main__":
    main()
