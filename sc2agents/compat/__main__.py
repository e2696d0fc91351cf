"""`python -m sc2agents.compat MODULE ARGS`: runs a PySC2 program as `python -m` would."""

import importlib.util
import runpy
import sys


def _exists(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:  # A parent package is missing.
        return False


if __name__ == "__main__":
    sys.argv = sys.argv[1:]
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit("Usage: python -m sc2agents.compat MODULE [ARGS], for example pysc2.bin.agent")
    if not _exists(sys.argv[0]):
        sys.exit(f"No module named {sys.argv[0]!r}. Give a dotted name, such as pysc2.bin.agent.")
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
