"""Numba for code that reads observations. The simulator has its own, stricter settings."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

# Numba's private switch for code that neither allocates nor counts references.
# Counting costs an atomic operation for each array in each call, which was most of orders' time.
_UNCOUNTED: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


_Function = TypeVar("_Function", bound=Callable[..., Any])
_WITH_CONSTANTS = ("spec/orders.py", "spec/coordinates.py", "envs/orders/rulebook.py")
_PACKAGE = Path(__file__).parent.parent


def _cache_folder() -> Path:
    """Numba notices neither a change to another file's constants nor the bounds-check switch."""
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    sources = [_PACKAGE / name for name in _WITH_CONSTANTS]
    networks = sorted(_PACKAGE.glob("networks/**/*.py"))
    sources += [path for path in networks if b"@compiled" in path.read_bytes()]
    for path in sources:
        digest.update(path.read_bytes())
    return Path(numba.config.CACHE_DIR or user_cache_path("sc2agents")) / digest.hexdigest()[:16]


_CACHE_FOLDER = _cache_folder()


def compiled(function: _Function) -> _Function:
    """Compiles and caches a function.

    Its callees must be in the same file, or the cache would miss a change to them.
    """
    # Numba has no per-function cache folder, but reads this setting only while decorating.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE_FOLDER)
    try:
        return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = previous


def kernel(function: _Function) -> _Function:
    """Marks a function for compiled code to call.

    It may not allocate, and so need not count arrays' references.
    """
    return cast(_Function, register_jitable(**_UNCOUNTED)(function))
