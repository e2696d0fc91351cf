"""Has PySC2 launch the protocol server with this Python. It needs no game folder or .exe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePath

from pysc2.run_configs.lib import RunConfig

from sc2agents.shell import module_command
from sc2agents.sim.scenarios import load_scenario

_WANTED = ContextVar("wanted", default=False)


class SimulatorConfig(RunConfig):  # type: ignore[misc]
    """PySC2 takes the subclass of `RunConfig` that has the highest priority."""

    command = module_command("sc2agents.sim.server")

    def __init__(self, version: str | None = None) -> None:
        folder = str(Path(__file__).parent)  # PySC2 wants one, and finds nothing in it.
        super().__init__(folder, folder, None, version or "4.10")

    @classmethod
    def priority(cls) -> int | None:
        return sys.maxsize if _WANTED.get() else None

    def map_data(self, map_name: str, players: int | None = None) -> bytes:
        return load_scenario(PurePath(map_name).stem).text.encode()


@contextmanager
def launching_the_simulator(wanted: bool) -> Iterator[None]:
    token = _WANTED.set(wanted)
    try:
        yield
    finally:
        _WANTED.reset(token)
