"""How the simulator's functions are compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

from sc2agents.compat import numba_kernels

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILED_SOURCES = (
    "*.py",
    "rules/*.py",
    "controls/*.py",
    "observe/*.py",
    "teams/*.py",
    "../compat/numba_*.py",
)


def _cache_folder() -> Path:
    """Numba notices neither an edit to a callee in another file nor the bounds-check switch.

    It does compile again for another Python or installation, so those get folders of their own too.
    """
    versions = numba.__version__, numba.config.BOUNDSCHECK, sys.version, __file__
    digest = hashlib.sha256(str(versions).encode())
    for pattern in _COMPILED_SOURCES:
        for source in sorted(Path(__file__).parent.glob(pattern)):
            digest.update(source.read_bytes())
    root = Path(numba.config.CACHE_DIR or user_cache_path("sc2agents"))
    return root / digest.hexdigest()[:16]


CACHE_FOLDER = _cache_folder()


def kernel(function: Function) -> Function:
    """A function that compiled code can call. It may not allocate."""
    return cast(Function, register_jitable(**numba_kernels.KERNEL_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel that is copied into each caller, with all that it calls. That slows compiling."""
    options = numba_kernels.KERNEL_OPTIONS | {"forceinline": True}
    return cast(Function, register_jitable(**options)(function))


def entry_point(function: Function) -> Function:
    """A compiled function that Python can call, cached on disk. It releases the GIL."""
    # Numba has no per-function cache folder, but reads this setting only while decorating.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        decorate = numba.njit(cache=True, nogil=True, **numba_kernels.ENTRY_OPTIONS)
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = previous
