"""Makes the official PySC2 and s2clientprotocol releases import on today's Python and protobuf.

`import sc2agents.compat` before importing PySC2, or run a whole PySC2 program with
`python -m sc2agents.compat FILE|MODULE ARGS`. Nothing else here patches a library.
"""

import ast
import importlib
import importlib.abc
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, SimpleNamespace
from typing import Any

__all__: list[str] = []


def _embedded_schema(source: str) -> bytes | None:
    """The schema in a module from protoc 3.19 or older. Newer modules need no help: None."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.keyword) and node.arg == "serialized_pb":
            # Written either as b'...' or as _b('...'), where _b encodes as Latin-1.
            if isinstance(node.value, ast.Call):
                return str(ast.literal_eval(node.value.args[0])).encode("latin1")
            return bytes(ast.literal_eval(node.value))
    return None


class _SchemaLoader(SourceFileLoader):
    """Builds a `*_pb2` module from its schema, because protobuf 4+ refuses to run the old code."""

    def exec_module(self, module: ModuleType) -> None:
        from google.protobuf import descriptor_pb2, descriptor_pool
        from google.protobuf.internal import builder

        source = self.get_source(self.name) or ""
        schema = _embedded_schema(source)
        if schema is None:
            super().exec_module(module)
            return
        for dependency in descriptor_pb2.FileDescriptorProto.FromString(schema).dependency:
            importlib.import_module(dependency.removesuffix(".proto").replace("/", ".") + "_pb2")
        names = vars(module)
        names["DESCRIPTOR"] = descriptor_pool.Default().AddSerializedFile(schema)
        builder.BuildMessageAndEnumDescriptors(names["DESCRIPTOR"], names)
        builder.BuildTopDescriptorsAndMessages(names["DESCRIPTOR"], module.__name__, names)


def _shuffle_with(items: list[Any], draw: Callable[[], float]) -> None:
    """The two-argument `random.shuffle` that Python 3.11 removed."""
    for last in range(len(items) - 1, 0, -1):
        other = int(draw() * (last + 1))
        items[last], items[other] = items[other], items[last]


def _find_module(name: str, folders: list[str]) -> tuple[None, str, None]:
    """As much of `imp.find_module`, which Python 3.12 removed, as s2protocol uses."""
    spec = PathFinder.find_spec(name, folders)
    if spec is None or spec.origin is None:
        raise ImportError(f"No module named {name!r}")
    return None, spec.origin, None


def _load_module(name: str, _file: None, path: str, _description: None) -> ModuleType:
    loader = SourceFileLoader(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(ModuleSpec(name, loader))
    loader.exec_module(module)
    return module


_STAND_INS = {
    "pysc2.lib.colors": {"random": SimpleNamespace(shuffle=_shuffle_with)},
    "s2protocol.versions": {
        "imp": SimpleNamespace(find_module=_find_module, load_module=_load_module)
    },
}


class _StandInLoader(SourceFileLoader):
    """Runs a module with one of its imports replaced, leaving the standard library untouched."""

    def exec_module(self, module: ModuleType) -> None:
        stand_ins = _STAND_INS[self.name]
        tree = ast.parse(self.get_source(self.name) or "")
        tree.body = [
            node
            for node in tree.body
            if not (isinstance(node, ast.Import) and node.names[0].name in stand_ins)
        ]
        vars(module).update(stand_ins)
        exec(compile(tree, self.path, "exec"), vars(module))


def _lazy_loader(name: str, path: str) -> importlib.abc.Loader:
    return importlib.util.LazyLoader(SourceFileLoader(name, path))


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        loader: Callable[[str, str], importlib.abc.Loader]
        if name.startswith(("s2clientprotocol.", "pysc2.")) and name.endswith("_pb2"):
            loader = _SchemaLoader
        elif name in _STAND_INS:
            loader = _StandInLoader
        elif name == "pysc2.lib.video_writer":  # It loads SciPy: half of a game worker's start.
            loader = _lazy_loader
        else:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and spec.origin is not None:
            spec.loader = loader(name, spec.origin)
        return spec


# PySC2 imports pygame, whose greeting would land in the middle of machine-readable output.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
sys.meta_path.insert(0, _Finder())
