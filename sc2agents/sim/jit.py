"""How the simulator's functions are compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they can do without reference counting, which would otherwise
# cost more than the rules do.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def _cache_folder() -> Path:
    """Numba notices neither an edit to a callee in another file nor the bounds-check switch.

    It does compile again for another Python or installation, so those get folders of their own too.
    """
    versions = numba.__version__, numba.config.BOUNDSCHECK, sys.version, __file__
    digest = hashlib.sha256(str(versions).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = Path(numba.config.CACHE_DIR or user_cache_path("sc2agents"))
    return root / digest.hexdigest()[:16]


CACHE_FOLDER = _cache_folder()


def kernel(function: Function) -> Function:
    """A function that compiled code can call."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """A compiled function that Python can call, cached on disk. It releases the GIL."""
    # Numba has no per-function cache folder, but reads this setting only while decorating.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous
