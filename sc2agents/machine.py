"""The cores and the memory that this process may use, within a container's or a job's limits."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import loky
import psutil

WORKER_BYTES = 700e6  # What a further process of a learner takes.

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By the controller's name in version 2 and in version 1: the limit's file, and the statistics of
# memory that cannot make way, as cached files can.
_LAYOUTS = {
    "": ("memory.max", ("anon", "shmem")),
    "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


class _Limit(NamedTuple):
    total: float
    free: float


def usable_cores() -> int:
    """Returns the cores that are left by the process's affinity and its container's quota."""
    return int(loky.cpu_count())


def total_bytes() -> float:
    """Returns this machine's memory, or the least of the limits on this process."""
    return min(limit.total for limit in _limits())


def free_bytes() -> float:
    """Returns the memory that new processes can take."""
    return min(limit.free for limit in _limits())


def _limits() -> Iterator[_Limit]:
    """Yields the machine's, and that of each control group around this process, as of Slurm's."""
    memory = psutil.virtual_memory()
    yield _Limit(memory.total, memory.available)
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _LAYOUTS:
            continue
        (file, kept), group = _LAYOUTS[controller], Path(path.lstrip("/"))
        for folder in (_CGROUPS / controller / each for each in (group, *group.parents)):
            if (folder / file).is_file() and (text := (folder / file).read_text().strip()) != "max":
                used = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield _Limit(int(text), int(text) - sum(int(used.get(name, 0)) for name in kept))
