"""Connects to Ray so that its workers find the game and the compiled simulator."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from sc2agents.distributed import ray_cluster
from sc2agents.envs.sc2.installation import game_folder


def connected(address: str, check_node: Callable[[], None]) -> AbstractContextManager[None]:
    """Does nothing for an empty address. Every node has to pass `check_node`."""
    if not address:
        return nullcontext()
    return ray_cluster.connected(address, check_node, found_from_home())


def found_from_home() -> dict[str, str]:
    """What the workers of a local cluster would look for in our HOME, which is not theirs."""
    from sc2agents.sim.jit import CACHE_FOLDER

    folder = game_folder()
    return {"NUMBA_CACHE_DIR": str(CACHE_FOLDER.parent)} | (
        {"SC2PATH": str(folder)} if folder else {}
    )
