"""Shares a batch out among the cores. The work must release the GIL, as compiled code does."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise

import numba

from sc2agents.machine import usable_cores

_LEAST_SHARE = 32  # Rows. Fewer are done before another thread has woken.
_MOST_THREADS = 8  # Unless a user asks for more,
MAX_THREADS = 256  # which is the limit then.
_limit = ContextVar("limit", default=_MOST_THREADS)


def threads_for(rows: int) -> int:
    """Returns how many threads a batch of `rows` is worth: a power of two.

    `NUMBA_NUM_THREADS` limits it, by default to the cores that we may use.
    """
    cores = min(numba.config.NUMBA_NUM_THREADS, usable_cores())
    most = max(min(cores, rows // _LEAST_SHARE, _limit.get()), 1)
    return int(2 ** (most.bit_length() - 1))


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Envs that are opened in this context use no other thread, since processes fill the cores."""
    token = _limit.set(1)
    try:
        yield
    finally:
        _limit.reset(token)


def shares_of(rows: int, count: int) -> list[slice]:
    """Splits `rows` into `count` slices that are as equal as can be."""
    return [slice(*ends) for ends in pairwise(share * rows // count for share in range(count + 1))]


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS)  # It starts only as many as are busy at once.


if hasattr(os, "register_at_fork"):  # Threads do not follow a fork, so a child needs a new pool.
    os.register_at_fork(after_in_child=_helpers.cache_clear)


def for_each_share(work: Callable[[slice], object], shares: Sequence[slice]) -> None:
    """Calls `work` on all shares at once. This thread takes the first."""
    helping = [_helpers().submit(work, share) for share in shares[1:]]
    work(shares[0])
    for helper in helping:
        helper.result()
