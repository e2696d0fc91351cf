"""The cores and the memory that this process may use, within any container's limits."""

from pathlib import Path

import loky
import psutil

_CONTAINER = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Returns the cores that are left by the process's affinity and its container's quota."""
    return int(loky.cpu_count())


def total_bytes() -> float:
    """Returns this machine's memory, or its container's limit."""
    return float(min(psutil.virtual_memory().total, _container_limit()))


def free_bytes() -> float:
    """Returns the memory that new processes can take."""
    in_container = _container_limit()
    if in_container < float("inf"):  # Its cached files make way, so only the rest counts.
        statistics = dict(map(str.split, (_CONTAINER / "memory.stat").read_text().splitlines()))
        in_container -= int(statistics["anon"]) + int(statistics["shmem"])
    return float(min(psutil.virtual_memory().available, in_container))


def _container_limit() -> float:
    path = _CONTAINER / "memory.max"
    limit = path.read_text().strip() if path.is_file() else "max"
    return float("inf" if limit == "max" else limit)
