"""What `python -m sc2agents.smac` changes in a Python, besides its path.

Every Python that the program starts imports this file by its name, so that spawned workers get the
same. Such a Python may lack sc2agents, so only the standard library is imported here.
"""

import collections
import collections.abc
import importlib.abc
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

REPLACED_FILES = "SC2AGENTS_REPLACED_FILES"  # A list, like PATH.


class _Replacer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Has the import of one file give the contents of SMAC's module instead."""

    def __init__(self, file: Path) -> None:
        self._file = file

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


def customize() -> None:
    """Replaces the program's copies of SMAC's env, and restores `collections.Mapping` and its like.

    PyMARL and its forks use those names, which Python 3.10 removed.
    """
    for file in filter(None, os.environ.get(REPLACED_FILES, "").split(os.pathsep)):
        sys.meta_path.insert(0, _Replacer(Path(file)))
    for name in collections.abc.__all__:
        vars(collections).setdefault(name, getattr(collections.abc, name))


def _run_hidden_namesake() -> None:
    """Runs the installation's own `sitecustomize`, if it has one."""
    others = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    if (spec := PathFinder.find_spec(__name__, others)) and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    customize()
    _run_hidden_namesake()
