"""Our settings of the C library's allocator."""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -2, -3, -4  # As in malloc.h.


def keep_freed_memory() -> None:
    """Has glibc keep freed blocks, which each step would otherwise fault in anew.

    It holds for the whole process, so only the command line calls it.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)  # The most that it takes.
        mallopt(_TRIM_THRESHOLD, 256 * 2**20)
        mallopt(
            _TOP_PAD, 64 * 2**20
        )  # Or a thread's heap of that size is unmapped when it empties.


def keep_even_the_largest_blocks() -> None:
    """XLA takes a call's scratch memory as one block, which for whole episodes is over 32 MB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_MMAP_MAX, 0)
