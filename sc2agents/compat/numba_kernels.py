"""Numba's private options and hooks, for a program of many small functions that never allocate.

Three things are changed, each for a measured reason:

- Reference counting is off (`_nrt`). Counting references to the arrays in a game costs more than
  the rules do.
- Numba optimises every function, and generates its machine code, once by itself and again inside
  each of its callers. Here that is done once, for the entry point, which compiles the simulator
  in far less time.
- Work that only slows compiling is left out: wrappers for C to call, descriptions of types, and
  the passes that prune reference counting.

Should Numba rename a hook, it is no longer called, and compiling is merely slower.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds one function's code until an entry point links it in. It cannot be run by itself."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, env: None) if self._finalized else self._codegen

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self.finalize()
        return 0


def _callees_first(library: Any, seen: set[Any]) -> Iterator[Any]:
    for callee in library._linking_libraries:
        if callee not in seen:
            seen.add(callee)
            if isinstance(callee, _KernelLibrary):
                yield from _callees_first(callee, seen)
            yield callee


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    def finalize(self) -> None:
        # LLVM links a function in only if it has already met a call to it.
        self._linking_libraries = [*_callees_first(self, set())][::-1]
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal  # So that LLVM may change its signature.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Arguments(tuple[Any, ...]):
    """Numba describes a function's argument types before every pass, and a game's fills pages."""

    def __str__(self) -> str:
        return f"{len(self)} arguments"


def _options(library_class: type) -> dict[str, Any]:
    class Pipeline(Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            library = library_class(self.state.targetctx.codegen(), function.__qualname__)
            library.enable_object_caching()
            self.state.library, self.state.args = library, _Arguments(self.state.args)
            return super().compile_extra(function)

    return {
        "_nrt": False,
        "no_cfunc_wrapper": True,
        "error_model": "numpy",
        "pipeline_class": Pipeline,
    }


KERNEL_OPTIONS = _options(_KernelLibrary)
ENTRY_OPTIONS = _options(_EntryLibrary)
