"""Tunes glibc's allocator while we train, and only then.

It gives large blocks back to the system at once, so each step would fault its arrays in anew.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -2, -3, -4  # As in malloc.h.
_MB = 2**20
# glibc cannot be asked for its settings. These are where it ends up by itself, once a program has
# freed a block of 32 MB.
_USUAL = {
    _MMAP_THRESHOLD: 32 * _MB,
    _TRIM_THRESHOLD: 64 * _MB,
    _TOP_PAD: _MB // 8,
    _MMAP_MAX: 2**16,
}
# With less padding, a thread's heap is unmapped whenever it empties.
_KEEPING = _USUAL | {_TRIM_THRESHOLD: 256 * _MB, _TOP_PAD: 64 * _MB}
_in_force = [_USUAL]


@contextmanager
def keeping_freed_memory(largest_too: bool = False) -> Iterator[None]:
    """Within this, the process keeps the blocks of up to 32 MB that it frees.

    `largest_too` is for XLA, which takes a call's scratch memory as one block. For a batch of whole
    episodes that is larger.
    """
    _in_force.append(_KEEPING | ({_MMAP_MAX: 0} if largest_too else {}))
    _apply(_in_force[-1])
    try:
        yield
    finally:
        _in_force.pop()
        _apply(_in_force[-1])


def _apply(settings: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in settings.items():
            ctypes.CDLL(None).mallopt(parameter, value)
