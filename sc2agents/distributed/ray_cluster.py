"""Joins or starts a Ray cluster, and checks its nodes before any game is placed on them."""

import logging
import os
import re
import secrets
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cloudpickle

from sc2agents.compat import ray_internals
from sc2agents.errors import GameError, UsageError

_CONNECT_SECONDS = 5
_CHECK_SECONDS = 600  # A new node compiles the simulator.
NO_ACCELERATOR_SEARCH = {"TPU": 0}  # Where Ray finds a TPU, it asks Google's metadata about it.


def checked_address(typed: str) -> str:
    if typed.lower() not in ("local", "auto") and not _host_and_port(typed):
        raise UsageError(f"ray_address must be local, auto or HOST:PORT, not {typed!r}.")
    if not find_spec("ray"):
        raise UsageError('ray_address needs Ray: in the checkout, pip install -e ".[ray]".')
    return typed.lower()


def _host_and_port(address: str) -> tuple[str, int] | None:
    match = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address, re.ASCII)
    return (match[1], int(match[2])) if match and int(match[2]) < 2**16 else None


@contextmanager
def loopback_only(variables: dict[str, str]) -> Iterator[None]:
    """For starting Ray on this machine. By default it contacts outside addresses, in three ways."""
    with tempfile.TemporaryDirectory(prefix="sc2agents-") as home, socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))  # Never listening, so a connection to it is refused.
        # Without this file, the head asks cloud metadata services whose machine it is on.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = variables | {
            "HOME": home,
            "USERPROFILE": home,
            # It sends one usage report even when they are turned off.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{dead_end.getsockname()[1]}/",
            "no_proxy": "*",
            # It learns its own address by opening a socket to a public DNS server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_worker_niceness": "0",  # Or any other work here would starve the games.
        }
        before = {name: os.environ.get(name) for name in settings}
        os.environ.update(settings)
        try:
            if ray_internals.may_leave_loopback():
                raise UsageError(
                    "Ray was imported before it could be kept to loopback. Set "
                    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0, or start Ray and use ray_address auto."
                )
            ray_internals.forget_token()
            yield
        finally:
            for name, value in before.items():
                os.environ.pop(name)
                os.environ.update({} if value is None else {name: value})


@contextmanager
def connected(
    address: str, check_node: Callable[[], None], variables: dict[str, str]
) -> Iterator[None]:
    """Uses a connection that the caller has made. `variables` are for a cluster started here."""
    os.environ.setdefault("RAY_DEDUP_LOGS", "0")  # Or it merges the lines of two seeds.
    with ExitStack() as opened:
        if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            is_local = address == "local"
            opened.enter_context(_started_here(variables) if is_local else _joined(address))
        _check_nodes(check_node)
        yield


@contextmanager
def _started_here(variables: dict[str, str]) -> Iterator[None]:
    home = {name: os.environ[name] for name in os.environ.keys() & {"HOME", "USERPROFILE"}}
    with loopback_only(variables):
        import ray

        try:
            ray.init(
                "local",
                include_dashboard=False,
                resources=dict(NO_ACCELERATOR_SEARCH),
                logging_level=logging.ERROR,
            )
            os.environ.update(home)  # Ray has started, and the user's paths may begin with ~.
            yield
        finally:
            ray.shutdown()


def _answering(address: str) -> str:
    """Ray itself keeps trying for minutes, even where `auto` finds a cluster that has ended."""
    try:
        if address == "auto":
            address = ray_internals.address_of_running_cluster()
        socket.create_connection(_host_and_port(address) or ("", 0), _CONNECT_SECONDS).close()
    except OSError:
        raise UsageError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head`, "
            "or use --ray_address local."
        ) from None
    return address


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    address = _answering(address)
    ray_internals.forget_token()
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UsageError(
            f"Cannot join the Ray cluster at {address}: {error} Run this on one of its nodes, "
            "or use --ray_address local."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_nodes(check_node: Callable[[], None]) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    from sc2agents.distributed.ray_workers import nodes_with_cpus

    # A local function travels as code, so it also runs on a node that lacks this package.
    def problem_with(pickled_check: bytes) -> str:
        import pickle

        try:
            pickle.loads(pickled_check)()
        except ModuleNotFoundError as error:
            return f"{error}. Install the same sc2agents there as here."
        except Exception as error:
            return str(error)
        return ""

    task: Any = ray.remote(num_cpus=0)(problem_with)
    pickled = cloudpickle.dumps(check_node)
    checks = {
        task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], False)
        ).remote(pickled): node
        for node in nodes_with_cpus()
    }
    if not checks:
        raise UsageError(
            "No node of the Ray cluster has a CPU for games. Add one with `ray start`."
        )
    while checks:
        done, _ = ray.wait(list(checks), timeout=_CHECK_SECONDS)
        node = checks.pop(done[0] if done else next(iter(checks)))
        name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}, {node['NodeID'][:8]})"
        try:
            problem = ray.get(done[0]) if done else "It does not answer."
        except ray.exceptions.RayError as error:
            raise GameError(f"The Ray node {name} failed its check: {error}") from None
        if problem:
            raise UsageError(f"The Ray node {name} cannot play. {problem}")
